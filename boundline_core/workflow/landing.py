"""Landing: writing a private checkout's edits in the user's folder, whole or not at all."""

from collections.abc import Mapping, Sequence

from boundline_core.checkout import writes
from boundline_core.checkout.changes import users_edits
from boundline_core.checkout.repository import read_head
from boundline_core.errors import Exit, Suspend, pausing_when_full, some, suspend
from boundline_core.journal.events.checkouts import LandingAbandoned, LandingFinished, LandingStarted
from boundline_core.journal.events.files import FilesChanged
from boundline_core.journal.events.sessions import StageStarted
from boundline_core.journal.lookup import status_of
from boundline_core.layout import background_mark
from boundline_core.records.findings import Finding
from boundline_core.records.head import Head
from boundline_core.records.tree import Edit, files_in, is_folder, outside, parents
from boundline_core.runtime import recovery
from boundline_core.runtime.decisions import listed
from boundline_core.runtime.ignored_files import claim_ignored_documents
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.sync import moved, sync
from boundline_core.runtime.trials import LOCK_SECONDS
from boundline_core.storage import write_atomically
from boundline_core.system.lock import folder_lock
from boundline_core.workflow.baseline import take_baseline

MOST_MERGES = 3  # in one command


class Landing:
    """Takes verified work to the user's folder, through as many merges as their edits call for."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._merges = 0

    def attempt(self) -> list[Finding] | None:
        """Land the tree that the gate has accepted, and return the blockers for which it was taken back.

        None means that the user's edits have been merged in, and that the result has yet to be judged.
        """
        runtime, session = self._runtime, self._runtime.session
        assert session.verdict
        head = _require_meant_place(runtime)
        with folder_lock(runtime.layout, wait=LOCK_SECONDS):
            edits = _landable(runtime, session.ledger.unlanded())
            changed = list(users_edits(runtime.checkout, runtime.checkout.tree(session.verdict.tree), edits))
            if session.synced and session.synced.beside != runtime.checkout.copy.state_beside():
                changed.append("those beside the workspace")
            if not changed and _write(runtime, edits, whole=True):
                return _confirm(runtime)

        self._merges += 1
        if self._merges > MOST_MERGES:
            cause = f"Your files keep changing: {some(changed or files_in(edits))}."
            raise _waiting(
                runtime,
                "files_changing",
                f"{cause} If a program writes them, stop it or have git ignore them.",
            )
        _merge(runtime, head)
        take_baseline(runtime)
        return None


def land_unverified(runtime: Runtime) -> None:
    """Write the session's edits as they are, merged with the user's."""
    head = _require_meant_place(runtime)
    with folder_lock(runtime.layout, wait=LOCK_SECONDS):
        _merge(runtime, head)
        edits = _landable(runtime, runtime.session.ledger.unlanded())
        if not _write(runtime, edits, whole=True):
            raise _waiting(runtime, "files_changing", f"Your files keep changing: {some(files_in(edits))}.")
        _finish(runtime, f"Landed unverified: {some(files_in(edits)) or 'nothing'}.")


def land_planning_documents(runtime: Runtime) -> None:
    """Write the planning documents for the operator to read and edit, merged with any edits of theirs."""
    session = runtime.session

    def documents() -> dict[str, Edit]:
        unlanded = session.ledger.unlanded()
        paths = (session.planning_documents & unlanded.keys()) - _tracking_unlanded_work(runtime)
        paths |= {folder for path in paths for folder in parents(path)} & unlanded.keys()
        return {path: unlanded[path] for path in sorted(paths)}

    claim_ignored_documents(runtime)
    if not (session.in_checkout and documents()) or runtime.settings.branch:
        return
    with folder_lock(runtime.layout, wait=LOCK_SECONDS):
        for _ in range(MOST_MERGES):
            if _write(runtime, edits := documents(), whole=False):
                _finish(runtime, f"Landed the planning documents: {some(files_in(edits))}.")
                return
            _merge(runtime, None)
    raise _waiting(runtime, "files_changing", f"Your files keep changing: {some(files_in(documents()))}.")


def _command(runtime: Runtime, command: str) -> str:
    """Return a command as it is typed for this session."""
    return status_of(runtime.layout, runtime.session).command(f"boundline {command}")


def _tracking_unlanded_work(runtime: Runtime) -> set[str]:
    """Return the planning documents that have changed with the work, such as by a tick. They land with it."""
    session, is_working, paths = runtime.session, False, set[str]()
    for event in runtime.journal.events:
        if isinstance(event, StageStarted):
            is_working = event.stage == "run"
        elif isinstance(event, FilesChanged) and is_working:
            paths.update(event.edits)
    return paths if files_in(session.ledger.unlanded()).keys() - session.planning_documents else set()


def refuse_merge(runtime: Runtime, findings: Sequence[Finding]) -> Suspend:
    way_on = f"`{_command(runtime, 'run')}`"
    if runtime.settings.branch:
        return _waiting(
            runtime,
            "merge_failed",
            f"The work passed, but not on the commit that the branch starts from: {listed(findings)} "
            f"Land it in your folder, or have the worker go on with {way_on}.",
        )
    return _waiting(
        runtime,
        "merge_failed",
        f"The work passed, but not once it was merged with your edits: {listed(findings)} "
        f"Fix your files and land again, or have the worker go on with {way_on}.",
    )


def _require_meant_place(runtime: Runtime) -> Head:
    """Return the user's HEAD, if the work may land there."""
    synced, head = runtime.session.synced, read_head(runtime.layout.home)
    assert synced
    parts = runtime.session.combination.parts if runtime.session.combination else ()
    heads = [part.head for part in parts] or [synced.head]
    meant = next((each for each in heads if moved(each, head)), None)
    if not meant:
        return head
    if head.operation:
        raise _waiting(
            runtime, "operation_unfinished", f"{head.operation} is under way in your folder. Finish it first."
        )
    began, now = (each.branch or "a detached HEAD" for each in (meant, head))
    question = (
        f"Nothing has landed, as the work began on {began} and you are now on {now}. "
        f"Go back and use `{_command(runtime, 'land')}`, or approve to land it here."
    )
    if runtime.approvals.ask(["land on", head.branch], question):
        raise _waiting(runtime, "branch_changed", f"The work is for {began}, and you are on {now}.")
    return head


