"""Taking back what a worker's commands wrote outside the tree of a private checkout."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.checkout.branches import clean_beside_workspace
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.listing import is_tool_cache
from boundline_core.errors import pausing_when_full, some
from boundline_core.journal.events.checkouts import WritesReset
from boundline_core.layout import FOLDER
from boundline_core.records.findings import Finding
from boundline_core.runtime.ignored_files import claim_hidden_files, claim_ignored_documents
from boundline_core.runtime.spelt_out import withhold_spelt_out

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


MOST_LISTED = 100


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


def take_workers_files(runtime: Runtime) -> None:
    """After a worker: make the files that it has hidden part of the change, and reset its other writes."""
    claim_hidden_files(runtime)
    reset_ignored(runtime)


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
        if runtime.settings.branch and session.synced:  # what was reset is as the user has it
            clean_beside_workspace(checkout, session.synced.head)
        checkout.needs_setup = True
        runtime.packages.note_reset()
    if listed := [path for path in written if path not in session.by_products]:
        summary = f"Reset before the checks, and so not to land: {some(listed)}."
        runtime.record(WritesReset(summary=summary, paths=tuple(listed[:MOST_LISTED]), total=len(listed)))


def _handoffs(root: Path) -> Iterator[str]:
    """Yield the files that an adapter is given or has left, which it may still be using."""
    for file in (root / FOLDER).glob("handoffs/**/*"):
        yield f"{file.relative_to(root)}/" if file.is_dir() else str(file.relative_to(root))


def reset_warnings(runtime: Runtime) -> list[Finding]:
    """Return a warning that lists what has been reset in this session, if anything has."""
    paths: dict[str, None] = {}
    unlisted = 0
    for reset in runtime.journal.of(WritesReset) if runtime.session.in_checkout else ():
        paths |= dict.fromkeys(reset.paths)
        unlisted = max(unlisted, reset.total - len(reset.paths))
    if not paths:
        return []
    more = f", and {unlisted:,} others" if unlisted else ""
    return [
        Finding(
            severity="warning",
            rule="reset",
            message=f"The worker's writes outside the tree do not land: {some(paths, 3)}{more}.",
            fix="Make the change in files of the workspace that git sees. Declare packages in the manifest.",
            detail="\n".join(paths) if len(paths) > 3 else "",
        )
    ]
