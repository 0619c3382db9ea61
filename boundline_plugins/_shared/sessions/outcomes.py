"""How a session stands, in one word, and how its races ended."""

from collections.abc import Sequence
from typing import NamedTuple

from boundline_core.api import (
    AttemptFinished,
    AttemptStarted,
    Event,
    Exit,
    FeedbackGiven,
    GoalRevised,
    RaceDecided,
    RestoreFinished,
    RunStarted,
    SessionResumed,
    StateChanged,
    Status,
)

#: Every outcome, best first.
OUTCOMES = (
    *("proven", "checked", "unverified"),
    *("failed", "waiting", "paused", "undone", "abandoned", "unfinished"),
)


class Race(NamedTuple):
    decided: RaceDecided
    is_won: bool  # by its lead, whose work was accepted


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


def races_of(events: Sequence[Event]) -> list[Race]:
    """Return each raced attempt. Its lead has won if its work passed, unless the session then failed."""
    races: list[Race] = []
    is_open = False
    for event in events:
        if isinstance(event, RaceDecided):
            races.append(Race(event, False))
            is_open = True
        elif is_open and isinstance(event, AttemptFinished) and event.outcome != "interrupted":
            is_open = event.outcome == "passed" or races[-1].is_won
            races[-1] = races[-1]._replace(is_won=is_open)
        elif is_open and isinstance(event, StateChanged) and event.state in ("completed", "failed"):
            races[-1] = races[-1]._replace(is_won=event.state == "completed")
            is_open = False
    return races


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
