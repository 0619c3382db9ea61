"""Planning documents that git ignores. Unlike a worker's other ignored files, they are to land."""

from __future__ import annotations

import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.checkout.surroundings import withhold_if_ignored
from boundline_core.errors import some
from boundline_core.journal.events.files import EditsFound
from boundline_core.records.tree import Edit

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def claim_ignored_documents(runtime: Runtime) -> None:
    """Make those that were written in the private checkout a part of the session's change."""
    session, checkout = runtime.session, runtime.checkout
    if not (session.synced and session.planning_documents and checkout.in_copy and checkout.has_copy):
        return
    synced_at = datetime.datetime.fromisoformat(session.synced.time).timestamp()
    shown, edits = checkout.scan(), {}
    for path in sorted(session.planning_documents - shown.files.keys()):
        written, users = checkout.disk.entry(path), checkout.home.entry(path)
        if not written or written == users or not _changed_since(checkout.root / path, synced_at):
            continue
        if users and _changed_since(runtime.layout.home / path, synced_at):
            users = None  # the work did not start from this version, so landing finds a conflict
        for disk, entry in ((checkout.home, users), (checkout.disk, written)):
            if entry and entry.is_protected:
                checkout.snapshots.put(content := disk.content(path))
                withhold_if_ignored(checkout, runtime.writer, path, content)
        edits[path] = Edit(users, written)
    if edits:
        tree = checkout.snapshots.save(shown.after(edits))
        summary = f"Planning documents that git ignores: {some(edits)}."
        runtime.record(EditsFound(summary=summary, edits=edits, tree=tree.id))


def _changed_since(file: Path, time: float) -> bool:
    return file.lstat().st_ctime > time
