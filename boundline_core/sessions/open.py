"""Opening a session: its runtime, and recovery from whatever the last command left."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.configuration import config
from boundline_core.configuration.config import Rules
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError, Suspend, error_of, pausing_when_full
from boundline_core.journal.events.sessions import ProjectionRebuilt
from boundline_core.journal.journal import MemoryJournal
from boundline_core.journal.lookup import is_current_session, open_journal
from boundline_core.journal.projections import set_damaged_aside, update_projections, write_projections
from boundline_core.journal.replay import replay
from boundline_core.journal.saved_status import read_projection, saved_status
from boundline_core.journal.session import Session
from boundline_core.journal.store import FileJournal, refuse_newer
from boundline_core.layout import RUNTIME_FILES, Layout, is_background
from boundline_core.records.findings import Prompt
from boundline_core.records.status import for_session
from boundline_core.runtime import recovery
from boundline_core.runtime.effects.handoff import reopen_handoff
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions import withdrawal
from boundline_core.sessions.rules import rules_for
from boundline_core.sessions.state import holding
from boundline_core.storage import write_atomically
from boundline_core.system.lock import session_is_held, turn


@contextlib.contextmanager
def as_writer(layout: Layout, *, resumable: bool = False) -> Iterator[None]:
    """Get ready to write, in a workspace whose formats are known. The caller then takes its locks."""
    layout.require()
    refuse_unknown_formats(layout)
    with reporting_stops(resumable=resumable):
        with turn(layout):
            if not (ignore := layout.folder / ".gitignore").exists():
                write_atomically(ignore, "".join(f"/{name}\n" for name in RUNTIME_FILES).encode())
            withdrawal.prepare(layout, lambda folder: open_past_session(layout, open_journal(layout, folder)))
        yield


@contextlib.contextmanager
def reporting_stops(*, resumable: bool = False) -> Iterator[None]:
    """Raise a suspension or a full disk as an error.

    `resumable` says that a bare `run` would go on with this work. A new goal, say, it would not know of.
    """
    try:
        with pausing_when_full():
            yield
    except Suspend as suspension:
        error = suspension.error
        if error.code != "disk_full" or resumable:
            raise error from None
        raise BoundlineError(
            f"{error} This command did not finish, so repeat it afterwards.",
            code=error.code,
            next_command="boundline checkpoint prune",
            exit_code=error.exit_code,
        ) from None


def refuse_unknown_formats(layout: Layout) -> None:
    """What a newer Boundline, or the Rust program, wrote is left exactly as it is."""
    for path in (layout.session, layout.execution):
        read_projection(path)
    try:
        if folder := layout.current_session():
            refuse_newer(folder)
        config.read_rules(layout)
    except BoundlineError as error:
        if error.code in ("version_unknown", "foreign_state"):
            raise


def memory_runtime(layout: Layout, rules: Rules) -> Runtime:
    """Return a runtime with no session. Its journal is in memory, so it needs no lock."""
    return Runtime(layout, rules, MemoryJournal(), Session())


def open_session(layout: Layout, folder: Path, flags: Table, prompt: Prompt | None = None) -> Runtime:
    """Return the session in `folder`, to go on with. Only its lock's holder may record with it."""
    journal = open_journal(layout, folder).whole()
    session = replay(folder.name, journal.events)
    rules = rules_for(layout, session, flags)
    return Runtime(layout.for_session(folder.name), rules, journal, session, prompt=prompt)


def open_past_session(layout: Layout, journal: FileJournal, *, read_only: bool = False) -> Runtime:
    """Return a session to look at or undo, in spite of faulty settings or a full store."""
    session = replay(journal.folder.name, journal.events)
    try:
        rules = rules_for(layout, session, {})
    except BoundlineError as error:
        if error.code in ("version_unknown", "foreign_state") or not session.run:
            raise
        rules = config.resolve(layout, session.run.files, session.flags | {"workflow": "change"})
    layout = layout.for_session(journal.folder.name)
    return Runtime(
        layout, rules, MemoryJournal(journal.events) if read_only else journal, session, capped=False
    )


