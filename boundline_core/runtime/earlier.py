"""What the sessions before this one have left behind."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from boundline_core.checkout.checkout import Checkout
from boundline_core.errors import BoundlineError
from boundline_core.journal.annex import RECENT_SESSIONS
from boundline_core.journal.events.base import Event
from boundline_core.journal.journal import Journal
from boundline_core.journal.replay import replay
from boundline_core.journal.status import project_status
from boundline_core.journal.store import FileJournal, read_events
from boundline_core.layout import background_mark, is_background, number_of
from boundline_core.records.status import Status
from boundline_core.records.tree import Edit, Entry, Tree


class UnacceptedWork(NamedTuple):
    """A session that was never completed, and those of its edits that are in this one's base, if any."""

    events: list[Event]
    edits: dict[str, Edit]


class EarlierSessions:
    def __init__(self, checkout: Checkout, journal: Journal) -> None:
        self._checkout, self._journal = checkout, journal
        #: The files as this run found them, less any worker's edits that were not accepted.
        self.operators_files: Mapping[str, Entry] = {}

    @functools.cached_property
    def unaccepted(self) -> list[UnacceptedWork]:
        """Those since the last completed session, the latest first."""
        found = []
        for folder in reversed(self._earlier_folders()):
            with contextlib.suppress(BoundlineError):  # a damaged one was reported when it was set aside
                events = read_events(folder)
                session = replay(folder.name, events)
                if session.state == "completed" and not session.in_checkout:
                    break
                landed = session.ledger.net(only_landed=True) if session.synced else session.touched
                base = self._checkout.base.files if landed else {}
                edits = {path: edit for path, edit in landed.items() if base.get(path) != edit.before}
                if edits or (session.state != "completed" and session.touched.keys() - landed.keys()):
                    found.append(UnacceptedWork(events, edits))
        return found

    @functools.cached_property
    def recent(self) -> list[Status]:
        """The last few, the latest first. One that goes on as a later session is listed once."""
        found, seen = [], {event.time for event in self._journal.events[:1]}
        for folder in reversed(self._earlier_folders()[-RECENT_SESSIONS:]):
            with contextlib.suppress(BoundlineError):
                events = FileJournal(folder).events  # as far as it is whole
                if events and events[0].time not in seen:
                    seen.add(events[0].time)
                    found.append(project_status(replay(folder.name, events)))
        return found

    def note_operators_files(self, tree: Tree) -> None:
        """Take workers' edits out of a stored tree, so that no worker writes its own instructions."""
        files = dict(tree.files)
        for edits in (self._checkout.session.touched, *(work.edits for work in self.unaccepted)):
            for path, edit in edits.items():
                if files.get(path) == edit.after:
                    files.pop(path, None)
                    if edit.before:
                        files[path] = edit.before
        self.operators_files = files

    def _earlier_folders(self) -> list[Path]:
        """Return those before this one, but for any in the background whose work has never landed."""
        layout = self._checkout.layout
        current = layout.current_session()
        number = self._checkout.session.number or (number_of(current.name) if current else 0)
        return [folder for folder in layout.sessions() if number_of(folder.name) < number and _counts(folder)]


def _counts(folder: Path) -> bool:
    return not is_background(folder) or background_mark(folder).stat().st_size > 0
