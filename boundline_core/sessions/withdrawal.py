"""Moving the content of ignored files out of the workspace, where it has got in before that was known.

A model's reply is recorded before the file that it creates, a file may be ignored only after it was saved,
and 0.1.0 kept everything inside. Each step here can be repeated, and the note that all is done comes last.
While another session is running, a session sees only to its own journal, and the rest is put off.
"""

import contextlib
import html
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from boundline_core.checkout.listing import listing_of
from boundline_core.errors import BoundlineError, Suspend, pausing_when_full
from boundline_core.journal.events.base import Event
from boundline_core.journal.events.effects import ReadFinished
from boundline_core.journal.events.sessions import GoalRevised, SessionStarted
from boundline_core.journal.events.work import ApprovalRequested
from boundline_core.journal.projections import write_projections
from boundline_core.journal.quotes import Quotes
from boundline_core.journal.replay import replay
from boundline_core.journal.session import Session
from boundline_core.journal.store import FileJournal
from boundline_core.layout import Layout
from boundline_core.records.tree import is_folder, outside
from boundline_core.runtime.reset import note_worker_writes
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.spelt_out import withhold_spelt_out
from boundline_core.storage import digest, to_json, write_atomically
from boundline_core.system.lock import is_alone, turn
from boundline_core.system.private_store import PrivateStore

VERSION = 1


def prepare(layout: Layout, open_session: Callable[[Path], Runtime]) -> None:
    """Before a command writes: take the store along after a move, and look through what never has been."""
    with _or_later(), turn(layout):
        if (store := PrivateStore(layout.home)).find():
            store.claim()
        if not layout.withdrawn.exists() and is_alone(layout) and (last := layout.last_session()):
            with contextlib.closing(open_session(last)) as runtime:
                _withdraw(runtime)


def finish(runtime: Runtime) -> None:
    """After a command has written, however it ended, look through what it has left."""
    with _or_later():
        _withdraw(runtime)


@contextlib.contextmanager
def _or_later() -> Iterator[None]:
    """Leave it to the next command if the disk is full or git fails, as `prune` and `undo` must work."""
    with contextlib.suppress(Suspend, BoundlineError), pausing_when_full():
        yield


def _withdraw(runtime: Runtime) -> None:
    layout, journal = runtime.layout, runtime.journal
    if not (
        isinstance(journal, FileJournal) and (journal.events or journal.damage) and journal.folder.is_dir()
    ):
        return
    if runtime.checkout.in_copy and runtime.checkout.has_copy:
        note_worker_writes(runtime)
    with turn(layout):
        if is_alone(layout):
            _withdraw_alone(runtime, journal)
            return
    _withdraw_beside_others(runtime, journal)


def _withdraw_beside_others(runtime: Runtime, journal: FileJournal) -> None:
    layout, session = runtime.layout, runtime.session
    listed = _ignored_now(runtime)
    ignored = listed | session.left_out.difference(session.by_products)
    _from_session(runtime, journal, session, ignored)
    if journal.quotes or ignored - (_already_withdrawn(layout) or set()):
        layout.withdrawn.unlink(missing_ok=True)  # so the next command that is alone looks through everything


def _withdraw_alone(runtime: Runtime, journal: FileJournal) -> None:
    """Look through this session and, if a file that was saved has become ignored, through them all."""
    layout, snapshots = runtime.layout, runtime.checkout.snapshots
    known, sessions = _already_withdrawn(layout), [runtime.session]
    if known is None:
        sessions = [replay(folder.name, FileJournal(folder).events) for folder in layout.sessions()]
    ignored = _ignored_now(runtime)
    for session in sessions:  # what was ignored then may have been deleted since
        ignored |= session.left_out.difference(session.by_products)

    if ignored != known:
        saved = snapshots.store.withdraw(ignored) if hasattr(snapshots.store, "withdraw") else ()
        if known is None or _among(saved, ignored - known):
            _from_everything(runtime, journal, ignored)
    _from_session(runtime, journal, runtime.session, ignored)
    if journal.quotes:
        _from_notes(layout, journal.quotes)
        if not journal.damage:
            write_projections(layout, runtime.session, journal.quotes)
    if ignored != known:
        write_atomically(layout.withdrawn, to_json({"version": VERSION, "ignored": sorted(ignored)}))


def _ignored_now(runtime: Runtime) -> set[str]:
    """Return what git ignores in the user's folder, and in the checkout if the work is there."""
    roots = [runtime.layout.home]
    if runtime.checkout.in_copy and runtime.checkout.has_copy:
        roots.append(runtime.checkout.root)
    return {path for root in roots for path in listing_of(root, ()).ignored()}


