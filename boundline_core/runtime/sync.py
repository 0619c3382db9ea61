"""Making a session's private checkout: the user's folder as it is now, with the unlanded edits merged in.

The journal has all that this needs. So the same step begins a session, resumes one, replaces a checkout
that was lost, and merges before landing.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.checkout import writes
from boundline_core.checkout.branches import start_branch
from boundline_core.checkout.changes import journalled_tree
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.disk import stand_in
from boundline_core.checkout.listing import is_tool_cache
from boundline_core.checkout.merging import Conflict, rebase
from boundline_core.checkout.repository import read_head
from boundline_core.errors import BoundlineError, pausing_when_full, some
from boundline_core.journal.events.checkouts import CheckoutLeft, CheckoutSynced, WritesReset
from boundline_core.journal.events.files import EditsFound, PathsLeftOut
from boundline_core.layout import FOLDER
from boundline_core.records.head import Head
from boundline_core.records.tree import Edit, Entry, Tree, files_in, parents
from boundline_core.runtime.documents import claim_ignored_documents
from boundline_core.runtime.spelt_out import withhold_spelt_out
from boundline_core.runtime.trials import claim_hidden_files
from boundline_core.system.lock import folder_lock

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

MOST_LISTED = 100


def sync(runtime: Runtime, *, onto: Head | None = None) -> list[str]:
    """Bring the checkout up to date, and enter it. Return the paths on which the user's edits conflict.

    If any do, none of the user's edits is taken in. Nor are they from another branch or amid a rebase,
    unless the work is to go `onto` that.
    """
    session, checkout = runtime.session, runtime.checkout
    if session.in_checkout and checkout.copy.holds(session.id):
        _take_stock(runtime)
    earlier = journalled_tree(checkout) if session.synced else None
    unlanded = session.ledger.unlanded()
    head = onto or read_head(runtime.layout.home)
    is_meant = (
        onto
        or runtime.settings.branch
        or not (session.synced and unlanded and moved(session.synced.head, head))
    )

    users = found = _copy_users_folder(runtime, unlanded)
    if runtime.settings.branch:
        head = _start_branch(runtime, runtime.settings.branch, head)
        found = _snapshot_of_users(checkout, unlanded)
    rebased, conflicts = _rebase(checkout, found, unlanded)
    if earlier and session.synced and (conflicts or not is_meant):
        checkout.change_to(earlier)
        runtime.packages.note_copy(users, earlier)
        event = CheckoutSynced(
            summary="Your latest edits are not in the checkout.",
            path=str(checkout.root),
            tree=checkout.snapshots.save(earlier).id,
            head=session.synced.head,
        )
    else:
        runtime.packages.note_copy(users, found)
        event = _merge(checkout, earlier, found, unlanded, rebased, head)
    runtime.record(event)
    checkout.copy.hand_to(session.id)
    if conflicts and runtime.settings.branch:
        message = (
            f"A branch starts from a commit, but the work builds on uncommitted edits to {some(conflicts)}."
        )
        raise BoundlineError(message, code="branch_refused", next_command="boundline land")
    return conflicts


def moved(began: Head, now: Head) -> bool:
    """Return whether the user is no longer where the work is meant for. New commits are no move."""
    return now.branch != began.branch or (bool(now.operation) and now != began)


def work_in_place(runtime: Runtime) -> None:
    """Go on in the user's folder, and keep other sessions out of it."""
    session = runtime.session
    if unlanded := files_in(session.ledger.unlanded()):
        raise BoundlineError(
            f"The work cannot go on in place, as its edits to {some(unlanded)} are only in its checkout. "
            "Land them as they are, or take them back with `boundline undo`.",
            code="work_unlanded",
            next_command="boundline land --unverified",
        )
    runtime.resources.enter_context(folder_lock(runtime.layout))
    runtime.checkout.leave_copy()
    if session.synced:
        runtime.record(CheckoutLeft(summary="The work goes on in your own folder."))


def note_worker_writes(runtime: Runtime) -> None:
    """Remember what the worker wrote outside the tree, while the checkout still shows it."""
    checkout = runtime.checkout
    if runtime.session.in_checkout and checkout.copy.worker.has_run:
        _note_writes(runtime, *outside_tree(checkout))


