"""How a session stands, in one word."""

from collections.abc import Sequence

from boundline_core.api import (
    AttemptStarted,
    Event,
    Exit,
    FeedbackGiven,
    GoalRevised,
    RestoreFinished,
    RunStarted,
    SessionResumed,
    Status,
)

#: Every outcome, best first.
OUTCOMES = (
    *("proven", "checked", "unverified"),
    *("failed", "waiting", "paused", "undone", "abandoned", "unfinished"),
)


def outcome_of(status: Status, events: Sequence[Event]) -> str:
    if status.state == "completed":
        return str(status.proof)
    if status.reason == "abandoned":
        return "abandoned"
    if status.state == "failed":
        return "failed"
    if status.state == "blocked":
        is_answered = status.reason == "approval_needed" and not status.waiting
        return "waiting" if status.exit_code == Exit.WAITING and not is_answered else "paused"
    return "undone" if full_undo(events) else "unfinished"


def full_undo(events: Sequence[Event]) -> RestoreFinished | None:
    """Return the restore to before the first attempt, unless the work has gone on or come back since."""
    attempts = AttemptStarted.among(events)
    work_began = attempts[0].seq if attempts else 1
    for event in reversed(events):
        if isinstance(event, RestoreFinished):
            return event if event.position < work_began else None
        if isinstance(event, RunStarted | GoalRevised | FeedbackGiven | SessionResumed):
            return None
    return None
