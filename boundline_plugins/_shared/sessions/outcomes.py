"""How a session stands, in one word."""

from collections.abc import Sequence

from boundline_core.api import Event, Exit, Status

#: Every outcome, best first.
OUTCOMES = (
    *("proven", "checked", "unverified"),
    *("failed", "waiting", "paused", "undone", "abandoned", "unfinished"),
)
_GOING_ON = ("run.started", "goal.revised", "session.resumed")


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
    return "undone" if standing_undo(events) else "unfinished"


def standing_undo(events: Sequence[Event]) -> Event | None:
    """The end of a restore to before the first attempt, unless the work has gone on or come back since."""
    began = next((each.seq for each in events if (each.source, each.kind) == ("core", "attempt.started")), 1)
    for event in reversed(events):
        if event.source == "core" and event.kind in ("restore.finished", *_GOING_ON):
            return event if event.data.get("position", began) < began else None
    return None