def _note_writes(runtime: Runtime, ignored: set[str], kept: set[str]) -> None:
    written = runtime.checkout.copy.worker.note(ignored, kept)
    with runtime.writer.lock, pausing_when_full():
        withhold_spelt_out(runtime.journal, runtime.checkout.root, ignored.intersection(written))


def outside_tree(checkout: Checkout) -> tuple[set[str], set[str]]:
    """Return the ignored paths, and the files that belong to the tree even if they are among those."""
    session = checkout.session
    kept = {*checkout.scan().files, *session.touched, *_handoffs(checkout.root)}
    return {*checkout.disk.listing.ignored(), *session.left_out}, kept


def reset_ignored(runtime: Runtime) -> None:
    """Take back what the worker wrote outside the tree, so that a verdict depends only on what lands."""
    session, checkout = runtime.session, runtime.checkout
    if not (session.in_checkout and checkout.copy.worker.has_run):
        return
    claim_ignored_documents(runtime)
    ignored, kept = outside_tree(checkout)
    _note_writes(runtime, ignored, kept)
    written = [path for path in checkout.copy.worker.reset(ignored, kept) if not is_tool_cache(path)]
    if written:
        checkout.needs_setup = True
        runtime.packages.note_reset()
    if listed := [path for path in written if path not in session.by_products]:
        summary = f"Reset before the checks, and so not to land: {some(listed)}."
        runtime.record(WritesReset(summary=summary, paths=tuple(listed[:MOST_LISTED]), total=len(listed)))


def _handoffs(root: Path) -> Iterator[str]:
    """Yield the files that an adapter is given or has left, which it may still be using."""
    for file in (root / FOLDER).glob("handoffs/**/*"):
        yield f"{file.relative_to(root)}/" if file.is_dir() else str(file.relative_to(root))


def claim_unrecorded_edits(runtime: Runtime, tree: Tree) -> None:
    """Record what a plugin has written with no effect, as only the journal's edits can land."""
    if runtime.session.in_checkout and (edits := journalled_tree(runtime.checkout).edits_to(tree)):
        runtime.record(EditsFound(summary=f"Also changed: {some(edits)}.", edits=edits, tree=tree.id))


def leave_out_ignored(runtime: Runtime) -> None:
    """What is ignored now stays out of the tree, whatever a worker does to the ignore rules or the index."""
    _leave_out(runtime, set(runtime.checkout.disk.listing.ignored()))


def _leave_out(runtime: Runtime, paths: set[str]) -> None:
    if ignored := sorted(paths - runtime.session.left_out):
        runtime.record(
            PathsLeftOut(summary=f"Paths that git ignores: {len(ignored):,}.", paths=tuple(ignored))
        )


def _take_stock(runtime: Runtime) -> None:
    """Before an update, see to what only the checkout has."""
    checkout, unlanded = runtime.checkout, files_in(runtime.session.ledger.unlanded())
    checkout.enter_copy()
    if checkout.copy.worker.has_run:
        claim_hidden_files(runtime)
        claim_ignored_documents(runtime)
        note_worker_writes(runtime)
    for path in checkout.ignored_among(unlanded) if unlanded else ():  # in case the private store is not here
        entry = unlanded[path].after
        if entry and entry.is_protected and checkout.disk.entry(path) == entry:
            checkout.snapshots.put(checkout.disk.content(path))


def _copy_users_folder(runtime: Runtime, unlanded: Mapping[str, Edit]) -> Tree:
    """Update the copy, and return its tree."""
    session, checkout = runtime.session, runtime.checkout
    unstored = [path for path, edit in unlanded.items() if edit.after and not edit.after.is_protected]
    copy = checkout.copy
    resuming = session.in_checkout and copy.belongs_to(session.id)
    checkout.update_copy(unstored if resuming else (), resuming=resuming)
    _leave_out(runtime, copy.ignored)
    if copy.worker.has_run:  # what the user's rules do not ignore would pass for theirs
        copy.worker.reset_among(itertools.chain(*checkout.disk.listing.files()))
    return _snapshot_of_users(checkout, unlanded)


def _start_branch(runtime: Runtime, branch: str, head: Head) -> Head:
    """Give the copy the files of a commit, and return where the work starts from."""
    session = runtime.session
    if session.synced and session.synced.head.commit and session.has_begun:
        head = session.synced.head
    start_branch(runtime.checkout, branch, head, spared=session.ledger.net(only_landed=True))
    return head


