"""Finding out what commands do to the files, from snapshots before and after them."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypedDict

import attrs

from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.head_moves import explained_by_head, head_was_set_since
from boundline_core.checkout.losses import lost_since, take_inventory
from boundline_core.checkout.repository import commit_of
from boundline_core.checkout.shield import shielded
from boundline_core.checkout.surroundings import (
    lasting,
    loose_ignored_files,
    possibly_moved_in,
    snapshot_around,
)
from boundline_core.journal.writer import JournalWriter
from boundline_core.records.inventory import Inventory
from boundline_core.records.tree import Edit, Tree, parents
from boundline_core.runtime.known_secrets import KnownSecrets
from boundline_core.system import processes


class Changes(TypedDict, total=False):
    """The fields of a `FilesChanged` event."""

    tree: str
    edits: Mapping[str, Edit]
    edits_around: Mapping[str, Edit]
    uncertain: Mapping[str, str]
    remade: tuple[str, ...]
    during_check: bool
    by_git: Mapping[str, Edit]
    touched: tuple[str, ...]
    lost: tuple[str, ...]


@attrs.define
class Watch:
    """Commands that are running at once. They have one snapshot before them all, and one after."""

    before: Tree
    around: Tree
    ignored: list[str]  # the files in `around`
    is_check: bool
    began_ns: int
    head: str | None = None
    inventory: Inventory | None = None
    shield: contextlib.ExitStack = attrs.Factory(contextlib.ExitStack)
    running: int = 0
    is_shared: bool = False  # so nobody can tell which of them changed a file


class CommandWatcher:
    def __init__(self, checkout: Checkout, secrets: KnownSecrets, writer: JournalWriter) -> None:
        self._checkout, self._secrets, self._lock = checkout, secrets, writer.lock
        self._watch: Watch | None = None

    @contextlib.contextmanager
    def watching(self, *, is_check: bool) -> Iterator[Watch]:
        """Join the commands that are running, or begin a watch. A check's covers fewer ignored files."""
        with self._lock:
            if not is_check:
                self._checkout.before_worker()
            watch = self._watch = self._watch or self._begin(is_check)
            watch.is_shared |= watch.running > 0
            watch.running += 1
        try:
            yield watch
        finally:
            with self._lock:
                watch.running -= 1
                if not watch.running:
                    self._watch = None
                    self._checkout.pin(None)
                    watch.shield.close()

    def changes(self, watch: Watch, tag: Path) -> Changes:
        """Return what a watch's commands have changed. Only the last of them to end is told."""
        if watch.running or self._checkout.is_visiting:
            return {}
        checkout = self._checkout
        after = checkout.snapshot()
        edits = watch.before.edits_to(after)
        around = watch.around.edits_to(snapshot_around(checkout, watch.ignored))
        self._secrets.learn_from([*edits, *around])
        uncertain = possibly_moved_in(checkout, edits, processes.began_ns(tag), watch.before, watch.around)
        changes = Changes(
            tree=after.id, edits=edits, edits_around=lasting(checkout, around), uncertain=uncertain
        )
        changes |= attribution(checkout, changes, watch.head, watch.inventory, is_check=watch.is_check)
        if watch.is_check:
            changes["remade"] = written_since(checkout.root, checkout.session.by_products, watch.began_ns)
            if not checkout.in_copy:
                changes["touched"] = _touched(checkout, after, edits, watch.began_ns)
        return changes

    def _begin(self, is_check: bool) -> Watch:
        checkout, began_ns = self._checkout, time.time_ns()
        before = checkout.snapshot()
        # They are saved in a copy too, so that the store knows a worker's copy of one for what it is.
        ignored = loose_ignored_files(checkout, before, self._secrets.is_for_secrets if is_check else None)
        watch = Watch(before, snapshot_around(checkout, ignored), ignored, is_check, began_ns)
        if not is_check:
            watch.inventory = take_inventory(checkout, saved={*before.files, *ignored})
        if not checkout.in_copy:
            watch.head = commit_of(checkout.root, "HEAD") if checkout.session.id else None
            watch.shield.enter_context(shielded(checkout.layout))
        checkout.pin(before)
        return watch


def attribution(
    checkout: Checkout, changes: Changes, head: str | None, inventory: Inventory | None, *, is_check: bool
) -> Changes:
    """Return which of a command's `changes` are the user's, and what it has destroyed of theirs."""
    by_git, obscured = explained_by_head(checkout, head, changes["edits"])
    own = {path: edit for path, edit in changes["edits"].items() if path not in by_git}
    uncertain = {path: why for path, why in changes.get("uncertain", {}).items() if path not in by_git}
    found = Changes(uncertain=obscured | uncertain)
    if by_git:
        found["by_git"] = by_git
    if lost := lost_since(checkout, inventory, own):
        found["lost"] = lost
    if is_check and not checkout.in_copy:
        found["during_check"] = True
    return found


def _touched(checkout: Checkout, tree: Tree, edits: Mapping[str, Edit], since_ns: int) -> tuple[str, ...]:
    """Return the files that were written and are as they were, and the deleted ones that git brought back."""
    root = checkout.root
    touched = list(written_since(root, tree.files.keys() - edits.keys(), since_ns))
    deleted = checkout.base.files.keys() - tree.files.keys() - edits.keys()
    if deleted and head_was_set_since(root, since_ns):
        touched += [path for path in sorted(deleted) if written_since(root, [".", *parents(path)], since_ns)]
    return tuple(touched)


def written_since(root: Path, paths: Iterable[str], time_ns: int) -> tuple[str, ...]:
    """Return the paths whose status has changed since then, whatever their content."""
    written = []
    for path in paths:
        try:
            if os.lstat(f"{root}/{path}").st_ctime_ns > time_ns:
                written.append(path)
        except OSError:
            continue
    return tuple(sorted(written))
