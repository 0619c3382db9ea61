"""A `checkpoints/` folder. The workspace has one, and so has its private store."""

from collections.abc import Collection, Iterable
from pathlib import Path

from boundline_plugins._shared.object_store import ObjectStore, delete_all_but, digest, files_in

_EMPTY = digest(b"")


class CheckpointFolder:
    """`objects` holds the content of files and the parts of trees. `trees` holds a manifest for each tree."""

    def __init__(self, parent: Path) -> None:
        self._folder = folder = parent / "checkpoints"
        self.damaged = folder / "damaged"
        self.objects = ObjectStore(folder / "objects", drafts=folder / "drafts", damaged=self.damaged)
        self.trees = ObjectStore(folder / "trees", drafts=folder / "drafts", damaged=self.damaged)
        self._marks = folder / "ignored"
        self._marked: set[str] | None = None

    def marked_ignored(self) -> set[str]:
        """Return the objects that were first seen as the content of an ignored file."""
        if self._marked is None:
            self._marked = {file.name for file in files_in(self._marks)}
        return self._marked

    def mark_ignored(self, names: Iterable[str]) -> None:
        marked = self.marked_ignored()
        for name in set(names) - marked - {_EMPTY}:
            self._folder.mkdir(0o700, exist_ok=True)
            self._marks.mkdir(0o700, exist_ok=True)
            (self._marks / name).touch()
            marked.add(name)

    def size(self) -> int:
        return self.objects.size() + self.trees.size()

    def keep_only(self, names: Collection[str]) -> None:
        self.trees.keep_only(names)  # first, so that no tree outlives its files
        self.objects.keep_only(names)
        delete_all_but(self._marks, names)
        self._marked = None