def _snapshot_of_users(checkout: Checkout, unlanded: Mapping[str, Edit]) -> Tree:
    """Store the copy's tree before the session's edits are in it. Their files count, even if ignored."""
    layout, session = checkout.layout, checkout.session
    kept = [*files_in(unlanded), *session.touched, *layout.guardian_files(), *layout.guidance_files()]
    return checkout.snapshots.save(checkout.scan_with(kept, afresh=True))


def _rebase(
    checkout: Checkout, found: Tree, unlanded: Mapping[str, Edit]
) -> tuple[dict[str, list[Edit]], list[str]]:
    """Return the session's edits to each file that the user has changed too, and the files that conflict."""
    rebased, conflicts = {}, []
    for path, edit in files_in(unlanded).items():
        theirs, edits = found.files.get(path), checkout.session.ledger.unlanded_edits(path)
        if edit.after and _is_blocked(checkout, path, unlanded):
            conflicts.append(path)
        elif edit.after and not edit.after.is_protected:  # the copy kept it, or has lost it
            if theirs != edit.after:
                rebased[path] = [*edits[:-1], Edit(edits[-1].before, theirs)]
        elif theirs != edit.before:
            if _was_too_large(checkout, path, edit.before):
                edits[0] = Edit(theirs, edits[0].after)
            try:
                rebased[path] = rebase(checkout.snapshots, edits, theirs)
            except Conflict:
                conflicts.append(path)
    return rebased, conflicts


def _is_blocked(checkout: Checkout, path: str, unlanded: Mapping[str, Edit]) -> bool:
    """Return whether the user has put a file where this one needs a folder, or a folder in its place."""
    disk = checkout.disk
    if disk.entry(f"{path}/") and f"{path}/" not in unlanded:
        return True
    return any(disk.entry(folder[:-1]) and folder[:-1] not in unlanded for folder in parents(path))


def _was_too_large(checkout: Checkout, path: str, before: Entry | None) -> bool:
    """Return whether a file is the very one that was not stored, before `max_file_mb` was raised."""
    file = checkout.layout.home / path
    return bool(before) and file.is_file() and stand_in(file.stat(), is_copied=True) == before


def _merge(
    checkout: Checkout,
    earlier: Tree | None,
    found: Tree,
    unlanded: Mapping[str, Edit],
    rebased: Mapping[str, Sequence[Edit]],
    head: Head,
) -> CheckoutSynced:
    """Make the session's edits on top of the user's files."""
    edits = {}
    for path, edit in unlanded.items():
        now = checkout.disk.entry(path)
        after = rebased[path][-1].after if path in rebased else edit.after
        if now != after and (not after or after.is_protected):
            edits[path] = Edit(now, after)
    checkout.apply(edits | writes.missing_folders(checkout.disk, edits))
    tree = checkout.snapshots.remember(checkout.snapshots.save(found.after(edits)))

    merged = sorted({*earlier.edits_to(tree), *rebased}) if earlier else []
    return CheckoutSynced(
        summary=f"Took in your edits to {some(merged)}." if merged else "The private checkout is ready.",
        path=str(checkout.root),
        tree=tree.id,
        head=head,
        base=_new_base(checkout, found, unlanded).id if checkout.session.has_begun else None,
        merged=tuple(merged),
        rebased={path: tuple(edits) for path, edits in rebased.items()},
    )


def _new_base(checkout: Checkout, found: Tree, unlanded: Mapping[str, Edit]) -> Tree:
    """Return the user's tree without the work that is in it: what has landed, and their touch-ups to that."""
    session, old = checkout.session, checkout.base
    if session.is_touched_up:
        return old
    work = set(session.ledger.net(only_landed=True))
    work.update(checkout.ignored_among((found.files.keys() - old.files) & session.ledger.by_path.keys()))
    work.update(path for path, edit in unlanded.items() if edit.after and not edit.after.is_protected)
    if session.touch_up_start and session.touch_up_end:
        work.update(checkout.tree(session.touch_up_start).edits_to(checkout.tree(session.touch_up_end)))
    return checkout.snapshots.save(found.after({path: Edit(None, old.files.get(path)) for path in work}))
