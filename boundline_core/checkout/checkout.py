"""The folder where work happens: the user's own, or a private copy of it."""

import abc
import contextlib
import functools
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.checkout import writes
from boundline_core.checkout.disk import Disk
from boundline_core.checkout.snapshots import Snapshots
from boundline_core.errors import Exit, suspend
from boundline_core.journal.events.base import CORE
from boundline_core.journal.writer import JournalWriter
from boundline_core.layout import Layout
from boundline_core.plugins.optional import OptionalPlugins
from boundline_core.records.capabilities import Runner
from boundline_core.records.settings import Settings
from boundline_core.records.tree import Edit, Entry, Tree, outside
from boundline_core.storage import MB

if TYPE_CHECKING:
    from boundline_core.checkout.copies.copy import Copy


class Checkout(abc.ABC):
    """Scans a folder as a session's tree, takes snapshots of it, and applies edits to it.

    That folder is the user's `home` until the `copy` is entered. Other trees are tried only in the copy.
    """

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        writer: JournalWriter,
        snapshots: Snapshots,
        plugins: OptionalPlugins,
    ) -> None:
        self.layout, self.snapshots = layout, snapshots
        self.session = writer.session
        self._settings, self._writer, self._plugins = settings, writer, plugins
        self.largest_file = settings.max_file_mb * MB  # that snapshots hold
        self.in_copy = False
        self.needs_setup = False  # the copy has lost what the `setup` command did
        self._home: Disk | None = None
        self._copy: Copy | None = None
        self._copy_disk: Disk | None = None
        self._copy_inode: int | None = None  # by which its deletion is noticed
        self._copied: Tree | None = None  # the user's tree that the copy has, while it serves for trials
        self._before_trial: tuple[Tree, bool] | None = None  # the tree, and whether the copy was entered
        self._pinned: Tree | None = None
        self._visiting: Tree | None = None  # the tree, while commands run in the user's folder
        self._shared: tuple[Tree, int] | None = None  # a snapshot, and the event before it

    @property
    def root(self) -> Path:
        return self.copy.root if self.in_copy else self.layout.home

    @property
    def disk(self) -> Disk:
        return self._disk_of_copy() if self.in_copy else self.home

    @property
    def home(self) -> Disk:
        """The user's folder."""
        if self._home is None:
            disk = self._new_disk(self.layout.home, self.layout.hashes)
            with self._writer.lock:
                self._home = self._home or disk
        self._home.is_copied = self.session.checkout is not None
        return self._home

    def close(self) -> None:
        if self._copy_disk:
            self._copy_disk.save_hashes()
        if self._copy:
            self._copy.slot.release()

    @property
    def litter(self) -> list[str]:
        """Ignore patterns for what is never part of a change."""
        return [pattern for runner in self._plugins.available(Runner) for pattern in runner.litter]

    def _new_disk(self, root: Path, hashes: Path) -> Disk:
        return Disk(root, self.largest_file, self.litter, hashes)

    # The private copy

    @property
    def copy(self) -> "Copy":
        """The copy that this process holds. It is claimed on first use, and may have anything in it."""
        if self._copy is None:
            from boundline_core.checkout.copies.copy import claim_copy

            self._copy = claim_copy(self.layout, self.session.id, self._settings)
        return self._copy

    def enter_copy(self) -> None:
        """Work in the copy as it is."""
        self.in_copy, self._copy_inode = True, self.copy.root.stat().st_ino

    def leave_copy(self) -> None:
        self.in_copy = False

    def discard_copy(self) -> None:
        """Delete a copy that could not be finished, as it may be what fills the disk."""
        self._copied = None
        if self._copy:
            with contextlib.suppress(OSError):
                self._copy.slot.delete()

    def update_copy(self, kept: Collection[str] = ()) -> None:
        """Make the copy like the user's folder, but for the `kept` paths, and enter it."""
        self._copied = None
        self.copy.update(self._plugins, kept, functools.partial(self._writer.report_progress, CORE))
        self.enter_copy()
        self.needs_setup = True

    def before_worker(self) -> None:
        """Be told that a worker's command is about to start, which may write anywhere."""
        self._copied = None
        if self.in_copy and not self._before_trial:
            self.copy.before_worker()

    @contextlib.contextmanager
    def visiting_home(self) -> Iterator[None]:
        """Let commands run in the user's folder. It stands for the copy's tree, and is not scanned."""
        self._visiting, self.in_copy = self.snapshot(), False
        try:
            yield
        finally:
            self._visiting, self.in_copy = None, True

    @property
    def is_visiting(self) -> bool:
        return self._visiting is not None

    @property
    def has_copy(self) -> bool:
        """Whether the copy that was entered is still there."""
        root = self.copy.root
        return root.is_dir() and root.stat().st_ino == self._copy_inode

    def _disk_of_copy(self) -> Disk:
        copy = self.copy
        if not self.has_copy:
            raise suspend(Exit.PAUSED, "checkout_lost", "The checkout was deleted. It can be made again.")
        if self._copy_disk is None:
            self._copy_disk = self._new_disk(copy.root, copy.slot.hashes)
            self._copy_disk.is_copied = True
        return self._copy_disk

    def _borrow_copy(self) -> None:
        """Enter a copy that has exactly the tree."""
        tree = self.snapshot()
        if tree == self._copied:
            self.enter_copy()
            return
        self.update_copy()
        try:
            self.change_to(tree)
        except BaseException:
            self.leave_copy()
            raise
        self._copied = tree

    def change_to(self, tree: Tree) -> None:
        """Give the copy the files of a stored tree, apart from those that are too large to be stored."""
        found = self.scan_with(tree.files)
        edits = {path: edit for path, edit in found.edits_to(tree).items() if edit.is_protected}
        self.apply(writes.with_folders(self.disk, edits))

    # Scanning

    def scan(self) -> Tree:
        """Return the tree as it is now."""
        with self._writer.lock:
            return self._pinned or self._visiting or self._scan()

    @abc.abstractmethod
    def _scan(self) -> Tree: ...

    def scan_with(self, kept: Collection[str], *, afresh: bool = False) -> Tree:
        """Return what is on disk, with the `kept` paths even if git ignores them."""
        left_out = {*self.session.left_out, *self.copy.shared} if self.in_copy else self.session.left_out
        return self.disk.scan(kept, left_out, afresh=afresh)

    def pin(self, tree: Tree | None) -> None:
        """Answer every scan with `tree`, until None. What a running command has half written is no tree."""
        self._pinned = tree

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """Return the `paths` that git did not list at the latest scan, or that the session leaves out."""
        listed = self.disk.listed
        in_tree = outside([path for path in paths if path in listed], self.session.left_out)
        return set(paths).difference(in_tree)

    # Snapshots

    def snapshot(self) -> Tree:
        """Scan the tree, and store it with its files."""
        with self._writer.lock:
            return self.snapshots.remember(self.snapshots.save(self.scan()))

    def tree(self, tree_id: str) -> Tree:
        with self._writer.lock:
            return self.snapshots.load(tree_id)

    @property
    def base(self) -> Tree:
        """The tree from which the session's change is measured."""
        base = self.session.base
        return (self.snapshots.cached(base) or self.tree(base)) if base else Tree({})

    @contextlib.contextmanager
    def sharing_one_snapshot(self) -> Iterator[None]:
        """Let one snapshot serve every plugin that only looks, until an effect may have changed a file."""
        self._shared = self.snapshot(), self.session.seq
        try:
            yield
        finally:
            self._shared = None

    @property
    def shared_snapshot(self) -> Tree | None:
        if self._shared is None:
            return None
        tree, seq = self._shared
        return tree if self.session.files_touched_at <= seq else None

    @abc.abstractmethod
    def edits_since_base(self, tree: Tree) -> dict[str, Edit]:
        """Return the session's change, if `tree` is its result."""

    # Edits

    @abc.abstractmethod
    def plan_edit(self, path: str, before: Entry | None, content: bytes | None) -> Edit:
        """Store both sides of a write before it happens, and return it. None deletes the file."""

    def apply(self, edits: Mapping[str, Edit]) -> None:
        """Make edits whose new content is stored. A copy can be made again, so nothing in it is synced."""
        writes.apply(self.disk, edits, self.snapshots.get, sync=not self.in_copy)

    def revert(self, edits: Mapping[str, Edit]) -> dict[str, Edit]:
        """Reverse however much of `edits` was applied. Return the way back for files that changed since."""
        return writes.revert(self.disk, edits, self.snapshots.get)

    # Trials

    @abc.abstractmethod
    def plan_trial(self, contents: Mapping[str, bytes | None]) -> dict[str, Edit]:
        """Return the edits that would put these contents in place, leaving out files that are too large."""

    def begin_trial(self, edits: Mapping[str, Edit]) -> None:
        """Make `root` and `scan` show the tree with these edits, in the copy."""
        tree, was_in_copy = self.snapshot(), self.in_copy
        if not was_in_copy:
            self._borrow_copy()
        self._before_trial = tree, was_in_copy
        self.apply(edits)

    def end_trial(self, edits: Mapping[str, Edit]) -> None:
        """Show the real tree again, without whatever the trial's commands did to it."""
        if not self._before_trial:
            return
        (tree, was_in_copy), self._before_trial = self._before_trial, None
        try:
            self.apply(self.revert(edits))  # first, as they may include the ignore rules
            self.change_to(tree)
        finally:
            self.in_copy = was_in_copy

    @property
    def is_in_trial(self) -> bool:
        return self._before_trial is not None
