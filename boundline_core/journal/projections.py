"""`session.json` and `execution.json`: plain views of the journal, which can always be made again."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boundline_core.journal.annex import Annex
from boundline_core.journal.events.base import Event, PluginEvent, ProgressReported
from boundline_core.journal.events.effects import EffectEvent, ProcessStarted, RequestStarted
from boundline_core.journal.events.files import (
    BaselineFinished,
    BaselineStarted,
    BaselineTaken,
    PathsLeftOut,
    TrialFinished,
    TrialStarted,
)
from boundline_core.journal.events.sessions import StageFinished, StageInterrupted, StageRouted, StageStarted
from boundline_core.journal.events.work import ContextPacked, VerdictReached
from boundline_core.journal.journal import Journal
from boundline_core.journal.lookup import is_current_session
from boundline_core.journal.quotes import Quotes
from boundline_core.journal.saved_status import VERSION, read_projection
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.layout import Layout
from boundline_core.storage import digest, fingerprint, to_flat_json, write_atomically
from boundline_core.system.lock import turn

#: Rewriting a view costs as much as an event, so none is made of what passes in an instant.
_PASSING = (
    *(EffectEvent, TrialStarted, TrialFinished, ContextPacked, PathsLeftOut, ProgressReported),
    *(StageStarted, StageRouted, StageInterrupted, StageFinished),
    *(BaselineTaken, BaselineStarted, BaselineFinished, VerdictReached),
)


def update_projections(layout: Layout, session: Session, journal: Journal, event: Event) -> None:
    """Bring the views up to date with an event that has just been recorded."""
    if isinstance(event, PluginEvent | RequestStarted | ProcessStarted):
        if event.summary:
            _write_views(layout, session, {layout.session: _status(session, journal.quotes)})
    elif not isinstance(event, _PASSING):
        write_projections(layout, session, journal.quotes)


def write_projections(layout: Layout, session: Session, quotes: Quotes | None = None) -> None:
    """Write both views of the current session, less what quotes an ignored file. `quotes` saves a read."""
    if quotes is None:
        quotes = Annex(layout.traces / session.id).quotes() if session.id else Quotes()
    status = _status(session, quotes)
    execution = {
        "session": session.id,
        "seq": session.seq,
        "stages_finished": session.finished,
        "steps": status["steps"],
        "exit_codes": {quotes.withhold(command): code for command, code in session.exit_codes.items()},
    }
    _write_views(layout, session, {layout.session: status, layout.execution: quotes.withhold(execution)})


def set_damaged_aside(layout: Layout) -> Iterator[str]:
    """Move each damaged projection out of the way of its successor, and say so."""
    for path in (layout.session, layout.execution):
        if path.exists() and read_projection(path) is None:
            layout.damaged.mkdir(exist_ok=True)
            kept = path.replace(layout.damaged / f"{digest(path.read_bytes())[:8]}-{path.name}")
            where = kept.relative_to(layout.home)
            yield f"{path.name} was damaged, and is made again from the journal. The old one is {where}."


def _status(session: Session, quotes: Quotes) -> Any:
    return quotes.withhold(project_status(session).as_json())


def _write_views(layout: Layout, session: Session, views: dict[Path, dict[str, Any]]) -> None:
    """Write the views, unless a later goal has been stated, perhaps while this session was running."""
    if session.is_background:
        own = layout.view_of(layout.traces / str(session.id))
        own.parent.mkdir(parents=True, exist_ok=True)
        _write_view(own, views[layout.session])
        return
    with turn(layout):
        if is_current_session(layout, session):
            for path, view in views.items():
                _write_view(path, view)


def _write_view(path: Path, view: dict[str, Any]) -> None:
    view = {"version": VERSION, **view}
    write_atomically(path, to_flat_json({**view, "checksum": fingerprint(view)}), sync=False)
