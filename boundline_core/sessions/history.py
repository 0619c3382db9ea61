"""A workspace's past. Each method finds a session, and hands it to the module that does the work."""

import contextlib
from collections.abc import Iterator, Sequence

import attrs

from boundline_core.checkout.changes import file_changes
from boundline_core.checkout.checkout import Checkout
from boundline_core.errors import BoundlineError
from boundline_core.journal.events.base import Event
from boundline_core.journal.ledger import Checkpoint
from boundline_core.journal.lookup import find_session, open_journal, status_of
from boundline_core.journal.replay import replay
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.journal.store import FileJournal
from boundline_core.layout import Layout
from boundline_core.records.changes import FileChange
from boundline_core.records.copies import Copies
from boundline_core.records.status import Status
from boundline_core.records.tree import files_in
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions import diffs, restore, transfer
from boundline_core.sessions.combination import release_parts
from boundline_core.sessions.goals import abandon_goal, require_repository
from boundline_core.sessions.landed import landings_since
from boundline_core.sessions.open import (
    as_writer,
    keeping_handoff_open,
    memory_runtime,
    open_past_session,
    recover,
    recover_current,
    recover_landing,
    require_checkpoints,
    writing,
)
from boundline_core.sessions.prune import Pruning, prunable, prune
from boundline_core.sessions.restore import Restoration
from boundline_core.sessions.restore_plan import OnConflict
from boundline_core.sessions.rules import rules_for
from boundline_core.sessions.state import holding
from boundline_core.sessions.switch import resume_session
from boundline_core.system.lock import folder_lock, workspace_lock


@attrs.frozen(kw_only=True)
class SessionSummary:
    number: int
    name: str
    time: str | None  # when it began
    status: Status  # as far as its journal is whole
    damage: str | None
    pruned: bool


