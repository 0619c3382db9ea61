"""A session as one archive, so that it can go on in another clone of its repository and come back."""

import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from boundline_core.errors import BoundlineError
from boundline_core.journal.lookup import open_journal
from boundline_core.journal.nested import nested_events
from boundline_core.journal.replay import replay
from boundline_core.journal.session import Session
from boundline_core.journal.store import FileJournal
from boundline_core.layout import RULE_FILES, Layout, background_mark, event_file
from boundline_core.records.bundles import is_bundle
from boundline_core.records.tree import outside
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.open import open_past_session, writing
from boundline_core.sessions.secret_settings import refuse_secret_rules
from boundline_core.sessions.state import holding
from boundline_core.storage import write_atomically

_EVENT = re.compile(r"traces/(\d+-[a-z0-9-]+)/(\d+\.json|content/[0-9a-f]{64}\.json)")
_RULE = re.compile(r"\.boundline/(config\.toml|workflows\.toml|(guardians|guidance)(/[^/.][^/]*)+)")
_STORED = "checkpoints/"


def pack(runtime: Runtime, *, with_rules: bool) -> bytes:
    """Return a session's journal and checkpoints. No content of an ignored file is among them."""
    layout, folder = runtime.layout, runtime.layout.traces / str(runtime.session.id)
    if not hasattr(store := runtime.checkout.snapshots.store, "export"):
        message = "The plugin that keeps checkpoints here cannot send them to another clone."
        raise BoundlineError(message, code="transfer_refused", next_command="boundline plugins")
    sessions = [
        runtime.session,
        *(replay(None, each) for each in nested_events(runtime.journal.events).values()),
    ]
    trees = {tree for session in sessions for tree in session.ledger.trees}
    digests = {digest for session in sessions for digest in session.ledger.digests}
    unignored = {digest for session in sessions for digest in _unignored_versions(session)}
    needless = set[str]()
    if runtime.session.repository:  # only its clones work on it, and each has these files anyway
        needless = {entry.digest for entry in runtime.checkout.base.files.values()} - digests

    with zipfile.ZipFile(
        buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for file in folder.rglob("*.json"):
            archive.write(file, file.relative_to(layout.folder))
        for name, content in store.export(trees, digests, unignored):
            if name not in needless:
                archive.writestr(_STORED + name, content)
        if with_rules:
            refuse_secret_rules(runtime)
            for path in (*RULE_FILES, *layout.guardian_files(), *layout.guidance_files()):
                if (layout.home / path).is_file():
                    archive.write(layout.home / path, path)
    return buffer.getvalue()


def unpack(layout: Layout, packed: bytes) -> Session:
    """Take in a session, or what has been added to it elsewhere. Rules are taken only with a new one."""
    with (
        zipfile.ZipFile(io.BytesIO(packed)) as archive,
        tempfile.TemporaryDirectory(prefix="boundline-") as scratch,
    ):
        events = list(filter(None, map(_EVENT.fullmatch, archive.namelist())))
        folder, theirs = layout.traces / events[0][1], Path(scratch, "traces", events[0][1])
        archive.extractall(scratch, [event[0] for event in events])
        with holding(layout, folder):
            ours = open_journal(layout, folder).whole()
            if not FileJournal(theirs).whole().extends(ours):
                message = f"The session {folder.name} has changed here while it was worked on elsewhere."
                raise BoundlineError(message, code="transfer_refused", next_command="boundline queue run")
            if not ours.events:
                _begin(layout, folder, archive)
            store = open_past_session(layout, ours).checkout.snapshots.store
            names = [name for name in archive.namelist() if name.startswith(_STORED)]
            store.adopt((name.removeprefix(_STORED), archive.read(name)) for name in names)  # type: ignore[attr-defined]
            _append(theirs, folder, len(ours.events))
            with writing(open_past_session(layout, FileJournal(folder).whole()), ()) as runtime:
                return runtime.session


def _begin(layout: Layout, folder: Path, archive: zipfile.ZipFile) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    write_atomically(background_mark(folder), b"")
    for path in filter(_RULE.fullmatch, archive.namelist()):
        (layout.home / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(layout.home / path, archive.read(path))


def _append(source: Path, target: Path, known: int) -> None:
    """Copy the later events in their order, so that the journal is whole wherever this is cut short."""
    (target / "content").mkdir(exist_ok=True)
    later = [file for file in sorted(source.glob("*.json")) if file > event_file(source, known)]
    for file in (*source.glob("content/*"), *later):
        write_atomically(target / file.relative_to(source), file.read_bytes())


def _unignored_versions(session: Session) -> Iterator[str]:
    for path in outside(session.ledger.by_path, session.left_out):
        for recorded in session.ledger.by_path[path]:
            if not recorded.incidental or is_bundle(path):
                yield from (side.digest for side in (recorded.edit.before, recorded.edit.after) if side)
