"""The folder where work happens: the user's own, or a private copy of it."""

import abc
import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from boundline_core.checkout import writes
from boundline_core.checkout.disk import Disk
from boundline_core.checkout.snapshots import Snapshots
from boundline_core.errors import Suspend, checkout_lost
from boundline_core.journal.writer import JournalWriter
from boundline_core.layout import Layout
from boundline_core.plugins.discovery import installed
from boundline_core.plugins.optional import OptionalPlugins
from boundline_core.records.capabilities import Runner
from boundline_core.records.copies import Copies, Copy
from boundline_core.records.settings import Settings
from boundline_core.records.tree import Edit, Entry, Tree, outside
from boundline_core.storage import MB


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
        copies: Callable[[], Copies],
    ) -> None:
        self.layout, self.snapshots = layout, snapshots
        self.session = writer.session
        self._writer, self._plugins, self._copies = writer, plugins, copies
        self.largest_file = settings.max_file_mb * MB  # that snapshots hold
        self.in_copy = False
        self.needs_setup = False  # the copy has lost what the `setup` command did
        self._home: Disk | None = None
        self._copy: Copy | None = None
        self._copy_disk: Disk | None = None
        self._copied: Tree | None = None  # the user's tree that the copy has, while it serves for trials
        self._before_trial: tuple[Tree, bool] | None = None  # the tree, and whether the copy was entered
        self._pinned: Tree | None = None
        self._visiting: Tree | None = None  # the tree, while commands run in the user's folder
        self._shared: Tree | None = None
        self._standing: Tree | None = None  # the shared tree, if nothing has been done since it was found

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
        self._home.is_scanned_often = not self.in_copy
        return self._home

    def save_hashes(self) -> None:
        """Spare the next command the hashing of the user's folder."""
        if self._home:
            self._home.save_hashes()

    def close(self) -> None:
        if self._copy_disk:
            self._copy_disk.save_hashes()
        if self._copy:
            self._copy.release(is_irreplaceable=bool(self.session.ledger.unstored()))

    @property
    def litter(self) -> list[str]:
        """Ignore patterns for what is never part of a change."""
        return [pattern for runner in self._plugins.available(Runner) for pattern in runner.litter]

    def _new_disk(self, root: Path, hashes: Path, ceiling: Path | None = None) -> Disk:
        return Disk(root, self.largest_file, self.litter, hashes, ceiling)

    # The private copy

    @property
    def copy(self) -> Copy:
        """The copy that this process holds. It is claimed on first use, and may have anything in it."""
        if self._copy is None:
            current = self.layout.current_session()  # which keeps its own
            spared = [current.name] if current and current.name != self.session.id else []
            self._copy = self._copies().claim(self.session.id, spared)
        return self._copy

    def enter_copy(self) -> None:
        """Work in the copy as it is."""
        self.copy.enter()
        self.in_copy, self._standing = True, None

    def leave_copy(self) -> None:
        self.in_copy, self._standing = False, None

    def update_copy(self, kept: Collection[str] = (), *, resuming: bool = False) -> None:
        """Make the copy like the user's folder, and enter it. `Copy.update` says what stays."""
        self._copied = None
        self.copy.update(kept=kept, resuming=resuming)
        self.enter_copy()
        self.disk.settled_ns = self.copy.settled_ns
        self.needs_setup = True

    def before_worker(self) -> None:
        """Be told that a worker's command is about to start, which may write anywhere."""
        self._copied = None
        if self.in_copy and not self._before_trial:
            self.copy.worker.mark()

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
        return self.copy.exists

    @contextlib.contextmanager
    def noticing_loss(self) -> Iterator[None]:
        """Put whatever goes wrong down to the copy's deletion, if it has been deleted."""
        try:
            yield
        except (Exception, Suspend) as error:
            if self.in_copy and not self.has_copy:
                raise checkout_lost() from error
            raise

    def _disk_of_copy(self) -> Disk:
        copy = self.copy
        if not self.has_copy:
            raise checkout_lost()
        if self._copy_disk is None:
            self._copy_disk = self._new_disk(copy.root, copy.folder / "hashes.json", copy.folder / "files")
            self._copy_disk.is_copied, self._copy_disk.links = True, copy.links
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
            if known := self._pinned or self._visiting or self._standing:
                return known
            tree = self._scan()
            self._standing = tree if tree == self._shared else None
            return tree

    @contextlib.contextmanager
    def sharing(self, tree: Tree, *, judging: bool = False) -> Iterator[None]:
        """Let `tree`, which has just been scanned, answer every scan until an effect may have changed a file.

        For `judging`, nobody else may be writing: neither the user, nor a plugin from another package.
        """
        is_safe = not judging or (self.in_copy and all(each.package == "boundline" for each in installed()))
        self._shared = self._standing = tree if is_safe else None
        try:
            yield
        finally:
            self._shared = self._standing = None

    @abc.abstractmethod
    def _scan(self) -> Tree: ...

    def scan_with(self, kept: Collection[str], *, afresh: bool = False) -> Tree:
        """Return what is on disk, with the `kept` paths even if git ignores them."""
        if not self.in_copy:
            return self.home.scan(kept, self.session.left_out, afresh=afresh)
        copy, disk = self.copy, self.disk
        tree = disk.scan(kept, {*self.session.left_out, *copy.shared}, afresh=afresh)
        for target in copy.links.translated:  # the store would not find these on the disk
            self.snapshots.put(target)
        if hashes := copy.users_hashes(disk.hashes):
            self.home.learn(hashes)
        return tree

    def pin(self, tree: Tree | None) -> None:
        """Answer every scan with `tree`, until None. What a running command has half written is no tree."""
        self._pinned, self._standing = tree, None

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

    @abc.abstractmethod
    def edits_since_base(self, tree: Tree) -> dict[str, Edit]:
        """Return the session's change, if `tree` is its result."""

    # Edits

    @abc.abstractmethod
    def plan_edit(self, path: str, before: Entry | None, content: bytes | None) -> Edit:
        """Store both sides of a write before it happens, and return it. None deletes the file."""

    def apply(self, edits: Mapping[str, Edit]) -> None:
        """Make edits whose new content is stored. A copy can be made again, so nothing in it is synced."""
        with self._writer.lock:
            self._standing = None
            writes.apply(self.disk, edits, self.snapshots.get, sync=not self.in_copy)
        for path, edit in edits.items():
            if self.in_copy and edit.after and edit.after.is_link:
                self.copy.links.read(path)  # which turns it away from the user's folder

    def revert(self, edits: Mapping[str, Edit]) -> dict[str, Edit]:
        """Reverse however much of `edits` was applied. Return the way back for files that changed since."""
        with self._writer.lock:
            self._standing = None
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
        self._shared = self._shared and tree.after(edits)

    def end_trial(self, edits: Mapping[str, Edit]) -> None:
        """Show the real tree again, without whatever the trial's commands did to it."""
        if not self._before_trial:
            return
        (tree, was_in_copy), self._before_trial = self._before_trial, None
        self._shared = self._shared and tree
        try:
            self.apply(self.revert(edits))  # first, as they may include the ignore rules
            self.change_to(tree)
        finally:
            self.in_copy = was_in_copy

    @property
    def is_in_trial(self) -> bool:
        return self._before_trial is not None
