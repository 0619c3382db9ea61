"""The work. Blocked and failed work is an answer too, and goes in `status`."""

import glob
import json
import os
import re

from template_adapter import Message, manifest, runtime

ITEM = re.compile(r"^[ \t]*(?:[-*]|\d+[.)])[ \t]+(\S.*)", re.MULTILINE)
RENAME = re.compile(r"rename `?(\w+)`? to `?(\w+)`?\.?", re.IGNORECASE)
NOT_OURS = {"node_modules", "site-packages", "build", "dist"}


def execute(request: Message) -> Message:
    pattern = manifest.values_in(request)["files"]
    return plan(runtime.context_of(request), pattern) if request["stage_key"] == "plan" else run(pattern)


def plan(context: Message, pattern: str) -> Message:
    steps = []
    for intent in map(str.strip, ITEM.findall(context["goal"]) or [context["goal"]]):
        rename = RENAME.fullmatch(intent)
        steps.append(
            {"intent": intent, "files": list(renamed(rename[1], rename[2], pattern)) if rename else []}
        )
    with open(context["plan_file"], "w", encoding="utf-8") as file:
        json.dump({"version": 1, "steps": steps}, file, indent=2)
    return outcome("succeeded", f"Steps planned: {len(steps)}.", [context["plan_file"]])


def run(pattern: str) -> Message:
    """Boundline ends this process if a step runs out of attempts, so the loop needs no bound of its own."""
    changed = set[str]()
    while step := (attempt := runtime.ask("next"))["step"]:
        rename = RENAME.fullmatch(step["intent"])
        if rename and attempt["attempt"] == 1:
            for path, content in renamed(rename[1], rename[2], pattern).items():
                with open(path, "wb") as file:
                    file.write(content)
                runtime.note("renamed", f"{rename[1]} is now {rename[2]} in {path}.")
        else:  # any other step, or a rename that the checks did not accept
            try:
                runtime.ask("work")
            except runtime.Refused as refusal:
                return outcome("blocked", f"Step {step['number']} needs a worker. {refusal}", sorted(changed))
        changed.update(runtime.ask("verify")["changed"])
    return outcome("succeeded", "Every step has passed.", sorted(changed))


def renamed(old: str, new: str, pattern: str) -> dict[str, bytes]:
    """The new content of each file that has `old` as a whole word."""
    word, contents = re.compile(rb"\b%b\b" % re.escape(old.encode())), {}
    for path in sorted(glob.glob(pattern, recursive=True)):
        if NOT_OURS.isdisjoint(path.split("/")) and os.path.isfile(path) and not os.path.islink(path):
            with open(path, "rb") as file:
                content, times = word.subn(new.encode(), file.read())
            if times:
                contents[path] = content
    return contents


def outcome(status: str, summary: str, artifacts: list[str]) -> Message:
    return {"status": status, "summary": summary, "produced_artifacts": artifacts}
