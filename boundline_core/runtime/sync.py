"""Making a session's private checkout: the user's folder as it is now, with the unlanded edits merged in.

The journal has all that this needs. So the same step begins a session, resumes one, replaces a checkout
that was lost, and merges before landing.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from boundline_core.checkout import writes
from boundline_core.checkout.branches import start_branch
from boundline_core.checkout.changes import journalled_tree
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.rebase import clear_the_way, give_way, new_base, rebase
from boundline_core.checkout.repository import read_head
from boundline_core.errors import BoundlineError, some
from boundline_core.journal.events.checkouts import CheckoutLeft, CheckoutSynced
from boundline_core.journal.events.files import EditsFound, PathsLeftOut
from boundline_core.records.findings import Finding
from boundline_core.records.head import Head
from boundline_core.records.tree import Edit, Tree, files_in
from boundline_core.runtime.ignored_files import claim_hidden_files, claim_ignored_documents
from boundline_core.runtime.reset import note_worker_writes
from boundline_core.system.lock import folder_lock

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def sync(runtime: Runtime, *, onto: Head | None = None) -> list[str]:
    """Bring the checkout up to date, and enter it. Return the paths on which the user's edits conflict.

    If any do, none of the user's edits is taken in. Nor are they from another branch or amid a rebase,
    unless the work is to go `onto` that. After feedback it is the work that gives way, to be done anew.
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

    beside = "" if runtime.settings.branch else checkout.copy.state_beside()
    users = found = _copy_users_folder(runtime, unlanded)
    to_base: dict[str, Edit] = {}
    if runtime.settings.branch:
        if session.synced and session.synced.head.commit and session.has_begun:
            head = session.synced.head
        to_base = start_branch(checkout, runtime.settings.branch, head, session.ledger.net(only_landed=True))
        found = _snapshot_of_users(checkout, unlanded)
    clear_the_way(checkout, found, unlanded)
    rebased, conflicts = rebase(checkout, found, unlanded)
    redo: list[Finding] = []
    if conflicts and is_meant and session.redoes_conflicts and not runtime.settings.branch:
        given_up, redo = give_way(checkout, found, conflicts)
        rebased, conflicts = rebased | given_up, []
    if earlier and session.synced and (conflicts or not is_meant):
        checkout.change_to(earlier)
        runtime.packages.note_copy(users, earlier)
        event = CheckoutSynced(
            summary="Your latest edits are not in the checkout.",
            path=str(checkout.root),
            tree=checkout.snapshots.save(earlier).id,
            head=session.synced.head,
            beside=beside,
        )
    else:
        runtime.packages.note_copy(users, found)
        event = _merge(checkout, earlier, found, unlanded, rebased, head, to_base, beside, redo)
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
    copy = checkout.copy
    resuming = session.in_checkout and copy.belongs_to(session.id)
    checkout.update_copy(session.ledger.unstored() if resuming else (), resuming=resuming)
    _leave_out(runtime, copy.ignored)
    if copy.worker.has_run:  # what the user's rules do not ignore would pass for theirs
        copy.worker.reset_among(itertools.chain(*checkout.disk.listing.files()))
    return _snapshot_of_users(checkout, unlanded)


def _snapshot_of_users(checkout: Checkout, unlanded: Mapping[str, Edit]) -> Tree:
    """Store the copy's tree before the session's edits are in it. Their files count, even if ignored."""
    layout, session = checkout.layout, checkout.session
    kept = [*files_in(unlanded), *session.touched, *layout.guardian_files(), *layout.guidance_files()]
    return checkout.snapshots.save(checkout.scan_with(kept, afresh=True))


def _merge(
    checkout: Checkout,
    earlier: Tree | None,
    found: Tree,
    unlanded: Mapping[str, Edit],
    rebased: Mapping[str, Sequence[Edit]],
    head: Head,
    to_base: Mapping[str, Edit],
    beside: str,
    conflicts: Sequence[Finding],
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

    base = None
    if checkout.session.has_begun:
        base = checkout.snapshots.save(new_base(checkout, found, unlanded).after(to_base)).id
    merged = sorted({*earlier.edits_to(tree), *rebased}) if earlier else []
    lost = [path for path in checkout.session.ledger.unstored() if path in rebased]
    taken_in = [path for path in merged if path not in lost]
    summary = f"Took in your edits to {some(taken_in)}." if taken_in else "The private checkout is ready."
    if lost:
        summary += f" Lost with the earlier checkout, as too large for checkpoints: {some(lost)}."
    return CheckoutSynced(
        summary=summary,
        path=str(checkout.root),
        tree=tree.id,
        head=head,
        beside=beside,
        base=base,
        merged=tuple(merged),
        rebased={path: tuple(edits) for path, edits in rebased.items()},
        conflicts=tuple(conflicts),
    )
