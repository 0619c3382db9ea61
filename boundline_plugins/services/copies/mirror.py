"""Keeping one folder a copy of another, by copying only what has changed on either side.

Paths here are relative strings, and a folder's ends in a slash. `pathlib` would take most of the time.
"""

import math
import os
import stat
import sys
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, MutableSequence
from pathlib import Path
from typing import NamedTuple

import attrs

from boundline_core.api import is_folder, parent_of, parents, settled_before, status_of
from boundline_plugins.services.copies import files

#: By folder and name, what was copied: a hash of a file's status on both sides, or a folder's mode.
Stamps = dict[str, dict[str, int]]

_FRESH = 0  # the stamp of a file that is too new for its status to show a further edit
_COPIED_KINDS = (stat.S_IFREG, stat.S_IFLNK)  # no sockets, pipes or devices
_GIT = (".git", ".git/")
_SECONDS_PAST_ROOM = 2  # to go on surveying, so as to find the largest folders


class Item(NamedTuple):
    """A file or link of the original."""

    mode: int
    size: int
    mtime_ns: int | None  # None gives the copy the current time


class Copied(NamedTuple):
    """Each file's path, a hash of its original's status, and its stamp. Columns take the least memory."""

    paths: list[str]
    originals: MutableSequence[int]
    stamps: MutableSequence[int]


#: Makes one file of the copy, given its path and what the original has there.
Write = Callable[["Mirror", str, Item], None]


def copy_as_it_is(mirror: "Mirror", path: str, item: Item) -> None:
    """Copy a file with its mode and its time, or a link with its target."""
    source, target = f"{mirror.source}/{path}", f"{mirror.target}/{path}"
    if stat.S_ISLNK(item.mode):
        os.symlink(os.readlink(source), target)
    else:
        files.copy_file(source, target, item.size)
        set_status(target, item)


def set_status(file: str, item: Item) -> None:
    os.chmod(file, stat.S_IMODE(item.mode))
    if item.mtime_ns is None:
        os.utime(file)
    else:
        os.utime(file, ns=(item.mtime_ns, item.mtime_ns))


