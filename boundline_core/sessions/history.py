"""Looking back over sessions and checkpoints, and going back to them."""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import attrs

from boundline_core.checkout.surroundings import loose_ignored_files
from boundline_core.errors import BoundlineError
from boundline_core.journal.events.base import Event
from boundline_core.journal.ledger import Checkpoint
from boundline_core.journal.lookup import find_session, open_journal
from boundline_core.journal.replay import fold
from boundline_core.journal.session import Session
from boundline_core.journal.status import project_status
from boundline_core.layout import Layout, number_of
from boundline_core.records.bundles import is_bundle
from boundline_core.records.changes import FileChange
from boundline_core.records.status import Status
from boundline_core.records.tree import Edit, Tree, is_folder, outside
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions import open, switch
from boundline_core.sessions import prune as pruning
from boundline_core.sessions.prune import Pruning
from boundline_core.sessions.restore import OnConflict, Restoration, Restore


@attrs.frozen(kw_only=True)
class SessionSummary:
    number: int
    name: str
    time: str | None  # when it began
    status: Status  # as far as its journal is whole
    damage: str | None
    pruned: bool


class History:
    """A workspace's past. A `session` is a number or a name; by default, the current one."""

    def __init__(self, layout: Layout, observers: Sequence[str]) -> None:
        self._layout = layout
        self._observers = observers

    # Reading, with no lock

    def sessions(self) -> list[SessionSummary]:
        """Oldest first; the last is the current one."""
        self._layout.require()
        found = []
        for folder in self._layout.sessions():
            journal = open_journal(self._layout, folder)
            session = fold(folder.name, journal.events)
            summary = SessionSummary(
                number=number_of(folder.name),
                name=folder.name,
                time=journal.events[0].time if journal.events else None,
                status=project_status(session),
                damage=str(journal.damage) if journal.damage else None,
                pruned=session.pruned,
            )
            found.append(summary)
        return found

    def events(self, session: str | None = None) -> list[Event]:
        return open_journal(self._layout, find_session(self._layout, session)).whole().events

    def shareable(self, session: str | None = None) -> tuple[Status, list[Event]]:
        """Return a session's status and events, without the lines that quote an ignored file."""
        folder = find_session(self._layout, session)
        events = open_journal(self._layout, folder).whole().shareable
        return project_status(fold(folder.name, events)), events

    def checkpoints(self, session: str | None = None) -> list[Checkpoint]:
        return self._read(session).session.ledger.checkpoints

    def unprotected(self, session: str | None = None) -> list[str]:
        """The files and ignored folders whose content the latest checkpoint does not hold."""
        runtime = self._read(session)
        tree = runtime.last_known()
        files = [path for path, entry in tree.files.items() if not entry.is_protected]
        saved = {*tree.files, *runtime.session.ledger.deeds, *loose_ignored_files(runtime, tree)}
        caches = tuple(f"/{name}/" for name in runtime.session.caches)
        return sorted(files) + sorted(
            path for path in runtime.session.left_out - saved if not f"/{path}".endswith(caches)
        )

    def diff(self, session: str | None = None) -> tuple[FileChange, ...]:
        """What a session has changed, apart from writing its evidence."""
        runtime = self._read(session)
        edits = runtime.session.ledger.net(aside=True)
        work = {path: edit for path, edit in edits.items() if not is_bundle(path)}
        return _to_show(runtime, work | runtime.session.changed)

    def diff_between(self, start: str, end: str | None = None) -> tuple[FileChange, ...]:
        """From one checkpoint to another, or to the last that its session knew of the files."""
        (older, first), (newer, last) = self._checkpoint(start), self._checkpoint(end or start)
        trees = older.tree(first.tree), newer.tree(last.tree) if end else newer.last_known()
        sides = [dict(tree.files) for tree in trees]
        moments = [(_number(older), first.seq), (_number(newer), last.seq if end else math.inf)]
        for runtime in (older, newer):  # an ignored file is in no tree until it is edited
            ledger, left_out = runtime.session.ledger, runtime.session.left_out
            ignored = ledger.deeds.keys() - outside(ledger.deeds, left_out)
            for path in (path for path in ignored if not is_folder(path)):
                for files, (number, seq) in zip(sides, moments, strict=True):
                    position = seq if number == _number(runtime) else math.inf * (number - _number(runtime))
                    if path not in files and (entry := ledger.entry_at(path, position)):
                        files[path] = entry
        return _to_show(newer, Tree(sides[0]).edits_to(Tree(sides[1])))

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
        again = "boundline undo" + (f" --session {session}" if session else "")
        with self._write(session) as runtime:
            position, passed, title = 0, 0, "Undo"
            if step is not None:
                begun = [each for each in runtime.session.steps if each.outcome != "pending"]
                if not (1 <= step <= len(begun) or (step == -1 and begun)):
                    message = f"Step {step} has not been begun." if begun else "No step has been begun."
                    raise BoundlineError(message, code="step_unknown", next_command="boundline status")
                first = begun[step - 1 if step > 0 else -1]
                position, passed, title = first.began, first.number - 1, f"Undo from step {first.number}"
                again += f" --step {first.number}"
            restore = Restore(runtime, position, passed, on_conflict, again)
            return restore.preview() if preview else restore.carry_out(title)

    def restore(self, id: str, *, on_conflict: OnConflict = "stop", preview: bool = False) -> Restoration:
        """Take back what a session did after one of its checkpoints."""
        reader, point = self._checkpoint(id)
        with self._write(reader.session.id) as runtime:
            passed = _still_in_plan(point, runtime.session)
            restore = Restore(runtime, point.seq, passed, on_conflict, f"boundline checkpoint restore {id}")
            return restore.preview() if preview else restore.carry_out(f"Restore to {point.id}")

    # Housekeeping

    def abandon(self, session: str | None = None) -> Status:
        """Give an unfinished goal up. Its edits stay, and can be undone until it is pruned."""
        with self._write(session) as runtime:
            if runtime.session.state == "completed":
                message = f"The session {runtime.session.id} is completed, so there is nothing to give up."
                raise BoundlineError(message, code="session_completed", next_command="boundline session list")
            if not runtime.session.abandoned:
                runtime.record("session.abandoned", f"The session {runtime.session.id} is abandoned.")
        return project_status(runtime.session)

    def resume(self, session: str | None = None) -> Status:
        """Go on with a session that was set aside, abandoned or damaged, in a copy of its whole events."""
        with open.locked(self._layout):
            folder = find_session(self._layout, session)
            return project_status(switch.resume_session(self._layout, folder, self._observers))

    def prune(
        self, *, keep: int = 1, unfinished: bool = False, journals: bool = False, preview: bool = False
    ) -> Pruning:
        """Free the checkpoints of the sessions that are over, except the latest `keep` sessions.

        `unfinished` also takes those that were set aside, and `journals` deletes their journals too.
        """
        with open.locked(self._layout):
            chosen = pruning.choose(self._layout, keep=keep, unfinished=unfinished, journals=journals)
            if preview or not self._layout.sessions():
                return Pruning(sessions=tuple(folder.name for folder in chosen))
            runtime = open.looking_back(self._layout, self._layout.sessions()[-1], whole=False)
            return pruning.prune(runtime, chosen, journals=journals)

    def _read(self, session: str | None) -> Runtime:
        runtime = open.looking_back(self._layout, find_session(self._layout, session))
        open.require_checkpoints(runtime.session)
        return runtime

    @contextlib.contextmanager
    def _write(self, session: str | None) -> Iterator[Runtime]:
        with open.locked(self._layout), open.keeping_the_turn(self._layout):
            if find_session(self._layout, session) != self._layout.current_session():
                open.recover_current(self._layout)
            with open.writing(self._read(session), self._observers) as runtime:
                open.recover(runtime)
                yield runtime

    def _checkpoint(self, id: str) -> tuple[Runtime, Checkpoint]:
        number, dot, _ = id.partition(".")
        runtime = self._read(number if dot else None)
        for point in runtime.session.ledger.checkpoints:
            if point.id == id:
                return runtime, point
        message = f"There is no checkpoint {id!r}. An id looks like {_number(runtime)}.1."
        raise BoundlineError(message, code="checkpoint_unknown", next_command="boundline checkpoint list")


def _to_show(runtime: Runtime, edits: Mapping[str, Edit]) -> tuple[FileChange, ...]:
    """Return the files of a diff. A notice stands for an ignored file's content that is not here."""

    def read(path: str, digest: str) -> bytes:
        try:
            return runtime.checkpoints.get(digest)
        except BoundlineError:
            if not runtime.ignored_among([path]):
                raise
            return (
                f"[This version, {digest[:12]}, was kept outside the workspace, and is not here.]\n".encode()
            )

    return tuple(
        FileChange(path=path, before=edit.before, after=edit.after, read=functools.partial(read, path))
        for path, edit in sorted(edits.items())
    )


def _number(runtime: Runtime) -> int:
    return number_of(str(runtime.session.id))


def _still_in_plan(point: Checkpoint, session: Session) -> int:
    """How many of the steps that had passed at a checkpoint are still the plan's first."""
    then = point.plan.steps[: point.steps_passed] if point.plan else ()
    same = [step == now.step for step, now in zip(then, session.steps, strict=False)]
    return [*same, False].index(False)
