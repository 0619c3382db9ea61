"""Putting a session's unlanded edits on top of the user's files as they are now."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from boundline_core.checkout.changes import file_changes
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.disk import stand_in
from boundline_core.checkout.merging import Conflict, merge_entries
from boundline_core.checkout.snapshots import Snapshots
from boundline_core.records.findings import Finding
from boundline_core.records.tree import Edit, Entry, Tree, files_in, parents


def rebase(
    checkout: Checkout, found: Tree, unlanded: Mapping[str, Edit]
) -> tuple[dict[str, list[Edit]], list[str]]:
    """Return the session's edits to each file that the user has changed too, and the files that conflict."""
    rebased, conflicts = {}, []
    for path, edit in files_in(unlanded).items():
        theirs, edits = found.files.get(path), checkout.session.ledger.unlanded_edits(path)
        if edit.after and _is_blocked(checkout, path, found, unlanded):
            conflicts.append(path)
        elif edit.after and not edit.after.is_protected:  # the copy kept it, or has lost it
            if theirs != edit.after:
                rebased[path] = [*edits[:-1], Edit(edits[-1].before, theirs)]
        elif theirs != edit.before:
            if _was_too_large(checkout, path, edit.before):
                edits[0] = Edit(theirs, edits[0].after)
            try:
                rebased[path] = _rebase_file(checkout.snapshots, edits, theirs)
            except Conflict:
                conflicts.append(path)
    return rebased, conflicts


def give_way(
    checkout: Checkout, found: Tree, conflicts: Iterable[str]
) -> tuple[dict[str, list[Edit]], list[Finding]]:
    """Drop the session's edits to these files. Return what is left of each, and what to tell the worker."""
    ledger, rebased, findings = checkout.session.ledger, {}, []
    unlanded = ledger.unlanded()
    for file in file_changes(checkout, {path: unlanded[path] for path in conflicts}):
        theirs = found.files.get(file.path)
        rebased[file.path] = [Edit(theirs, theirs) for _ in ledger.unlanded_edits(file.path)]
        findings.append(
            Finding(
                guardian="gate",
                rule="merge-conflict",
                path=file.path,
                message="The edit below conflicts with a later change to this file, so it is undone.",
                fix="Make it again on the file as it is now, and keep what the other change does.",
                detail="" if checkout.ignored_among([file.path]) else file.diff(),
            )
        )
    return rebased, findings


def clear_the_way(checkout: Checkout, found: Tree, unlanded: Mapping[str, Edit]) -> None:
    """Delete the copy's ignored files from each folder that the work replaces with a file."""
    root = checkout.root
    for path, edit in files_in(unlanded).items():
        place = root / path
        if not (edit.after and place.is_dir() and place.resolve() == root.resolve() / path):
            continue
        for file in list(place.rglob("*")):
            if (file.is_symlink() or not file.is_dir()) and str(file.relative_to(root)) not in found.files:
                file.unlink()


def new_base(checkout: Checkout, found: Tree, unlanded: Mapping[str, Edit]) -> Tree:
    """Return the user's tree without the work that is in it: what has landed, and their touch-ups to that."""
    session, old = checkout.session, checkout.base
    if session.is_touched_up:
        return old
    work = set(session.ledger.net(only_landed=True))
    work.update(checkout.ignored_among((found.files.keys() - old.files) & session.ledger.by_path.keys()))
    work.update(path for path, edit in unlanded.items() if edit.after and not edit.after.is_protected)
    if session.touch_up_start and session.touch_up_end:
        work.update(checkout.tree(session.touch_up_start).edits_to(checkout.tree(session.touch_up_end)))
    return found.after({path: Edit(None, old.files.get(path)) for path in work})


def _rebase_file(snapshots: Snapshots, edits: Sequence[Edit], theirs: Entry | None) -> list[Edit]:
    """Return a file's successive edits as if they had begun from `theirs`. Only the result must merge."""
    base = edits[0].before
    result = merge_entries(snapshots, base, edits[-1].after, theirs)
    versions = [theirs]
    for edit in edits[:-1]:
        try:
            versions.append(merge_entries(snapshots, base, edit.after, theirs))
        except Conflict:
            versions.append(versions[-1])
    return [Edit(before, after) for before, after in itertools.pairwise([*versions, result])]


def _is_blocked(checkout: Checkout, path: str, found: Tree, unlanded: Mapping[str, Edit]) -> bool:
    """Return whether the user has put a file where this one needs a folder, or a folder in its place."""
    disk = checkout.disk
    if disk.entry(f"{path}/"):
        inside = {f"{path}/", *(each for each in found.files if each.startswith(f"{path}/"))}
        return not inside <= unlanded.keys()
    return any(disk.entry(folder[:-1]) and folder[:-1] not in unlanded for folder in parents(path))


def _was_too_large(checkout: Checkout, path: str, before: Entry | None) -> bool:
    """Return whether a file is the very one that was not stored, before `max_file_mb` was raised."""
    file = checkout.layout.home / path
    return bool(before) and file.is_file() and stand_in(file.stat(), is_copied=True) == before
