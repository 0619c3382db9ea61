"""Making a session the current one: a new goal, or an earlier session that goes on."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.configuration import trust
from boundline_core.configuration.grants import Grants
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError, some
from boundline_core.journal.events.sessions import SessionResumed, SessionSetAside, SessionStarted
from boundline_core.journal.lookup import find_session, open_journal
from boundline_core.journal.replay import replay
from boundline_core.journal.saved_status import saved_status
from boundline_core.journal.session import Session
from boundline_core.layout import STATE_GOAL, Layout, background_mark, number_of
from boundline_core.records.copies import Copies
from boundline_core.records.tree import files_in
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.goals import Goal, require_repository
from boundline_core.sessions.open import (
    memory_runtime,
    open_past_session,
    open_session,
    recover,
    recover_current,
    reporting_stops,
    require_checkpoints,
    writing,
)
from boundline_core.sessions.rules import rules_for
from boundline_core.sessions.secret_settings import refuse_secret_flags
from boundline_core.sessions.state import hand_over, holding
from boundline_core.storage import sync_path, write_atomically
from boundline_core.system.lock import folder_lock, turn


@contextlib.contextmanager
def begin_session(layout: Layout, goal: Goal, flags: Table, observers: Sequence[str]) -> Iterator[Session]:
    """Start a journal and hold it. Unless it is for the background, the current session is set aside."""
    layout.refuse_checkout()
    with contextlib.ExitStack() as held:
        with reporting_stops(), turn(layout):
            session = _begin(layout, goal, flags, observers, held)
        yield session


def _begin(
    layout: Layout, goal: Goal, flags: Table, observers: Sequence[str], held: contextlib.ExitStack
) -> Session:
    rules = rules_for(layout, Session(), flags)  # a typo must not set a session aside
    redactor = memory_runtime(layout, rules).secrets.redactor
    refuse_secret_flags(redactor, flags)
    trust.accept(Grants(layout), flags)
    notice, by_products = (None, []) if goal.background else _set_aside(layout)

    words = re.findall(r"[a-z0-9]+", redactor.mask(goal.text).lower())
    folder = _next_folder(layout, "-".join(words[:5])[:40] or "goal")
    held.enter_context(holding(layout, folder))
    folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds whatever the model reads
    sync_path(folder.parent)
    if goal.background:
        write_atomically(background_mark(folder), b"")
        flags = {"branch": f"boundline/{folder.name}", "in_place": False, **flags}
        flags = {key: value for key, value in flags.items() if value is not None}
    else:  # a start that was cut short may have left one
        background_mark(folder).unlink(missing_ok=True)
    with writing(open_session(layout, folder, flags), observers) as runtime:
        summary = f"Goal: {goal.text.splitlines()[0]}"
        runtime.record(
            SessionStarted(
                summary=summary,
                goal=goal.text,
                briefs=goal.briefs,
                by_products=tuple(by_products),
                flags=flags,
                private=True,
                background=goal.background,
                repository=goal.repository,
            )
        )
        if notice:
            runtime.record(SessionSetAside(summary=notice))
    return runtime.session


def resume_session(layout: Layout, source: Path, observers: Sequence[str]) -> Session:
    """Make a copy of a session's whole events the current session. The original is not touched."""
    with turn(layout), folder_lock(layout), holding(layout, source):
        return _resume(layout, source, observers)


def _resume(layout: Layout, source: Path, observers: Sequence[str]) -> Session:
    journal = open_journal(layout, source)
    session = replay(source.name, (journal if journal.events else journal.whole()).events)
    require_checkpoints(session)
    if not journal.damage and session.state == "completed":
        message = f"The session {source.name} is completed."
        raise BoundlineError(message, code="session_completed", next_command=STATE_GOAL)
    require_repository(session, None)
    if not (journal.damage or session.abandoned) and (
        session.is_background or source == layout.current_session()
    ):
        return session
    notice = None if source == layout.current_session() else _set_aside(layout)[0]
    folder = _next_folder(layout, source.name.partition("-")[2])
    journal.copy_to(folder)
    with (
        holding(layout, folder),
        writing(open_past_session(layout, open_journal(layout, folder).whole()), observers) as runtime,
    ):
        hand_over(layout.for_session(source.name), runtime.layout)
        _hand_over_checkout(runtime, source.name)
        summary = f"The session {source.name} goes on as {folder.name}"
        summary += f", from event {len(journal.events)}." if journal.damage else "."
        runtime.record(SessionResumed(summary=summary, original=source.name, damaged=bool(journal.damage)))
        recover(runtime)
        if journal.damage:
            recovery.claim_unexplained_edits(runtime)
        if notice:
            runtime.record(SessionSetAside(summary=f"{summary} {notice}"))
    return runtime.session


def _hand_over_checkout(runtime: Runtime, original: str) -> None:
    """Give a resumed session its earlier checkout, if that has work which is too large for checkpoints."""
    if runtime.session.ledger.unstored():
        copy = runtime.services.get(Copies).claim(original, ())
        if copy.holds(original):
            copy.hand_to(runtime.session.id)
        copy.release(is_irreplaceable=True)


def _set_aside(layout: Layout) -> tuple[str | None, list[str]]:
    """Recover the session that is current until now. Return what to say of it, and its by-products."""
    status = saved_status(layout)
    is_private = status and status.checkout
    try:  # the lock sees to it that a run in place is never set aside
        with contextlib.nullcontext() if is_private else folder_lock(layout):
            earlier = recover_current(layout, whole=True)
    except BoundlineError as error:
        if error.code != "journal_damaged":
            raise
        return f"The session {find_session(layout, None).name} is set aside. {error}", []
    by_products = _lasting_by_products(layout, earlier)
    is_undone = earlier.state == "planned" and earlier.ledger.by_path and not earlier.ledger.net()
    if earlier.id is None or earlier.is_over or is_undone:
        return None, by_products
    number = earlier.number
    notice = f"The unfinished session {earlier.id} is set aside; `session resume {number}` goes on with it."
    if unlanded := files_in(earlier.ledger.unlanded()):
        notice += f" Its edits to {some(unlanded)} have not landed, and are no part of the new goal."
    if landed := earlier.ledger.net(only_landed=True):
        notice += f" Its edits to {some(landed)} stay; `undo --session {number}` takes them back."
    return notice, by_products


def _lasting_by_products(layout: Layout, session: Session) -> list[str]:
    """Return those that the checks wrote again. Any other may be a file that the user saved meanwhile."""
    have_run = bool(session.base)
    paths = [path for path in session.by_products if path in session.remade or not have_run]
    return [path for path in paths if (layout.home / path).exists()]


def _next_folder(layout: Layout, slug: str) -> Path:
    last = layout.last_session()
    return layout.traces / f"{number_of(last.name) + 1 if last else 1:04}-{slug}"
