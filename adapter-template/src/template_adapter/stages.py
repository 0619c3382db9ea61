"""The sample to replace. Only `execute` is called from outside. Its examples run as tests."""

import glob
import json
import os
import re

from template_adapter import Message, archive, manifest, runtime

ITEM = re.compile(r"^[ \t]*(?:[-*]|\d+[.)])[ \t]+(\S.*)", re.MULTILINE)
RENAME = re.compile(r"rename `?(\w+)`? to `?(\w+)`?\.?", re.IGNORECASE)
NOT_OURS = {"node_modules", "site-packages", "build", "dist"}


def execute(request: Message) -> Message:
    pattern = manifest.values_in(request)["files"]
    return plan(runtime.context_of(request), pattern) if request["stage_key"] == "plan" else run(pattern)


def plan(context: Message, pattern: str) -> Message:
    intents = intents_in(context["goal"])
    documents = [] if all(map(RENAME.fullmatch, intents)) else draft_design()
    steps = []
    for number, intent in enumerate(intents, 1):
        rename = RENAME.fullmatch(intent)
        files = list(renamed_files(rename[1], rename[2], pattern)) if rename else []
        steps.append({"id": f"S{number}", "intent": intent, "files": files, "documents": documents})
    with open(context["plan_file"], "w", encoding="utf-8") as file:
        json.dump({"version": 1, "steps": steps}, file, indent=2)
    return runtime.outcome("succeeded", f"Steps planned: {len(steps)}.", [*documents, context["plan_file"]])


def intents_in(goal: str) -> list[str]:
    r"""Return the goal's list items, or else the goal.

    >>> intents_in("Tidy up:\n- Rename total to sum\n- Add a docstring")
    ['Rename total to sum', 'Add a docstring']
    """
    return [item.strip() for item in ITEM.findall(goal) or [goal]]


def draft_design() -> list[str]:
    """Have the worker write a note, and return its path if it has. The sample can do without."""
    instructions = f"Write {archive.NOTE}, and no other file: how the goal will be met, in a few lines."
    try:
        runtime.ask("draft", instructions=instructions, files=[archive.NOTE])
    except runtime.Refused:  # there is no worker
        return []
    return [archive.NOTE] if os.path.isfile(archive.NOTE) else []


def run(pattern: str) -> Message:
    """Boundline ends this process if a step runs out of attempts, so the loop needs no bound of its own."""
    changed = set[str]()
    while step := (attempt := runtime.ask("next"))["step"]:
        rename = RENAME.fullmatch(step["intent"])
        if rename and attempt["attempt"] == 1:
            for path, content in renamed_files(rename[1], rename[2], pattern).items():
                with open(path, "wb") as file:
                    file.write(content)
                runtime.note("renamed", f"{rename[1]} is now {rename[2]} in {path}.")
        else:  # any other step, or a rename that the checks did not accept
            runtime.ask("work")
        changed.update(runtime.ask("verify", retry_if_unchanged=True)["changed"])
    return runtime.outcome("succeeded", "Every step has passed.", sorted(changed))


def renamed_files(old: str, new: str, pattern: str) -> dict[str, bytes]:
    """Return the new content of each file that has the word `old`."""
    contents = {}
    for path in sorted(glob.glob(pattern, recursive=True)):
        if NOT_OURS.isdisjoint(path.split("/")) and os.path.isfile(path) and not os.path.islink(path):
            with open(path, "rb") as file:
                content = file.read()
            if (changed := renamed(old, new, content)) != content:
                contents[path] = changed
    return contents


def renamed(old: str, new: str, content: bytes) -> bytes:
    r"""Replace whole words only.

    >>> renamed("total", "due", b"total = subtotal\r\n")
    b'due = subtotal\r\n'
    """
    return re.sub(rb"\b%b\b" % re.escape(old.encode()), new.encode(), content)