@contextlib.contextmanager
def writing(runtime: Runtime, observers: Sequence[str]) -> Iterator[Runtime]:
    """Keep the observers and any saved status of the session up to date. Then close the runtime."""
    layout, session, journal = runtime.layout, runtime.session, runtime.journal
    in_background = is_background(layout.traces / str(session.id))
    is_current = not in_background and (not session.seq or is_current_session(layout, session))
    try:
        notices = []
        if is_current:
            with turn(layout):
                notices = list(set_damaged_aside(layout))
        if is_current or in_background:
            runtime.writer.subscribe(functools.partial(update_projections, layout, session, journal))
        runtime.observe([*observers, *runtime.settings.enabled("observers")])
        for notice in notices if session.seq else ():
            runtime.record(ProjectionRebuilt(summary=notice))
        yield runtime
    finally:
        withdrawal.finish(runtime)
        runtime.close()
        if (is_current or in_background) and session.seq:
            with contextlib.suppress(OSError):  # readers can do without them
                write_projections(layout, session, journal.quotes)


@contextlib.contextmanager
def naming_in_errors(runtime: Runtime) -> Iterator[None]:
    """Have the next command of an error name this session, unless it is the current one."""
    try:
        yield
    except (Suspend, BoundlineError) as stop:
        error = error_of(stop)
        if not is_current_session(runtime.layout, runtime.session):
            error.next_command = for_session(error.next_command, runtime.session.number)
        raise


def require_checkpoints(session: Session) -> None:
    if session.pruned:
        message = f"The checkpoints of the session {session.id} were pruned."
        if session.branch:
            message += f" Its result is on the branch {session.branch}, which git can merge."
        raise BoundlineError(message, code="checkpoints_pruned", next_command="boundline session list")


def recover(runtime: Runtime) -> None:
    """Recover for a command that changes files outside a run, and so cannot wait for an answer."""
    try:
        recovery.after_crash(runtime)
    except Suspend as suspension:
        if runtime.session.state != "completed":
            runtime.writer.change_state("blocked", error=suspension.error)
        raise suspension.error from None


def recover_current(layout: Layout, *, whole: bool = False) -> Session:
    """Recover before another session touches the files. Damage is an error only if it must be `whole`.

    A session that is running is left alone, and an empty one is returned for it.
    """
    with _current_if_idle(layout) as folder:
        if not folder:
            return Session()
        journal = open_journal(layout, folder)
        runtime = open_past_session(layout, journal)
        if journal.damage:
            if whole:
                raise journal.damage
        else:
            with writing(runtime, ()):
                recover(runtime)
        return runtime.session


def recover_landing(layout: Layout) -> None:
    """Take back the landing that a dead command left halfway, whichever idle session it was of."""
    if not layout.landing.exists():
        return
    with turn(layout), contextlib.suppress(FileNotFoundError):  # it may have finished just now
        folder = layout.traces / layout.landing.read_text()
        if session_is_held(layout.for_session(folder.name)):
            return
        if folder.parent == layout.traces and not (journal := open_journal(layout, folder)).damage:
            with holding(layout, folder), writing(open_past_session(layout, journal), ()) as runtime:
                if runtime.session.landing:
                    recover(runtime)
        layout.landing.unlink()


@contextlib.contextmanager
def keeping_handoff_open(layout: Layout) -> Iterator[None]:
    """Reopen the host's turn afterwards. Recovery ends it, but a preview or a refusal must not."""
    status = saved_status(layout)
    try:
        yield
    finally:
        if status and status.task:
            with _current_if_idle(layout) as folder:
                if folder:
                    runtime = open_past_session(layout, open_journal(layout, folder).whole())
                    with writing(runtime, ()):
                        reopen_handoff(runtime)


@contextlib.contextmanager
def _current_if_idle(layout: Layout) -> Iterator[Path | None]:
    """Hold the current session and yield its folder, unless there is none or another command has it."""
    with turn(layout):
        folder = layout.current_session()
        if folder is None or session_is_held(layout.for_session(folder.name)):
            yield None
        else:
            with holding(layout, folder):
                yield folder
