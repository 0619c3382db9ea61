"""Laying out a version of the tree in another folder."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from boundline_core.checkout.git import Git
from boundline_core.checkout.writes import NEW_FILE
from boundline_core.records.capabilities import Runner
from boundline_core.records.tree import Edit, Tree, parent_of
from boundline_core.storage import MB

MOST_IGNORED_BYTES = 50 * MB  # of one ignored file or folder
MOST_IGNORED_FILES = 2000  # in one ignored folder


class TreeCopy:
    """A folder, filled path by path. What is placed first stays, and nothing is written through a link."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self._settled: set[str] = set()  # the paths that were written, or are to stay absent
        self._folders = {"": True}  # whether each is a real folder of the copy's own

    def write(self, path: str, content: bytes | None, mode: int = NEW_FILE) -> None:
        """Give a path other content than the original has. With None, it stays absent."""
        if content is not None and self._claim(path):
            if stat.S_ISLNK(mode):
                (self.root / path).symlink_to(os.fsdecode(content))
            else:
                (self.root / path).write_bytes(content)
                (self.root / path).chmod(stat.S_IMODE(mode))
        self._settled.add(path)

    def copy(self, source: Path, path: str, *, follow_symlinks: bool = False) -> None:
        """Copy a file with its times, so that a build tool redoes only what is replaced."""
        if self._claim(path):
            with contextlib.suppress(
                FileNotFoundError, PermissionError
            ):  # the original has none to read either
                shutil.copy2(source / path, self.root / path, follow_symlinks=follow_symlinks)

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


def copy_edited(
    source: Path, copy: TreeCopy, tree: Tree, edits: Mapping[str, Edit], read: Callable[[str], bytes]
) -> None:
    """Copy a tree's files with these edits made, whose content is `read` by its digest."""
    for path, edit in edits.items():
        if edit.after:
            copy.write(path, read(edit.after.digest), edit.after.mode)
        else:
            copy.write(path, None)
    for path in tree.files:
        copy.copy(source, path)


def copy_ignored(source: Path, copy: TreeCopy, ignored: Iterable[str], runners: Sequence[Runner]) -> None:
    """Link environments and large files. Build output is never linked, or a trial would overwrite it."""
    caches = {name for runner in runners for name in runner.caches}
    environments = {name for runner in runners for name in runner.environments}
    for path in ignored:
        found = source / path
        if found.name in caches or os.path.lexists(copy.root / path):
            continue
        if found.name in environments or (found.is_file() and found.stat().st_size > MOST_IGNORED_BYTES):
            copy.link(source, path)
        else:
            for file in _few_files(found) or ():
                copy.copy(source, file.relative_to(source).as_posix())


def mirror(source: Path, copy: TreeCopy, paths: Iterable[str], link: Callable[[str], bool]) -> None:
    """Link folders and the files that `link` accepts, and copy the rest, for a tool that only reads."""
    for path in paths:
        if link(path) or not (source / path).is_file():
            copy.link(source, path)
        else:
            copy.copy(source, path, follow_symlinks=True)


def share_history(source: Path, target: Path) -> None:
    """For tests that ask git: a repository of the copy's own, which only reads the original's objects."""
    if (source / ".git").exists():
        Git(source).run("clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(target))
        Git(target).run("read-tree", "HEAD")


def _few_files(place: Path) -> list[Path] | None:
    """The files at or under `place`. None if they are too much to copy."""
    files, size = [], 0
    for file in _files(place):
        files.append(file)
        size += file.lstat().st_size
        if size > MOST_IGNORED_BYTES or len(files) > MOST_IGNORED_FILES:
            return None
    return files


def _files(place: Path) -> Iterator[Path]:
    if place.is_symlink() or place.is_file():
        yield place
    elif place.is_dir() and os.access(place, os.R_OK | os.X_OK):
        for inner in place.iterdir():
            yield from _files(inner)
