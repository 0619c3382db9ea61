"""Laying out a version of the tree in a temporary folder, for a tool that only reads."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from boundline_core.api import parent_of


class TreeCopy:
    """A folder, filled path by path. What is placed first stays, and nothing is written through a link."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self._settled: set[str] = set()  # the paths that were written, or are to stay absent
        self._folders = {"": True}  # whether each is a real folder of the copy's own

    def write(self, path: str, content: bytes | None) -> None:
        """Give a path other content than the original has. With None, it stays absent."""
        if content is not None and self._claim(path):
            (self.root / path).write_bytes(content)
        self._settled.add(path)

    def copy(self, source: Path, path: str) -> None:
        """Copy a file, or what a link leads to. One that has gone or cannot be read is left out."""
        if self._claim(path):
            with contextlib.suppress(FileNotFoundError, PermissionError):
                shutil.copy2(source / path, self.root / path)

    def link(self, source: Path, path: str) -> None:
        if self._claim(path):
            (self.root / path).symlink_to(source / path)

    def _claim(self, path: str) -> bool:
        """Return whether a path is still free, and make its folder if so."""
        if path in self._settled or not self._make_folder(parent_of(path)):
            return False
        return not os.path.lexists(self.root / path)

    def _make_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            place = self.root / folder
            is_usable = self._make_folder(parent_of(folder)) and not (place.is_symlink() or place.is_file())
            if is_usable:
                place.mkdir(exist_ok=True)
            self._folders[folder] = is_usable
        return self._folders[folder]


def mirror(source: Path, copy: TreeCopy, paths: Iterable[str], link: Callable[[str], bool]) -> None:
    """Link folders and the files that `link` accepts, and copy the rest, for a tool that only reads."""
    for path in paths:
        if link(path) or not (source / path).is_file():
            copy.link(source, path)
        else:
            copy.copy(source, path)
