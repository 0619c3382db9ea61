"""The `traces` context source: what was tried lately, in this session and the few before it."""

from collections.abc import Iterator, Sequence

from boundline_core.api import (
    AttemptFinished,
    ContextItem,
    ContextSource,
    Finding,
    Services,
    Status,
    Task,
    hookimpl,
    load,
)
from boundline_plugins._shared.prompts.focus import words
from boundline_plugins._shared.text.wording import gist, some

MOST_ATTEMPTS = 6
MOST_FINDINGS = 3
ALIKE = 0.5  # the share of the shorter goal's words that the other must have


def gather(task: Task, services: Services) -> Iterator[ContextItem]:
    yield from _attempts_so_far(task, services)
    for status in services.recent_sessions():
        origin = f"The earlier session {status.session}"
        if not any(step["attempts"] for step in status.steps):
            yield ContextItem(origin=origin, left_out="it tried nothing")
        elif why := _relation(task, status):
            yield ContextItem(origin=origin, text=_session(status), why=why)
        else:
            yield ContextItem(origin=origin, left_out="unrelated: it had another goal, and other files")


def _attempts_so_far(task: Task, services: Services) -> Iterator[ContextItem]:
    finished = services.events_of(AttemptFinished)
    attempts = [attempt for attempt in finished if attempt.outcome != "interrupted"][-MOST_ATTEMPTS:]
    lines = []
    for attempt in attempts:
        lines.append(attempt.summary)
        if attempt.said.strip():
            lines.append(f"  The worker said: {gist(attempt.said, 300)}")
        if not (task.findings and attempt is attempts[-1]):  # the task has those of the latest
            lines += _objections(attempt.findings)
    if len(lines) > 1:  # one summary alone says nothing that the task does not
        yield ContextItem(origin="Attempts so far", text="\n".join(lines), why="so that none is repeated")


def _objections(findings: Sequence[Finding]) -> list[str]:
    objections = [each for each in findings if each.severity in ("blocker", "risk")]
    return [f"  Objection: {gist(each.message, 300)}" for each in objections[:MOST_FINDINGS]]


def _relation(task: Task, status: Status) -> str:
    """Return how an earlier session is related to the task, or "" if it is not."""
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
        lines += _objections(load(status.findings, list[Finding]))
    lines += [f"Refused by the operator: {gist(each, 300)}" for each in status.refused[-MOST_FINDINGS:]]
    if status.changed:
        lines.append(f"Changed: {some(status.changed, 10)}")
    return "\n".join(lines)


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="traces", gather=gather)]
