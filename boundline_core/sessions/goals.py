"""A goal's text and briefs, and revising or giving up the goal of a session."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from boundline_core.errors import BoundlineError
from boundline_core.journal.events.sessions import GoalRevised, SessionAbandoned
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.layout import STATE_GOAL
from boundline_core.records.tasks import ContextItem
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.open import recover, require_checkpoints
from boundline_core.storage import MAX_AUTHORED_CHARACTERS, read_authored

AnyPath = str | os.PathLike[str]
Brief = AnyPath | ContextItem  # a file, or one that has been read


class Goal(NamedTuple):
    text: str
    briefs: tuple[ContextItem, ...]
    background: bool = False
    repository: str | None = None


def read_goal(text: str, briefs: Sequence[Brief]) -> Goal:
    """Check a goal's text, and read its briefs."""
    return Goal(checked_text(text, "goal", STATE_GOAL), tuple(map(read_brief, briefs)))


def read_brief(brief: Brief) -> ContextItem:
    """Read a brief, unless that has been done. The path `-` is standard input."""
    if isinstance(brief, ContextItem):
        return brief
    path = None if brief == "-" else Path(brief)
    text = read_authored(path, next_command=f"{STATE_GOAL} --brief FILE")
    return ContextItem(origin=str(brief) if path else "standard input", text=text)


def checked_text(text: str, what: str, next_command: str) -> str:
    is_long = len(text) > MAX_AUTHORED_CHARACTERS
    if is_long or not text.strip():
        problem = f"longer than {MAX_AUTHORED_CHARACTERS:,} characters" if is_long else "empty"
        raise BoundlineError(f"The {what} is {problem}.", code=f"{what}_invalid", next_command=next_command)
    return text.strip()


def revise_goal(runtime: Runtime, goal: Goal) -> None:
    session = runtime.session
    recover(runtime)
    tree = None  # the finished work with any touch-up, for a later commit
    if session.state == "completed" or session.is_touched_up:
        tree = (
            session.verdict.tree
            if session.in_checkout and session.verdict
            else runtime.checkout.snapshot().id
        )
    runtime.record(
        GoalRevised(
            summary=f"The goal is revised: {goal.text.splitlines()[0]}",
            goal=goal.text,
            briefs=goal.briefs or session.briefs,
            tree=tree,
        )
    )


def abandon_goal(runtime: Runtime) -> None:
    session = runtime.session
    if session.state == "completed":
        message = f"The session {session.id} is completed, so there is nothing to give up."
        raise BoundlineError(message, code="session_completed", next_command="boundline session list")
    if not session.abandoned:
        runtime.record(SessionAbandoned(summary=f"The session {session.id} is abandoned."))


def require_open_goal(session: Session) -> None:
    """Refuse a session that was abandoned or pruned."""
    if session.abandoned:
        again = f"boundline session resume {session.number}"
        message = f"This goal was abandoned. State another, or take it up again with `{again}`."
        raise BoundlineError(message, code="session_abandoned", next_command=STATE_GOAL)
    require_checkpoints(session)


def require_repository(session: Session, here: str | None) -> None:
    """Refuse to work on a session that is for another repository than the one here."""
    if session.repository != here:
        message = (
            f"The session {session.id} is for {session.repository}, and only the queue can work on that."
        )
        advice = project_status(session).next_command
        raise BoundlineError(message, code="other_repository", next_command=advice)