def _landable(runtime: Runtime, unlanded: Mapping[str, Edit]) -> dict[str, Edit]:
    """Return the edits to make. Landing replaces only what it has saved, and writes only what it can undo."""
    if large := [path for path, edit in unlanded.items() if not edit.is_protected]:
        limit = runtime.settings.max_file_mb
        message = f"No checkpoint holds {some(large)}, as `max_file_mb` is {limit:,}."
        raise _waiting(
            runtime,
            "too_large_to_land",
            f"{message} Raise the limit and land again, or take the work back with `undo`.",
        )
    disk = runtime.checkout.disk  # an ignored folder that the worker made or removed has been reset since
    folders = [path for path, edit in unlanded.items() if is_folder(path) and disk.entry(path) == edit.after]
    if folders:  # one that an installer or a check has made is still there
        folders = outside(folders, set(disk.listing.ignored()))
    return files_in(unlanded) | {path: unlanded[path] for path in folders}


def _merge(runtime: Runtime, onto: Head | None) -> None:
    if conflicts := sync(runtime, onto=onto):
        branch, revise = _command(runtime, "land --branch NAME"), _command(runtime, 'revise "Resolve it"')
        ways = f"merge it with git after `{branch}`, or have the worker do so with `{revise}`"
        raise _waiting(
            runtime,
            "merge_conflict",
            f"Your edits conflict with the work in {some(conflicts)}. "
            f"Take yours back and land again, {ways}.",
        )


class _Changed(Exception):
    """A file is no longer the one that an edit was meant for."""


def _write(runtime: Runtime, wanted: Mapping[str, Edit], *, whole: bool) -> bool:
    """Begin a landing and make its edits. Return False, with nothing written, if the user has changed one."""
    checkout, home = runtime.checkout, runtime.checkout.home
    edits = {
        path: edit for path, edit in wanted.items() if not is_folder(path) or home.entry(path) == edit.before
    }
    edits |= writes.missing_folders(home, edits)

    def require_unchanged() -> None:
        if any(home.entry(path) != edit.before for path, edit in files_in(edits).items()):
            raise _Changed

    _note_landing(runtime)
    runtime.record(
        LandingStarted(summary=f"Landing {some(files_in(edits)) or 'nothing'}.", edits=edits, whole=whole)
    )
    try:
        writes.drop_caches(home, edits, runtime.session.caches)
        with pausing_when_full():
            writes.apply(home, edits, checkout.snapshots.get, ready=require_unchanged)
    except _Changed:
        runtime.record(LandingAbandoned(summary="Your files changed just then, so nothing was written."))
        return False
    except OSError as error:
        recovery.abandon_landing(runtime, "The landing failed")
        raise _waiting(runtime, "landing_failed", f"Your folder could not be written: {error}.") from error
    return True


def _note_landing(runtime: Runtime) -> None:
    """Let other sessions know of it, as they look only at the current one for what has touched the files."""
    layout, name = runtime.layout, str(runtime.session.id)
    with pausing_when_full():
        write_atomically(layout.landing, name.encode())
        if runtime.session.is_background:
            write_atomically(background_mark(layout.traces / name), b"landed\n")


def _confirm(runtime: Runtime) -> list[Finding]:
    landing = runtime.session.landing
    assert landing
    if blockers := runtime.guardians.confirm():
        recovery.abandon_landing(runtime, "The work does not hold in your own folder")
    else:
        _finish(runtime, f"Landed {some(files_in(landing.edits)) or 'nothing'}.")
    return blockers


def _finish(runtime: Runtime, summary: str) -> None:
    runtime.record(LandingFinished(summary=summary))
    runtime.layout.landing.unlink(missing_ok=True)
    if not runtime.session.in_checkout:
        runtime.checkout.copy.hand_to(None)
        runtime.checkout.leave_copy()


def _waiting(runtime: Runtime, code: str, cause: str) -> Suspend:
    return suspend(Exit.WAITING, code, f"Nothing has landed. {cause}", _command(runtime, "land"))
