"""The `traces` context source: what was tried lately, in this session and the few before it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boundline_core.api import ContextItem, ContextSource, Event, Services, Status, Task, hookimpl
from boundline_plugins._shared.prompts.focus import words
from boundline_plugins._shared.wording import gist, some

MOST_ATTEMPTS = 6
MOST_FINDINGS = 3
ALIKE = 0.5  # the share of the shorter goal's words that the other must have


def gather(task: Task, services: Services) -> Iterator[ContextItem]:
    events = services.events("attempt.finished", source="core")
    if attempts := [event for event in events if event.data["outcome"] != "interrupted"][-MOST_ATTEMPTS:]:
        told = [_attempt(each, told=bool(task.findings) and each is attempts[-1]) for each in attempts]
        if told != [attempts[-1].summary]:  # which alone says nothing that the task does not
            yield ContextItem(origin="Attempts so far", text="\n".join(told), why="so that none is repeated")
    for status in services.recent_sessions():
        origin = f"The earlier session {status.session}"
        if not any(step["attempts"] for step in status.steps):
            yield ContextItem(origin=origin, left_out="it tried nothing")
        elif why := _relation(task, status):
            yield ContextItem(origin=origin, text=_session(status), why=why)
        else:
            yield ContextItem(origin=origin, left_out="unrelated: it had another goal, and other files")


def _attempt(event: Event, *, told: bool) -> str:
    """The task itself has `told` the findings about the latest one."""
    lines = [event.summary]
    if event.data["said"].strip():
        lines.append(f"  The worker said: {gist(event.data['said'], 300)}")
    if not told:
        lines += _objections(event.data["findings"])
    return "\n".join(lines)


def _objections(findings: Sequence[Mapping[str, Any]]) -> list[str]:
    objections = [each for each in findings if each["severity"] in ("blocker", "risk")]
    return [f"  Objection: {gist(each['message'], 300)}" for each in objections[:MOST_FINDINGS]]


def _relation(task: Task, status: Status) -> str:
    ours, theirs = words(task.goal), words(str(status.goal))
    if task.goal == status.goal or len(ours & theirs) > ALIKE * min(len(ours), len(theirs)):
        return "it had a like goal"
    files = {*(task.step.files if task.step else ()), *task.changed}
    if shared := [path for path in status.changed if path in files or path in task.goal]:
        return f"it also changed {some(shared, 3)}"
    return ""


def _session(status: Status) -> str:
    lines = [f"Goal: {gist(str(status.goal), 300)}", f"Ended as {status.state}. {gist(status.summary, 300)}"]
    if status.state != "completed":
        lines += _objections(status.findings)
    lines += [f"Refused by the operator: {gist(each, 300)}" for each in status.refused[-MOST_FINDINGS:]]
    if status.changed:
        lines.append(f"Changed: {some(status.changed, 10)}")
    return "\n".join(lines)


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="traces", gather=gather)]
