"""Finding a workspace's sessions, and opening their journals."""

from pathlib import Path

from boundline_core.errors import BoundlineError
from boundline_core.journal.replay import replay
from boundline_core.journal.saved_status import saved_status
from boundline_core.journal.session import Session
from boundline_core.journal.store import FileJournal
from boundline_core.layout import STATE_GOAL, Layout, number_of


def open_journal(layout: Layout, folder: Path) -> FileJournal:
    """The chain cannot show that its own end is missing, but `session.json` can."""
    saved = saved_status(layout)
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
    sessions = layout.sessions()
    if name is None:
        require_journal(layout)
        if not sessions:
            raise BoundlineError("There is no goal yet.", code="goal_missing", next_command=STATE_GOAL)
    for folder in reversed(sessions):
        if name is None or name == folder.name or name.lstrip("0") == str(number_of(folder.name)):
            return folder
    message = f"There is no session {name!r}."
    raise BoundlineError(message, code="session_unknown", next_command="boundline session list")


def read_session(layout: Layout) -> Session:
    require_journal(layout)
    folder = layout.current_session()
    return replay(folder.name, open_journal(layout, folder).whole().events) if folder else Session()


def is_current_session(layout: Layout, session: Session) -> bool:
    current = layout.current_session()
    return current is None or current.name == session.id
