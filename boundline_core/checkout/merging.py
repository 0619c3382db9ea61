"""Merging two people's changes to one file."""

from boundline_core.checkout.snapshots import Snapshots
from boundline_core.records.merge import merge
from boundline_core.records.tree import Entry, same_content


class Conflict(Exception):
    """The changes cannot both be kept."""


def merge_entries(
    snapshots: Snapshots,
    base: Entry | None,
    ours: Entry | None,
    theirs: Entry | None,
    *,
    keep_both: bool = False,
) -> Entry | None:
    """Return `base` with both changes. The content of all three is stored, and so is that of the result."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if not (ours and theirs):
        raise Conflict
    mode = ours.mode if base and theirs.mode == base.mode else theirs.mode
    if same_content(ours, theirs):
        return Entry(ours.digest, mode)
    if not base or any(each.is_link or not each.is_protected for each in (base, ours, theirs)):
        raise Conflict
    merged = merge(*(snapshots.get(each.digest) for each in (base, ours, theirs)), keep_both=keep_both)
    if merged is None:
        raise Conflict
    return Entry(snapshots.put(merged), mode)
