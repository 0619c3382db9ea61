"""A goal's text and briefs, and revising or giving up the goal of a session."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from boundline_core.errors import BoundlineError
from boundline_core.journal.events.sessions import GoalRevised, SessionAbandoned
from boundline_core.journal.session import Session
from boundline_core.layout import STATE_GOAL
from boundline_core.records.tasks import ContextItem
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.open import recover, require_checkpoints
from boundline_core.storage import MAX_AUTHORED_CHARACTERS, read_authored

AnyPath = str | os.PathLike[str]


class Goal(NamedTuple):
    text: str
    briefs: tuple[ContextItem, ...]


def read_goal(text: str, briefs: Sequence[AnyPath]) -> Goal:
    """Check a goal's text, and read its briefs."""
    if len(text) > MAX_AUTHORED_CHARACTERS or not text.strip():
        is_long = len(text) > MAX_AUTHORED_CHARACTERS
        problem = f"longer than {MAX_AUTHORED_CHARACTERS:,} characters" if is_long else "empty"
        raise BoundlineError(f"The goal is {problem}.", code="goal_invalid", next_command=STATE_GOAL)
    again = f"{STATE_GOAL} --brief FILE"
    items = (
        ContextItem(origin=str(path), text=read_authored(Path(path), next_command=again)) for path in briefs
    )
    return Goal(text.strip(), tuple(items))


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
