"""Reading how a workspace stands. This is the start-up path, so it imports next to nothing."""

import dataclasses
import os
from pathlib import Path

from boundline_core.journal.saved_status import saved_status
from boundline_core.layout import WITHHELD, Layout, event_file
from boundline_core.records.status import Status
from boundline_core.system.lock import is_busy


class StatusReader:
    """The `root` and the `status` of a `Workspace`, for a command that needs no more and must start fast."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self._layout = Layout.find(folder)
        self.root = self._layout.home

    def status(self, session: str | None = None) -> Status:
        return read_status(self._layout, session)


def read_status(layout: Layout, session: str | None = None) -> Status:
    """Return how a session stands, by default the current one. Take no lock, and run or write nothing."""
    layout.require()
    folder = layout.current_session() if session is None else layout.session_named(session)
    status, busy = saved_status(layout, folder), is_busy(layout, folder)
    is_usable = status and _is_of(status, folder) and (busy or _is_current(status, folder))
    if not (status and is_usable) or WITHHELD in repr(status):
        from boundline_core.journal.lookup import read_session, status_of

        status = status_of(layout, read_session(layout, session))
    if not folder and layout.last_session():
        why = "There is no current session, but there are some in the background."
        status = dataclasses.replace(status, next_command="boundline queue list", why=why)
    if busy:
        again = status.command("boundline status")
        return dataclasses.replace(
            status, is_busy=True, next_command=again, why="A run is in progress.", can_resume=False
        )
    return status


def _is_of(status: Status, folder: Path | None) -> bool:
    if folder is None:
        return status.session is None
    return status.session == folder.name and event_file(folder, status.seq).exists()


def _is_current(status: Status, folder: Path | None) -> bool:
    """A live writer's view may be a moment behind. A dead one's may be behind for good."""
    return folder is None or not event_file(folder, status.seq + 1).exists()
