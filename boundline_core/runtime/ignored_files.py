"""The ignored files that belong to the change all the same, unlike a worker's other ones."""

from __future__ import annotations

import datetime
import posixpath
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.checkout.changes import file_changes
from boundline_core.checkout.hidden import shown_under
from boundline_core.checkout.surroundings import withhold_if_ignored
from boundline_core.errors import some
from boundline_core.journal.events.files import EditsFound
from boundline_core.records.tree import Edit, outside

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def claim_hidden_files(runtime: Runtime) -> None:
    """Make the new files that only the session's own ignore rules hide a part of its change."""
    checkout, touched = runtime.checkout, runtime.session.touched
    rules = {path: edit for path, edit in touched.items() if posixpath.basename(path) == ".gitignore"}
    if not rules:
        return
    originals = {file.path: file.old for file in file_changes(checkout, rules)}
    shown = checkout.scan()
    ignored = outside(checkout.disk.listing.ignored(), runtime.session.left_out)
    hidden = set(shown_under(originals, checkout.root, ignored, checkout.litter)) - shown.files.keys()
    found = checkout.scan_with([*shown.files, *hidden]).files if hidden else {}
    if edits := {path: Edit(None, found[path]) for path in sorted(hidden & found.keys() - touched.keys())}:
        runtime.record(
            EditsFound(
                summary=f"New files that the change has git ignore: {len(edits):,}.",
                edits=edits,
                uncertain=dict.fromkeys(edits, "it is new, and git now ignores it"),
                tree=checkout.snapshots.save(shown.after(edits)).id,
            )
        )


def claim_ignored_documents(runtime: Runtime) -> None:
    """Make the ignored planning documents that were written in the checkout a part of the change."""
    session, checkout = runtime.session, runtime.checkout
    if not (session.synced and session.planning_documents and checkout.in_copy and checkout.has_copy):
        return
    synced_at = datetime.datetime.fromisoformat(session.synced.time).timestamp()
    shown, unlanded, edits = checkout.scan(), session.ledger.unlanded(), {}
    for path in sorted(session.planning_documents - shown.files.keys()):
        written, users = checkout.disk.entry(path), checkout.home.entry(path)
        if path in unlanded and not unlanded[path].after:  # the session has deleted the user's version
            users = None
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
