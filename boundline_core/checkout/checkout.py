"""The folder where work happens. Nothing above this package cares which kind it is."""

import abc
import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from boundline_core.checkout import writes
from boundline_core.checkout.disk import Disk
from boundline_core.checkout.snapshots import Snapshots
from boundline_core.journal.writer import JournalWriter
from boundline_core.layout import Layout
from boundline_core.records.capabilities import Runner
from boundline_core.records.settings import Settings
from boundline_core.records.tree import Edit, Entry, Tree, outside
from boundline_core.storage import MB


class Checkout(abc.ABC):
    """Scans a folder as a session's tree, takes snapshots of it, and applies edits to it.

    `runners` say what is never part of a change. They are loaded only once a file is looked at.
    """

    #: The summaries of a trial's first and last events.
    trial_started: ClassVar[str]
    trial_finished: ClassVar[str]

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        writer: JournalWriter,
        snapshots: Snapshots,
        runners: Callable[[], list[Runner]],
    ) -> None:
        self.layout, self.snapshots = layout, snapshots
        self.session = writer.session
        self._writer, self._runners = writer, runners
        self.largest_file = settings.max_file_mb * MB  # that snapshots hold
        self._disk: Disk | None = None
        self._pinned: Tree | None = None
        self._shared: tuple[Tree, int] | None = None  # a snapshot, and the event before it

    @property
    def root(self) -> Path:
        return self._disk.root if self._disk else self.layout.checkout

    @property
    def disk(self) -> Disk:
        if self._disk is None:
            ignore = [pattern for runner in self._runners() for pattern in runner.litter]
            with self._writer.lock:
                self._disk = self._disk or Disk(
                    self.layout.checkout, self.largest_file, ignore, self.layout.hashes
                )
        return self._disk

    @abc.abstractmethod
    def close(self) -> None: ...

    # Scanning

    def scan(self) -> Tree:
        """Return the tree as it is now."""
        with self._writer.lock:
            return self._pinned or self._scan()

    @abc.abstractmethod
    def _scan(self) -> Tree: ...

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
        """Make edits whose new content is stored."""
        writes.apply(self.disk, edits, self.snapshots.get)

    def revert(self, edits: Mapping[str, Edit]) -> dict[str, Edit]:
        """Reverse however much of `edits` was applied. Return the way back for files that changed since."""
        return writes.revert(self.disk, edits, self.snapshots.get)

    # Trials

    @abc.abstractmethod
    def plan_trial(self, contents: Mapping[str, bytes | None]) -> dict[str, Edit]:
        """Return the edits that would put these contents in place, leaving out files that are too large."""

    @abc.abstractmethod
    def begin_trial(self, edits: Mapping[str, Edit]) -> None:
        """Make `root` and `scan` show the tree with these edits."""

    @abc.abstractmethod
    def end_trial(self, edits: Mapping[str, Edit]) -> dict[str, Edit]:
        """Show the real tree again. Return the way back for any file that someone has changed meanwhile."""