def _already_withdrawn(layout: Layout) -> set[str] | None:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return set(json.loads(layout.withdrawn.read_bytes())["ignored"])
    return None


def _among(paths: Collection[str], places: Collection[str]) -> set[str]:
    return set(paths).difference(outside(paths, places))


def _from_everything(runtime: Runtime, own: FileJournal, ignored: Collection[str]) -> None:
    layout, quotes = runtime.layout, Quotes()
    for folder in layout.sessions():
        journal = own if folder == own.folder else FileJournal(folder)
        _from_session(runtime, journal, replay(folder.name, journal.events), ignored)
        if journal.damage and journal.quotes:
            _blank(layout, journal.unread_files(), journal.quotes)
        for content in journal.annex.sources():
            quotes.add(content)
    if not quotes:
        return
    _from_notes(layout, quotes)
    _blank(layout, [*layout.traces.glob("checks/*.json"), *layout.damaged.glob("*.json")], quotes)
    for file in (*layout.folder.glob("reports/*.html"), *layout.folder.glob("exports/*.zip")):
        if any(map(quotes.are_in, _lines_of(file))):
            _keep_original(layout, file)
            file.unlink()


def _from_session(runtime: Runtime, journal: FileJournal, session: Session, ignored: Collection[str]) -> None:
    events = [each for each in journal.events if each.seq not in journal.incomplete]
    texts = list(_recorded_texts(runtime.layout.home, events))
    private = _among([path for path, _ in texts], ignored)
    for path, text in texts:
        if path in private:
            journal.add_source(text.encode(errors="replace"))
    for content in _edited_versions(runtime, session, ignored):
        journal.add_source(content)
    written = [path for path in ignored if path in session.ledger.by_path or path not in session.left_out]
    withhold_spelt_out(journal, runtime.checkout.root, written)
    journal.withhold_all()


def _recorded_texts(root: Path, events: Iterable[Event]) -> Iterator[tuple[str, str]]:
    """Yield the path and text of each file that was read, given as a brief, or shown in a question."""
    for event in events:
        match event:
            case ReadFinished():
                yield event.path, event.result
            case SessionStarted() | GoalRevised():
                for brief in event.briefs:
                    for start in (Path.cwd(), root):  # its path is as it was typed
                        yield os.path.relpath((start / brief.origin).resolve(), root), brief.text
            case ApprovalRequested():
                for finding in event.findings:
                    if finding.path:
                        yield finding.path, finding.detail.partition("\n@@")[2]


def _edited_versions(runtime: Runtime, session: Session, ignored: Collection[str]) -> Iterator[bytes]:
    """Yield each version of an ignored file that is part of the session's change."""
    for path in _among(session.ledger.by_path, ignored):
        for recorded in session.ledger.by_path[path]:
            for entry in (recorded.edit.before, recorded.edit.after):
                if entry and not (recorded.incidental or is_folder(path)):
                    with contextlib.suppress(BoundlineError):  # it was pruned, or never saved
                        yield runtime.checkout.snapshots.get(entry.digest)


def _from_notes(layout: Layout, quotes: Quotes) -> None:
    """Blank what plugins have written from the journal: the learnings, and what adapters were handed."""
    _blank(layout, [layout.learnings, *layout.folder.glob("handoffs/adapter/**/*")], quotes)


def _blank(layout: Layout, files: Iterable[Path], quotes: Quotes) -> None:
    """Withhold the lines of these files that quote."""
    for file in files:
        if not file.is_file() or file.is_symlink():
            continue
        text = file.read_text("utf-8", "replace")
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        if (blanked := quotes.withhold(value)) != value:
            _keep_original(layout, file)
            content = blanked.encode() if value is text else to_json(blanked)
            write_atomically(file, content, mode=file.stat().st_mode & 0o777)


def _keep_original(layout: Layout, file: Path) -> None:
    folder, content = PrivateStore(layout.home).claim() / "originals", file.read_bytes()
    folder.mkdir(exist_ok=True)
    write_atomically(folder / f"{digest(content)[:8]}-{file.name}", content)


def _lines_of(file: Path) -> list[str]:
    """Return the lines of a report, or of the files in an export."""
    import zipfile

    if not zipfile.is_zipfile(file):
        return html.unescape(file.read_text("utf-8", "replace")).split("\n")
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return b"\n".join(map(archive.read, archive.namelist())).decode(errors="replace").split("\n")
    return []
