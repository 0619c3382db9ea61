"""The files that go with a call: the context that an adapter is given, and the plan that it leaves."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs

from boundline_core.api import Plan, Services, Step, Task, dump, load
from boundline_plugins._shared.prompts.tasks import task_text
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge import wire
from boundline_plugins.adapters.bridge.wire import Message

FOLDER = ".boundline/handoffs/adapter"
FEATURE_POINTER = ".specify/feature.json"  # Spec Kit's, which goes with the documents of any adapter for it
PLAN_NAME = "boundline-plan.json"
LARGEST_PLAN = 1_000_000


def give_context(
    folder: str,
    stage: str,
    task: Task,
    steps: Sequence[tuple[Step, str]],
    services: Services,
    questions: Sequence[str] = (),
    answers: Sequence[str] = (),
) -> list[str]:
    """Write the context as JSON for a program, and as Markdown for a model or a person. Return both paths."""
    facts = {
        "version": 1,
        "stage": stage,
        "goal": "\n\n".join([task.goal, *task.feedback]),
        "checks": [check.line for check in services.settings.checks],
        "steps": described(steps),
        "findings": dump(list(task.findings)),
        "questions": list(questions),
        "answers": list(answers),
        "plan_file": f"{folder}/{PLAN_NAME}",
    }
    text = task_text(attrs.evolve(task, step=None))
    if steps:
        text += "\n# The plan\n\n"
        text += "".join(f"{n}. [{outcome}] {step.intent}\n" for n, (step, outcome) in enumerate(steps, 1))
    facts_path, text_path = context_in(folder)
    return [put(facts_path, json.dumps(facts, indent=2), services), put(text_path, text, services)]


def context_in(folder: str) -> list[str]:
    return [f"{folder}/context.json", f"{folder}/task.md"]


def described(steps: Sequence[tuple[Step, str]]) -> list[Message]:
    return [{"number": n, **dump(step), "outcome": outcome} for n, (step, outcome) in enumerate(steps, 1)]


def put(path: str, text: str, services: Services) -> str:
    file = services.root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # it may have become a link
    file.write_text(text, encoding="utf-8", errors="replace")
    return path


def inside(paths: Iterable[str], root: Path) -> list[str]:
    """Return the paths relative to `root`, with links followed. One that leads outside is a failure."""
    found = []
    for path in paths:
        try:
            file = (root / path.replace("\\", "/")).resolve()
        except (OSError, ValueError, RuntimeError):
            file = None
        if not (file and file.is_relative_to(root)) or re.match(r"[A-Za-z]:[\\/]|~/", path):
            cause = f"it names {gist(path, 200)!r}, which is outside the workspace"
            fix = "Name only files in the workspace, by paths relative to it."
            raise wire.protocol_error("path_outside_workspace", cause, fix)
        found.append(file.relative_to(root).as_posix())
    return list(dict.fromkeys(found))


def plan_among(artifacts: Sequence[str], root: Path) -> Plan | None:
    files = [root / path for path in artifacts if path.rpartition("/")[2] == PLAN_NAME]
    if not files:
        return None
    try:
        if len(files) > 1:
            raise ValueError("there is more than one")
        if not files[0].is_file():
            raise ValueError("it was not written")
        if files[0].stat().st_size > LARGEST_PLAN:
            raise ValueError(f"it is larger than {LARGEST_PLAN:,} bytes")
        data = json.loads(files[0].read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        fix = f"Write one {PLAN_NAME} in JSON, at the `plan_file` that context.json gives."
        raise wire.protocol_error("invalid_plan", f"its {PLAN_NAME} cannot be read: {error}", fix) from None
    steps = wire.checked(data, "plan-file", f"its {PLAN_NAME}")["steps"]
    ids = Counter(step["id"] for step in steps if step.get("id"))
    if repeated := [gist(id, 40) for id, times in ids.items() if times > 1]:
        cause = f"in its {PLAN_NAME}, steps share an id: {some(repeated)}"
        raise wire.protocol_error("invalid_plan", cause, "Give each step its own id, or none.")
    for step in steps:
        step |= {key: inside(step.get(key, ()), root) for key in ("files", "documents")}
    return load({"steps": steps}, Plan)
