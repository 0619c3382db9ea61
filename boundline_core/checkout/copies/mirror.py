"""Keeping one folder a copy of another, by copying only what has changed on either side.

Paths here are relative strings, and a folder's ends in a slash. `pathlib` would take most of the time.
"""

import contextlib
import math
import os
import stat
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import attrs

from boundline_core.checkout.copies.files import copy_file, remove
from boundline_core.checkout.disk import is_settled, status_of
from boundline_core.records.tree import is_folder, parents

#: By path: a hash of the status of both sides, from when the file was copied.
Stamps = dict[str, int]


class Item(NamedTuple):
    """An entry of the original."""

    mode: int
    size: int
    mtime_ns: int
    stamp: int | None  # None if it is too fresh for its status to show a further edit


class TooLarge(Exception):
    """The original holds more than there is room for."""


@attrs.define(kw_only=True)
class Mirror:
    """`survey` reads the original, and `update` then makes the copy like it.

    A `.git` is left to the caller, who finds its folder among the `repositories`.
    """

    source: Path
    target: Path
    stamps: Stamps
    skipped: Collection[str] = ()  # not copied, and removed from the copy
    kept: Collection[str] = ()  # left in the copy as they are
    #: Makes one file of the copy, given its path and what the original has there.
    write: Callable[["Mirror", str, Item], None]

    folders: dict[str, dict[str, Item]] = attrs.Factory(dict)
    repositories: list[str] = attrs.Factory(list)
    size: int = 0

    def survey(self, top: str = "", room: float = math.inf) -> None:
        """List the original from the folder `top` down. Raise `TooLarge` once it takes over `room` bytes."""
        pending = [top]
        while pending:
            folder = pending.pop()
            items = self.folders[folder] = self._list(folder)
            for name, item in items.items():
                if stat.S_ISDIR(item.mode):
                    pending.append(folder + name)
                else:
                    self.size += item.size
            if self.size > room:
                raise TooLarge

    def update(self, done: Callable[[int], None] = lambda size: None, *, only_missing: bool = False) -> None:
        """Make the surveyed folders like the original's. `done` hears the size of each folder's files."""
        for folder, items in self.folders.items():
            found = self._make_folder(folder)
            for name in found.keys() - items.keys():
                if not (only_missing or name.rstrip("/") == ".git"):
                    self.remove_path(folder + name)
            size = 0
            for name, item in items.items():
                if not stat.S_ISDIR(item.mode):
                    size += item.size
                    if not (only_missing and name in found):
                        self._update_file(folder + name, item, found.get(name))
            done(size)

    def update_file(self, path: str) -> None:
        """Make one file like the original's, or absent, with no survey."""
        self.remove_path(path)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            item = _item(os.lstat(f"{self.source}/{path}"))
            if item and not stat.S_ISDIR(item.mode) and path not in self.skipped:
                self._update_file(path, item, None)

    def sizes(self) -> Counter[str]:
        """Return the bytes of each surveyed file, and of each folder with all that is in it."""
        sizes = Counter[str]()
        for folder, items in self.folders.items():
            files = {folder + name: item.size for name, item in items.items() if not is_folder(name)}
            sizes.update(files)
            sizes.update(dict.fromkeys([*parents(folder), folder], sum(files.values())))
        return sizes

    def _list(self, folder: str) -> dict[str, Item]:
        items = {}
        for name, info in statuses(f"{self.source}/{folder}").items():
            path = folder + name
            if name.rstrip("/") == ".git":
                self.repositories.append(folder)
            elif path in self.skipped or path in self.kept:
                continue
            elif item := _item(info):
                items[name] = item
        return items

    def _make_folder(self, folder: str) -> dict[str, os.stat_result]:
        """Return what the copy has in a folder, which is a real and writable one from now on."""
        place = f"{self.target}/{folder}".rstrip("/")
        try:
            os.makedirs(place)
        except FileExistsError:
            mode = os.lstat(place).st_mode
            if stat.S_ISDIR(mode):
                if mode & stat.S_IRWXU != stat.S_IRWXU:
                    os.chmod(place, mode | stat.S_IRWXU)
                return statuses(place)
            os.unlink(place)
            os.mkdir(place)
        return {}

    def _update_file(self, path: str, item: Item, found: os.stat_result | None) -> None:
        if found:
            if self.stamps.get(path) == hash((item.stamp or 0, status_of(found))):
                return
            os.unlink(f"{self.target}/{path}")
        self.stamps.pop(path, None)
        try:
            self.write(self, path, item)
        except (FileNotFoundError, PermissionError):  # the user cannot read it either
            return
        if item.stamp:
            self.stamps[path] = hash((item.stamp, status_of(os.lstat(f"{self.target}/{path}"))))

    def remove_path(self, path: str) -> None:
        """Delete from the copy what is at `path`, but for what is kept."""
        if path in self.kept:
            return
        if is_folder(path) and any(each.startswith(path) for each in self.kept):
            for name in statuses(f"{self.target}/{path}"):
                self.remove_path(path + name)
        else:
            remove(f"{self.target}/{path}".rstrip("/"))
            self.stamps.pop(path, None)


def statuses(folder: str) -> dict[str, os.stat_result]:
    """Return the status of each entry of a folder, by name. A folder's name ends in a slash."""
    found = {}
    with (
        contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError),
        os.scandir(folder) as entries,
    ):
        for entry in entries:
            try:
                info = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            found[f"{entry.name}/" if stat.S_ISDIR(info.st_mode) else entry.name] = info
    return found


def copy_as_it_is(mirror: Mirror, path: str, item: Item) -> None:
    """Copy a file with its mode and its time, or a link with its target."""
    source, target = f"{mirror.source}/{path}", f"{mirror.target}/{path}"
    if stat.S_ISLNK(item.mode):
        os.symlink(os.readlink(source), target)
    else:
        copy_file(source, target)
        os.chmod(target, stat.S_IMODE(item.mode))
        os.utime(target, ns=(item.mtime_ns, item.mtime_ns))


def _item(info: os.stat_result) -> Item | None:
    """Sockets, pipes and devices are not copied."""
    if stat.S_IFMT(info.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
        return None
    stamp = hash(status_of(info)) if is_settled(info) else None
    return Item(info.st_mode, info.st_size, info.st_mtime_ns, stamp)
