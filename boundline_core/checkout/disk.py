"""Reading the workspace's files, and hashing each only when its status has changed."""

import contextlib
import hashlib
import json
import operator
import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from boundline_core.checkout.listing import listing_of
from boundline_core.layout import FOLDER, RULE_FILES, RUNTIME_FILES, Layout
from boundline_core.records.bundles import NAMES, is_bundle
from boundline_core.records.tree import UNPROTECTED, Entry, Tree, home_of, is_folder, outside, parents
from boundline_core.storage import digest, write_atomically

VERSION = 1
_NEVER = (*(f"{FOLDER}/{name}".rstrip("*") for name in RUNTIME_FILES), ".canon/")
_SETTLED_NS = 2 * 10**9  # until a file is this old, a second edit could leave its timestamps unchanged
_LINK = stat.S_IFLNK | 0o777
_status = operator.attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino", "st_mode")


class Disk:
    def __init__(self, layout: Layout, largest: int, litter: Iterable[str] = ()) -> None:
        self.root = layout.root
        self.listing = listing_of(layout.root, litter)
        self.folders = Tree({})  # as the latest scan found them: empty ones too, and the files of bundles
        self._cache = layout.hashes
        self._largest = largest
        self._hashed: dict[str, tuple[int, Entry]] = {}
        self._listed: dict[str, tuple[int, tuple[list[str], bool, Entry]]] = {}
        self._latest = Tree({})
        self._unsaved = False
        self._unignored: list[str] | set[str] | None = None

    @property
    def listed(self) -> set[str]:
        """The tracked and unignored files, as of the latest scan."""
        if self._unignored is None:
            tracked, others = self.listing.files()
            self._unignored = tracked + others
        if isinstance(self._unignored, list):  # most scans are never asked
            self._unignored = set(self._unignored)
        return self._unignored

    def scan(self, kept: Collection[str], left_out: Collection[str], *, afresh: bool = False) -> Tree:
        """The tree now: with `kept` even if git ignores them, and otherwise without `left_out`.

        Only a tree that starts `afresh` takes what is left out but tracked, since a worker can `git add`.
        """
        tracked, others = self.listing.files(meanwhile=self._forget_changed)
        self._unignored = tracked + others
        found = dict.fromkeys((*RULE_FILES, *kept, *(tracked if afresh else ())))
        found |= dict.fromkeys(outside([path for path in tracked + others if path not in found], left_out))
        paths = [path for path in found if path[0] != "." or not path.startswith(_NEVER)]
        homes = {path[: path.rfind("/") + 1] for path in paths}
        folders, hashed = self._walk(homes, left_out), self._hashed
        if astray := homes - folders.keys() - {""}:  # gone, or behind a link
            paths = [path for path in paths if home_of(path) not in astray]
        files = {
            path: entry
            for path in paths
            if (entry := hashed[path][1] if path in hashed else self._file(path))
        }
        if bundles := {home + name for home in homes for name in NAMES if is_bundle(home + name)}:
            folders |= {path: files.pop(path) for path in bundles.difference(kept) if path in files}
        if folders != self.folders.files:
            self.folders = Tree(folders)
        if files != self._latest.files:
            self._latest = Tree(files)
        return self._latest

    def entry(self, path: str) -> Entry | None:
        """What is at one path. Nothing is, beyond a link to a folder."""
        file = self.root / path
        if any(os.path.islink(self.root / parent) for parent in parents(path)):  # noqa: PTH114 (it never raises)
            return None
        if not is_folder(path):
            return self._file(path)
        return Entry("", file.stat().st_mode) if file.is_dir() and not file.is_symlink() else None

    def content(self, path: str) -> bytes:
        """A file's bytes, or a link's target."""
        file = self.root / path
        return os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()

    def save_hashes(self) -> None:
        """Spare the next command the hashing. It is only a cache, so a failure is no matter."""
        if self._unsaved and self._latest.files:
            known = ((path, *self._hashed[path]) for path in self._latest.files if path in self._hashed)
            rows = [(path, stamp, entry.digest, entry.mode) for path, stamp, entry in known]
            with contextlib.suppress(OSError):
                write_atomically(
                    self._cache, json.dumps([VERSION, self._largest, rows]).encode(), mode=0o600, sync=False
                )

    def _load_hashes(self) -> None:
        if not self._latest.files:
            with contextlib.suppress(OSError, ValueError, TypeError):
                *header, rows = json.loads(self._cache.read_bytes())
                if header == [VERSION, self._largest]:
                    self._hashed = {path: (stamp, Entry(name, mode)) for path, stamp, name, mode in rows}

    def _forget_changed(self) -> None:
        """Afterwards, whatever is still known of a file or folder is true."""
        self._load_hashes()
        root = os.open(self.root, os.O_RDONLY)
        try:
            for known in (self._hashed, self._listed):
                for path in list(_changed(known, root)):
                    del known[path]
        finally:
            os.close(root)

    def _file(self, path: str) -> Entry | None:
        file = f"{self.root}/{path}"
        try:
            info = os.lstat(file)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None
        stamp = hash(_status(info))
        if (known := self._hashed.get(path)) and known[0] == stamp:
            return known[1]
        settled = _is_settled(info)
        if stat.S_ISLNK(info.st_mode):
            entry = Entry(digest(self.content(path)), _LINK)
        elif not stat.S_ISREG(info.st_mode):
            return None
        elif info.st_size > self._largest or not os.access(file, os.R_OK):
            return Entry(f"{UNPROTECTED}{info.st_size}:{info.st_ctime_ns}", info.st_mode)
        else:
            with Path(file).open("rb") as content:
                entry = Entry(hashlib.file_digest(content, "sha256").hexdigest(), info.st_mode)
        if settled:
            self._hashed[path], self._unsaved = (stamp, entry), True
        return entry

    def _walk(self, homes: set[str], left_out: Collection[str]) -> dict[str, Entry]:
        """The real folders, so no links: down to the files' `homes`, and to those that hold no file."""
        for home in list(homes):
            while (home := home_of(home)) not in homes:
                homes.add(home)
        found, pending = {}, [""]
        while pending:
            folder = pending.pop()
            try:
                inner, has_files, entry = self._list(folder)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            if folder in homes or not (has_files or folder in left_out):
                found[folder] = entry
                pending += inner
        del found[""]
        return found

    def _list(self, folder: str) -> tuple[list[str], bool, Entry]:
        """The folders in a folder, whether it holds anything else, and its own entry."""
        if folder in self._listed:
            return self._listed[folder][1]
        info = os.lstat(place := f"{self.root}/{folder}")
        settled = _is_settled(info)
        names = {}
        with contextlib.suppress(PermissionError), os.scandir(place) as items:
            names = {item.name: item.is_dir(follow_symlinks=False) for item in items}
        inner = [f"{folder}{name}/" for name, is_dir in names.items() if is_dir and name != ".git"]
        listed = [path for path in inner if not path.startswith(_NEVER)], len(inner) < len(names)
        result = *listed, Entry("", info.st_mode)
        if settled:
            self._listed[folder] = hash(_status(info)), result
        return result


def list_files(root: Path, litter: Iterable[str] = ()) -> tuple[list[str], list[str]]:
    """The tracked or unignored files, and apart from them those of evidence bundles. None is read."""
    tracked, others = listing_of(root, litter).files()
    paths = [
        path for path in {*tracked, *others} if not path.startswith(_NEVER) and _is_file(f"{root}/{path}")
    ]
    return [path for path in paths if not is_bundle(path)], list(filter(is_bundle, paths))


def _is_file(path: str) -> bool:
    return os.path.isfile(path) or os.path.islink(path)  # noqa: PTH113, PTH114 (these never raise)


def _changed(known: Mapping[str, tuple[int, object]], folder: int) -> Iterator[str]:
    for path, (stamp, _) in known.items():
        try:
            if hash(_status(os.lstat(path or ".", dir_fd=folder))) != stamp:
                yield path
        except OSError:
            yield path


def _is_settled(info: os.stat_result) -> bool:
    return time.time_ns() - info.st_ctime_ns > _SETTLED_NS
