"""Finding a workspace's sessions, and opening their journals."""

from pathlib import Path

from boundline_core.errors import BoundlineError
from boundline_core.journal.replay import replay
from boundline_core.journal.saved_status import saved_status
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.journal.store import FileJournal
from boundline_core.layout import STATE_GOAL, Layout, number_of
from boundline_core.records.status import Status


def open_journal(layout: Layout, folder: Path) -> FileJournal:
    """The chain cannot show that its own end is missing, but `session.json` can."""
    saved = saved_status(layout, folder)
    return FileJournal(folder, at_least=saved.seq if saved and saved.session == folder.name else 0)


def require_journal(layout: Layout) -> None:
    """Nor can the traces show that the whole of the current session is missing."""
    saved, folder = saved_status(layout), layout.current_session()
    if saved and saved.session and number_of(saved.session) > (number_of(folder.name) if folder else 0):
        message = f"The journal {layout.traces / saved.session} is missing. Put it back, or state a new goal."
        raise BoundlineError(message, code="journal_damaged", next_command=STATE_GOAL)


def find_session(layout: Layout, name: str | None) -> Path:
    """The session with this number or name. By default, the current one."""
    layout.require()
    if name is not None:
        return layout.session_named(name)
    require_journal(layout)
    if folder := layout.current_session():
        return folder
    if layout.last_session():
        message = "There is no current session. Name one with --session N."
        raise BoundlineError(message, code="goal_missing", next_command="boundline session list")
    raise BoundlineError("There is no goal yet.", code="goal_missing", next_command=STATE_GOAL)


def read_session(layout: Layout, name: str | None = None) -> Session:
    """Return the session with this number or name. By default, the current one, or an empty one."""
    if name is None:
        require_journal(layout)
    folder = layout.current_session() if name is None else find_session(layout, name)
    return replay(folder.name, open_journal(layout, folder).whole().events) if folder else Session()


def is_current_session(layout: Layout, session: Session) -> bool:
    if session.is_background:
        return False
    current = layout.current_session()
    return current is None or current.name == session.id


def status_of(layout: Layout, session: Session) -> Status:
    """Return a session's status, whose next command names it unless it is the current one."""
    status = project_status(session)
    return status if is_current_session(layout, session) else status.set_apart()
