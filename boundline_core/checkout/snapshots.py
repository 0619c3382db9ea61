"""Saving trees and file content through the `Checkpoints` service, within its cap."""

import contextlib
from collections.abc import Callable, Collection
from pathlib import Path

from boundline_core.checkout.disk import content_of
from boundline_core.errors import BoundlineError, Exit, Suspend, suspend
from boundline_core.journal.session import Session
from boundline_core.records.protocols import Checkpoints
from boundline_core.records.tree import Tree
from boundline_core.storage import MB, digest


class Snapshots:
    """`cap_mb` is None where nothing may stand in the way, as in an undo."""

    def __init__(self, store: Callable[[], Checkpoints], session: Session, cap_mb: int | None) -> None:
        self._build_store = store
        self._store: Checkpoints | None = None
        self._session = session
        self._cap_mb = cap_mb
        self._cache: dict[str, Tree] = {}

    @property
    def store(self) -> Checkpoints:
        if self._store is None:
            self._store = self._build_store()
        return self._store

    def save(self, tree: Tree) -> Tree:
        """Store a tree that is on disk now, with its files."""
        try:
            if self.store.save(tree, self._room()):
                return tree
        except BoundlineError as error:  # no plugin is to be blamed or skipped for it
            raise Suspend(error) from error
        raise self._full()

    def load(self, tree_id: str) -> Tree:
        return self.remember(self._cache.get(tree_id) or self.store.load(tree_id))

    def remember(self, tree: Tree) -> Tree:
        """Keep a tree in memory. Of the earlier ones, only those stay that are asked for again and again."""
        synced = self._session.synced
        wanted = self._session.base, self._session.accepted, synced and synced.tree
        self._cache = {id: each for id, each in self._cache.items() if id in wanted} | {tree.id: tree}
        return tree

    def cached(self, tree_id: str) -> Tree | None:
        return self._cache.get(tree_id)

    def put(self, content: bytes) -> str:
        """Store content, and return its digest."""
        if (room := self._room()) is not None and len(content) > room:
            with contextlib.suppress(BoundlineError):  # what is stored already takes no room
                self.store.get(name := digest(content))
                return name
            raise self._full()
        return self.store.put(content)

    def get(self, digest: str) -> bytes:
        return self.store.get(digest)

    def _room(self) -> int | None:
        return None if self._cap_mb is None else self._cap_mb * MB - self.store.size()

    def _full(self) -> Suspend:
        assert self._cap_mb
        return suspend(
            Exit.PAUSED,
            "checkpoints_full",
            f"Checkpoints would pass their cap of {self._cap_mb:,} MB, and there is no edit without one. "
            "Raise the cap, have git ignore what is bulky, or free space with "
            "`boundline checkpoint prune --all`.",
            f"boundline config set max_checkpoints_mb {2 * self._cap_mb}",
        )


class MemoryCheckpoints:
    """The `Checkpoints` of a command that writes nothing. The first tree's files are read where they lie."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._trees: dict[str, Tree] = {}
        self._contents: dict[str, bytes] = {}
        self._paths: dict[str, str] = {}  # by digest

    def save(self, tree: Tree, room: int | None = None) -> bool:
        if not self._trees:
            self._paths = {entry.digest: path for path, entry in tree.files.items()}
        self._trees[tree.id] = tree
        return True

    def load(self, tree_id: str) -> Tree:
        return self._trees[tree_id]

    def put(self, content: bytes) -> str:
        self._contents[name := digest(content)] = content
        return name

    def get(self, digest: str) -> bytes:
        if digest not in self._contents:
            path = self._paths[digest]
            if self.put(content_of(self._root / path)) != digest:
                message = f"{path} changed while it was being read."
                raise BoundlineError(
                    message, code="tree_changed", next_command="boundline check", exit_code=Exit.PAUSED
                )
        return self._contents[digest]

    def size(self) -> int:
        return 0  # nothing is on the disk

    def keep_only(self, trees: Collection[str], digests: Collection[str]) -> None:
        """All of it is freed when the command ends."""