@attrs.define(kw_only=True)
class Mirror:
    """`survey` reads the original, and `update` then makes the copy like it.

    A `.git` is left to the caller, who finds its folder among the `repositories`.
    """

    source: Path
    target: Path  # whose parent exists
    stamps: Stamps
    skipped: Collection[str] = ()  # not copied, and removed from the copy
    kept: Collection[str] = ()  # left in the copy as they are, even if that is absent
    is_spared: Callable[[str], bool] = lambda path: False  # it may stay in a folder that the original has
    followed: Collection[str] = ()  # links that are copied as what they lead to
    only_adds: bool = False  # what the original lacks stays
    write: Write = copy_as_it_is

    #: The original, by folder and name: a hash of a file's status, or a folder's mode.
    surveyed: dict[str, dict[str, int]] = attrs.Factory(dict)
    sizes: dict[str, int] = attrs.Factory(dict)  # of the files directly in each folder
    size: int = 0
    repositories: set[str] = attrs.Factory(set)
    _holders: set[str] = attrs.Factory(set)  # of what is kept

    def survey(self, top: str = "", room: float = math.inf) -> None:
        """List the original from the folder `top` down. Give up soon after it takes over `room` bytes."""
        pending, deadline = [] if top in self.kept else [top], math.inf
        while pending and time.monotonic() < deadline:
            folder = pending.pop()
            entries = self.surveyed[folder] = self._list(folder)
            pending += [folder + name for name in entries if name[-1] == "/"]
            if self.size > room:
                deadline = min(deadline, time.monotonic() + _SECONDS_PAST_ROOM)

    def update(self, done: Callable[[int], None] = lambda size: None) -> None:
        """Make the surveyed folders like the original's. `done` hears how many more bytes are alike."""
        self._holders = {folder for path in self.kept for folder in parents(path)}
        modes = {}
        for folder, entries in self.surveyed.items():
            had = files.open_folder(place := f"{self.target}/{folder}")
            if (mode := self._mode_of(folder)) and (had != mode or mode & stat.S_IRWXU != stat.S_IRWXU):
                modes[place] = mode
            found, left = files.statuses(place) if had else {}, self.sizes[folder]
            spared = {name for name in found.keys() - entries.keys() if self.is_spared(folder + name)}
            for name in self._clear(folder, entries, found, {*found, *self.stamps.get(folder, ())} - spared):
                done(size := self._copy(folder, name, entries[name]))
                left -= size
            done(left)
        for place, mode in reversed(modes.items()):  # last, as they may be read-only
            os.chmod(place, stat.S_IMODE(mode))

    def restore(self, paths: Collection[str]) -> None:
        """Make only these files and folders like the original's. One that lies behind a link is left."""
        self._holders = {folder for path in self.kept for folder in parents(path)}
        if "" in paths:
            self.survey()
        else:
            by_folder = defaultdict[str, set[str]](set)
            wholes = {f"{path.rstrip('/')}/" for path in paths}
            for path in paths:
                if wholes.isdisjoint(parents(path)) and not files.is_blocked(self.target, path):
                    name = path.removeprefix(parent_of(path)).rstrip("/")
                    by_folder[parent_of(path)].update((name, f"{name}/"))
            for folder, names in by_folder.items():
                self._restore_in(folder, names)
        self.update()

    def copied(self, top: str) -> Copied:
        """Return the surveyed files in the folder `top` that have been copied, by their paths in it."""
        copied = Copied([], array("q"), array("q"))
        for folder, entries in self.surveyed.items():
            stamps = self.stamps[folder]
            for name, original in entries.items() if folder.startswith(top) else ():
                if original != _FRESH and name[-1] != "/" and name in stamps:
                    copied.paths.append(sys.intern(folder.removeprefix(top) + name))
                    copied.originals.append(original)
                    copied.stamps.append(stamps[name])
        return copied

    def _restore_in(self, folder: str, names: set[str]) -> None:
        repositories = set(self.repositories)
        entries = {name: stamp for name, stamp in self._list(folder).items() if name in names}
        self.repositories = repositories  # this folder's own is not being restored
        if not (entries or files.status(f"{self.target}/{folder}")):
            return
        with files.writable(self.target, folder):
            for name in self._clear(folder, entries, files.statuses(f"{self.target}/{folder}"), names):
                self._copy(folder, name, entries[name])
            for name in filter(is_folder, entries):
                files.open_folder(f"{self.target}/{folder}{name}")
                self.survey(folder + name)

    def _list(self, folder: str) -> dict[str, int]:
        found = files.statuses(f"{self.source}/{folder}")
        for name in [name for name in found if folder + name in self.followed] if self.followed else ():
            del found[name]
            if os.path.exists(link := f"{self.source}/{folder}{name}"):
                found[f"{name}/" if os.path.isdir(link) else name] = os.stat(link)

        entries, size, settled = {}, 0, settled_before()
        for name, info in found.items():
            if name in _GIT:
                self.repositories.add(folder)
            elif (path := folder + name) in self.skipped or path in self.kept:
                continue
            elif name[-1] == "/":
                entries[name] = info.st_mode
            elif stat.S_IFMT(info.st_mode) in _COPIED_KINDS:
                entries[name] = hash(status_of(info)) if info.st_ctime_ns < settled else _FRESH
                size += info.st_size
        self.sizes[folder] = size
        self.size += size
        return entries

    def _mode_of(self, folder: str) -> int | None:
        parent = parent_of(folder)
        if folder and parent in self.surveyed:
            return self.surveyed[parent][folder[len(parent) :]]
        place = self.source / folder
        return place.stat().st_mode if place.is_dir() else None

    def _clear(
        self, folder: str, entries: dict[str, int], found: dict[str, os.stat_result], names: set[str]
    ) -> list[str]:
        """Remove those of a folder's `names` that are not as in `entries`. Return the files to be copied."""
        stamps = self.stamps.setdefault(folder, {})
        for name in () if self.only_adds else names - entries.keys():
            is_in_the_way = name in found and name.rstrip("/") in entries
            if is_in_the_way or folder + name not in self.kept:
                stamps.pop(name, None)
            if is_in_the_way:
                files.remove(f"{self.target}/{folder}{name}")
            elif name in found and not (name in _GIT and folder in self.repositories):
                self._remove(folder + name)

        missing = []
        for name, stamp in entries.items():
            if name[-1] == "/":
                stamps[name] = stamp
            elif name not in found:
                missing.append(name)
            elif stamp == _FRESH or stamps.get(name) != hash((stamp, hash(status_of(found[name])))):
                os.unlink(f"{self.target}/{folder}{name}")
                missing.append(name)
        return missing

    def _copy(self, folder: str, name: str, stamp: int) -> int:
        """Copy one file, and return its size. One that has gone or cannot be read is left out."""
        path, stamps = folder + name, self.stamps[folder]
        source = f"{self.source}/{path}"
        stamps.pop(name, None)
        try:
            info = os.stat(source, follow_symlinks=path in self.followed)
            if stat.S_IFMT(info.st_mode) not in _COPIED_KINDS:
                return 0
            self.write(self, path, Item(info.st_mode, info.st_size, info.st_mtime_ns))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
            if str(error.filename) != source or error.filename2:
                raise
            return 0
        stamps[name] = hash((stamp, hash(status_of(os.lstat(f"{self.target}/{path}")))))
        return info.st_size

    def _remove(self, path: str) -> None:
        """Delete from the copy what is at `path`, but for what is kept."""
        if path in self.kept:
            return
        if path in self._holders:
            files.open_folder(f"{self.target}/{path}")
            for name in files.statuses(f"{self.target}/{path}"):
                self._remove(path + name)
        else:
            files.remove(f"{self.target}/{path}")
