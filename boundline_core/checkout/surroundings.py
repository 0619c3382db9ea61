"""What lies around the tree, and is still worth bringing back: folders, and files such as `.env`."""

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Mapping

from boundline_core.checkout.checkout import Checkout
from boundline_core.errors import pausing_when_full
from boundline_core.journal.writer import JournalWriter
from boundline_core.records.bundles import is_bundle
from boundline_core.records.tree import Edit, Tree, is_folder, outside

MOST_IGNORED_FILES = 1000
MOST_IGNORED_BYTES = 1_000_000  # for each


def loose_ignored_files(
    checkout: Checkout, tree: Tree, wanted: Callable[[str], bool] | None = None
) -> list[str]:
    """Return the small ignored files that are not inside an ignored folder, smallest first."""
    sizes = {}
    for path in sorted(checkout.session.left_out.difference(tree.files)):
        with contextlib.suppress(OSError):
            if not is_folder(path) and (wanted is None or wanted(path)):
                file = checkout.root / path
                if not (checkout.in_copy and file.is_symlink()):  # the copy's links are of its own making
                    sizes[path] = file.lstat().st_size
    small = [path for path, size in sizes.items() if size <= MOST_IGNORED_BYTES]
    return sorted(small, key=sizes.__getitem__)[:MOST_IGNORED_FILES]


def snapshot_around(checkout: Checkout, ignored: Iterable[str]) -> Tree:
    """Store the folders of the latest scan, and these files, as a tree."""
    disk = checkout.disk
    entries = {path: entry for path in ignored if (entry := disk.entry(path))}
    return checkout.snapshots.save(Tree({**disk.folders.files, **entries}) if entries else disk.folders)


def edits_around(checkout: Checkout, before: Tree) -> dict[str, Edit]:
    """Return what has become of the folders and files since a `snapshot_around`."""
    return before.edits_to(snapshot_around(checkout, [path for path in before.files if not is_folder(path)]))


def lasting(checkout: Checkout, around: Mapping[str, Edit]) -> dict[str, Edit]:
    """Return those of these edits that last. In a copy, what a command does to ignored files is reset."""
    if not checkout.in_copy:
        return dict(around)
    return {path: edit for path, edit in around.items() if is_folder(path) or is_bundle(path)}


def possibly_moved_in(
    checkout: Checkout, edits: Mapping[str, Edit], since_ns: int, *saved: Tree
) -> dict[str, str]:
    """Return the new files that are older than their command, if it also disturbed what is left out.

    Each comes with the reason not to delete it in an undo.
    """

    def written_ns(path: str) -> float:
        file = checkout.root / path
        return file.lstat().st_mtime_ns if os.path.lexists(file) else math.inf

    if checkout.in_copy:  # the user still has what was moved
        return {}
    old = {}
    for path, edit in edits.items():
        if edit.after and not edit.before and written_ns(path) < since_ns:
            old[path] = edit.after.digest
    if not (old and any(written_ns(path) >= since_ns for path in checkout.session.left_out)):
        return {}
    known = {entry.digest for tree in saved for entry in tree.files.values()}
    reason = "it may have been moved out of an ignored place, and be the only copy"
    return {path: reason for path, name in old.items() if name not in known}


def withhold_if_ignored(checkout: Checkout, writer: JournalWriter, path: str, content: bytes) -> None:
    """Keep quotes of `content` out of the workspace, if it is read from an ignored file or meant for one.

    Git has yet to be asked about a file that the session makes. `sessions.withdrawal` catches up with those.
    """
    session = checkout.session
    if path in checkout.disk.listed:
        return
    was_there = path not in session.ledger.by_path and os.path.lexists(checkout.root / path)
    if was_there or not outside([path], session.left_out):
        with writer.lock, pausing_when_full():
            writer.journal.add_source(content)
