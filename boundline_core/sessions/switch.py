"""Making a session the current one: a new goal, or an earlier session that goes on."""

import re
from collections.abc import Sequence
from pathlib import Path

from boundline_core.configuration import trust
from boundline_core.configuration.config import Table
from boundline_core.errors import BoundlineError, some
from boundline_core.journal.lookup import open_journal
from boundline_core.journal.replay import fold
from boundline_core.journal.session import Session
from boundline_core.journal.store import MemoryJournal
from boundline_core.layout import STATE_GOAL, Layout, number_of
from boundline_core.records.tasks import ContextItem
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.open import (
    looking_back,
    reading,
    recover,
    recover_current,
    refuse_secrets,
    require_checkpoints,
    rules_for,
    writing,
)
from boundline_core.storage import sync_path


def begin_session(
    layout: Layout, goal: str, briefs: list[ContextItem], flags: Table, observers: Sequence[str]
) -> Session:
    """Start a journal, after taking back any trial that the last session died in."""
    rules = rules_for(layout, Session(), flags)  # a slip must not set a session aside
    outset = Runtime(layout, MemoryJournal(layout.traces), Session(), rules)
    refuse_secrets(outset.redactor, flags)
    trust.accept(outset.grants, flags)
    notice, by_products = _set_aside(layout)
    slug = "-".join(re.findall(r"[a-z0-9]+", outset.redactor.mask(goal).lower())[:5])[:40] or "goal"
    folder = _next_folder(layout, slug)
    folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds whatever the model reads
    sync_path(folder.parent)
    with writing(reading(layout, folder, flags), observers) as runtime:
        summary = f"Goal: {goal.splitlines()[0]}"
        runtime.record(
            "session.started", summary, goal=goal, briefs=briefs, by_products=by_products, flags=flags
        )
        if notice:
            runtime.record("session.set_aside", notice)
    return runtime.session


def resume_session(layout: Layout, source: Path, observers: Sequence[str]) -> Session:
    """Make a copy of a session's whole events the current session. The original is not touched."""
    journal = open_journal(layout, source)
    session = fold(source.name, (journal if journal.events else journal.whole()).events)
    require_checkpoints(session)
    if not journal.damage and session.state == "completed":
        message = f"The session {source.name} is completed."
        raise BoundlineError(message, code="session_completed", next_command=STATE_GOAL)
    if not (journal.damage or session.abandoned) and source == layout.current_session():
        return session
    notice = None if source == layout.current_session() else _set_aside(layout)[0]
    folder = _next_folder(layout, source.name.partition("-")[2])
    journal.copy_to(folder)
    with writing(looking_back(layout, folder), observers) as runtime:
        summary = f"The session {source.name} goes on as {folder.name}"
        summary += f", from event {len(journal.events)}." if journal.damage else "."
        runtime.record("session.resumed", summary, of=source.name, damaged=bool(journal.damage))
        recover(runtime)
        if journal.damage:
            recovery.own_lost_edits(runtime)
        if notice:
            runtime.record("session.set_aside", f"{summary} {notice}")
    return runtime.session


def _set_aside(layout: Layout) -> tuple[str | None, list[str]]:
    """What to tell about the session that is current until now, and the by-products that it knew."""
    try:
        earlier = recover_current(layout, whole=True)
    except BoundlineError as error:
        if error.code != "journal_damaged":
            raise
        return f"The session {layout.sessions()[-1].name} is set aside. {error}", []
    by_products = [path for path in earlier.by_products if (layout.root / path).exists()]
    is_undone = earlier.state == "planned" and earlier.ledger.deeds and not earlier.touched
    if earlier.id is None or earlier.is_over or is_undone:
        return None, by_products
    number = number_of(earlier.id)
    notice = f"The unfinished session {earlier.id} is set aside; `session resume {number}` goes on with it."
    if earlier.touched:
        notice += (
            f" Its edits to {some(sorted(earlier.touched))} stay; `undo --session {number}` takes them back."
        )
    return notice, by_products


def _next_folder(layout: Layout, slug: str) -> Path:
    last = layout.current_session()
    return layout.traces / f"{number_of(last.name) + 1 if last else 1:04}-{slug}"