class History:
    """A `session` is a number or a name; by default, the current one."""

    def __init__(self, layout: Layout, observers: Sequence[str]) -> None:
        self._layout = layout
        self._observers = observers

    # Reading, with no lock

    def sessions(self) -> list[SessionSummary]:
        """Oldest first."""
        layout = self._layout
        layout.require()
        current = layout.current_session()
        return [_summary(open_journal(layout, folder), folder == current) for folder in layout.sessions()]

    def events(self, session: str | None = None) -> list[Event]:
        return self._journal(session).events

    def shareable(self, session: str | None = None) -> tuple[Status, list[Event]]:
        """Return a session's status and events, without the lines that quote an ignored file."""
        journal = self._journal(session)
        return status_of(self._layout, replay(journal.folder.name, journal.shareable)), journal.shareable

    def checkpoints(self, session: str | None = None) -> list[Checkpoint]:
        return self._open(session).session.ledger.checkpoints

    def unprotected(self, session: str | None = None) -> list[str]:
        """The files and ignored folders whose content the latest checkpoint does not hold."""
        return diffs.unprotected_paths(self._open(session).checkout)

    def diff(self, session: str | None = None) -> tuple[FileChange, ...]:
        """What a session has changed, apart from writing its evidence."""
        return diffs.session_diff(self._open(session).checkout)

    def diff_of_racer(self, number: int, session: str | None = None) -> tuple[FileChange, ...]:
        """What one worker made in a session's latest race, whether or not it won."""
        return diffs.racers_diff(self._open(session).checkout, number)

    def diff_between(self, start: str, end: str | None = None) -> tuple[FileChange, ...]:
        """From one checkpoint to another, or to the last that its session knew of the files."""
        first = diffs.at_checkpoint(*self._checkpoint(start))
        last = diffs.at_checkpoint(*self._checkpoint(end)) if end else diffs.at_end(first.checkout)
        return diffs.diff_between(first, last)

    def landed_since(self, time: float) -> list[FileChange]:
        """What has landed since a Unix time or is landing now, oldest first. Unverified work is left out."""
        landed = []
        for folder in self._layout.sessions():
            if folder.stat().st_mtime >= time - 1:  # file times are coarse
                for landing in landings_since(self.events(folder.name), time):
                    files = file_changes(self._open(folder.name).checkout, files_in(landing.edits))
                    landed += [(landing.time, file) for file in files]
        return [file for _, file in sorted(landed, key=lambda each: each[0])]

    # Going back

    def undo(
        self,
        session: str | None = None,
        *,
        step: int | None = None,
        on_conflict: OnConflict = "stop",
        preview: bool = False,
    ) -> Restoration:
        """Take back a session, or a step and those after it. Step -1 is the last that was begun."""
        command = "boundline undo" + (f" --session {session}" if session else "")
        with self._writing(session) as runtime:
            require_repository(runtime.session, None)
            target = (
                restore.before_work(command)
                if step is None
                else restore.before_step(runtime.session, step, command)
            )
            restoration = restore.go_back(runtime, target, on_conflict, preview=preview)
            release_parts(runtime)
            return restoration

    def restore(self, id: str, *, on_conflict: OnConflict = "stop", preview: bool = False) -> Restoration:
        """Take back what a session did after one of its checkpoints."""
        checkout, checkpoint = self._checkpoint(id)
        with self._writing(checkout.session.id) as runtime:
            require_repository(runtime.session, None)
            target = restore.at_checkpoint(runtime.session, checkpoint)
            return restore.go_back(runtime, target, on_conflict, preview=preview)

    # Housekeeping

    def abandon(self, session: str | None = None) -> Status:
        """Give an unfinished goal up. Its edits stay, and can be undone until it is pruned."""
        with self._writing(session) as runtime:
            abandon_goal(runtime)
        return project_status(runtime.session)

    def resume(self, session: str | None = None) -> Status:
        """Go on with a session that was set aside, abandoned or damaged, in a copy of its whole events."""
        with as_writer(self._layout):
            folder = find_session(self._layout, session)
            return project_status(resume_session(self._layout, folder, self._observers))

    def pack(self, session: str | None = None, *, with_rules: bool = False) -> bytes:
        """Return a session as an archive for `unpack` in another clone, perhaps with the rules here."""
        return transfer.pack(self._open(session), with_rules=with_rules)

    def unpack(self, packed: bytes) -> Status:
        """Take in a packed session in the background, or what has been added to it in another clone."""
        self._layout.folder.mkdir(exist_ok=True)
        with as_writer(self._layout):
            return project_status(transfer.unpack(self._layout, packed))

    def prune(
        self, *, keep: int = 1, unfinished: bool = False, journals: bool = False, preview: bool = False
    ) -> Pruning:
        """Free the checkpoints of the sessions that are over, except the latest `keep` sessions.

        `unfinished` also takes those that were set aside, and `journals` deletes their journals too.
        The private checkouts go in any case, as they can be made again.
        """
        layout = self._layout
        with as_writer(layout), workspace_lock(layout):
            chosen = prunable(layout, keep=keep, unfinished=unfinished, journals=journals)
            last = layout.last_session()
            done = Pruning(sessions=tuple(folder.name for folder in chosen))
            if preview:
                return done
            if last:
                runtime = open_past_session(layout, open_journal(layout, last))
            else:
                runtime = memory_runtime(layout, rules_for(layout, Session(), {}))
            checkout_bytes = runtime.services.get(Copies).free(done.sessions)  # first, as the rest needs room
            if last:
                done = prune(runtime, chosen, journals=journals)
            return attrs.evolve(done, checkout_bytes=checkout_bytes)

    def _journal(self, session: str | None) -> FileJournal:
        return open_journal(self._layout, find_session(self._layout, session)).whole()

    def _open(self, session: str | None, *, read_only: bool = True) -> Runtime:
        runtime = open_past_session(self._layout, self._journal(session), read_only=read_only)
        require_checkpoints(runtime.session)
        return runtime

    @contextlib.contextmanager
    def _writing(self, session: str | None) -> Iterator[Runtime]:
        layout = self._layout
        with as_writer(layout), folder_lock(layout), keeping_handoff_open(layout):
            folder = find_session(layout, session)
            if folder != layout.current_session():
                recover_current(layout)
            with holding(layout, folder):
                recover_landing(layout)
                with writing(self._open(folder.name, read_only=False), self._observers) as runtime:
                    recover(runtime)
                    yield runtime

    def _checkpoint(self, id: str) -> tuple[Checkout, Checkpoint]:
        number, dot, _ = id.partition(".")
        runtime = self._open(number if dot else None)
        for checkpoint in runtime.session.ledger.checkpoints:
            if checkpoint.id == id:
                return runtime.checkout, checkpoint
        message = f"There is no checkpoint {id!r}. An id looks like {runtime.session.number}.1."
        raise BoundlineError(message, code="checkpoint_unknown", next_command="boundline checkpoint list")


def _summary(journal: FileJournal, is_current: bool) -> SessionSummary:
    session = replay(journal.folder.name, journal.events)
    status = project_status(session)
    return SessionSummary(
        number=session.number,
        name=journal.folder.name,
        time=journal.events[0].time if journal.events else None,
        status=status if is_current else status.set_apart(),
        damage=str(journal.damage) if journal.damage else None,
        pruned=session.pruned,
    )
