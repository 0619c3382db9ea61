"""Making a base tree out of the files on disk and the originals of those that have changed."""

import stat
from collections.abc import Collection, Mapping

from boundline_core.checkout.checkout import Checkout
from boundline_core.errors import BoundlineError
from boundline_core.records.changes import Original
from boundline_core.records.tree import UNPROTECTED, Edit, Entry, Tree
from boundline_core.storage import MB

MOST_BYTES = 1000 * MB  # of the changed files, which are held in memory


def store_base(
    checkout: Checkout, originals: Mapping[str, Original | None], left_out: Collection[str]
) -> Tree:
    """Store the tree as it was with these originals, and both sides of each file that differs."""
    tree, edits = checkout.snapshot(), {}
    for path, original in originals.items():
        now = tree.files.get(path)
        if now or path in left_out or not checkout.disk.entry(path):  # else it is never in a tree
            edits[path] = Edit(now, _entry_of(checkout, original, now) if original else None)

    changed = {path: edit.before for path, edit in edits.items() if edit.before and edit.before.is_protected}
    if sum((checkout.root / path).lstat().st_size for path in changed) > MOST_BYTES:
        raise BoundlineError(
            f"The change holds more than {MOST_BYTES // MB:,} MB. Have git ignore what is bulky.",
            code="change_too_large",
            next_command="git status",
        )
    for entry in changed.values():  # before a check can rewrite them
        checkout.snapshots.get(entry.digest)
    return checkout.snapshots.save(tree.after(edits))


def _entry_of(checkout: Checkout, original: Original, now: Entry | None) -> Entry:
    """Of the permissions, only the executable bit is part of a change."""
    content, mode = original
    if now and stat.S_IFMT(mode) == stat.S_IFMT(now.mode) and not (mode ^ now.mode) & stat.S_IXUSR:
        mode = now.mode
    if content is None or len(content) > checkout.largest_file:
        return Entry(f"{UNPROTECTED}original", mode)
    return Entry(checkout.snapshots.put(content), mode)
