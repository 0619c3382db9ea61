"""Reading a folder's files, and hashing each only when its status has changed."""

import contextlib
import functools
import hashlib
import operator
import os
import stat
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from boundline_core.checkout.hash_cache import Hashes, load_hashes, save_hashes
from boundline_core.checkout.listing import listing_of
from boundline_core.layout import FOLDER, RULE_FILES, RUNTIME_FILES
from boundline_core.records.bundles import NAMES, is_bundle
from boundline_core.records.copies import Links
from boundline_core.records.tree import UNPROTECTED, Entry, Tree, is_folder, outside, parent_of, parents
from boundline_core.storage import digest

_NEVER = (*(f"{FOLDER}/{name}".rstrip("*") for name in RUNTIME_FILES), ".canon/")
_SETTLED_NS = 2 * 10**9  # until a file is this old, a second edit could leave its timestamps unchanged
_LINK = stat.S_IFLNK | 0o777
_folder_entry = functools.cache(Entry)  # nearly all folders have the same
_mode = functools.cache(int)  # so that the files share a few objects
#: Takes from an `os.stat` result the fields that change when a file does.
status_of = operator.attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino", "st_mode")


class Disk:
    """One folder's files. Those over `largest` bytes are not hashed. `cache` is a file of known hashes."""

    def __init__(
        self,
        root: Path,
        largest: int,
        ignore: Iterable[str] = (),
        cache: Path | None = None,
        ceiling: Path | None = None,
    ) -> None:
        self.root = root
        self.listing = listing_of(root, ignore, ceiling)
        self.folders = Tree({})  # as the latest scan found them: empty ones too, and the files of bundles
        #: A file that is not hashed is known by a time that its copies have too, and not by its last change.
        self.is_copied = False
        self.is_scanned_often = True  # so its folders' listings are worth their memory
        self.links: Links | None = None  # of a copy
        self.settled_ns = 0  # a file that is older than this is known to show any further edit in its status
        self._cache = cache
        self._is_cache_read = False
        self._largest = largest
        self._hashed: Hashes = {}
        self._listed: dict[str, tuple[int, tuple[Sequence[str], bool, Entry]]] = {}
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
        """Return the tree now: with `kept` even if git ignores them, and otherwise without `left_out`.

        Only a tree that starts `afresh` takes what is left out but tracked, since a worker can `git add`.
        """
        tracked, others = self.listing.files(meanwhile=self._forget_changed)
        self._unignored = tracked + others
        found = dict.fromkeys((*RULE_FILES, *kept, *(tracked if afresh else ())))
        found |= dict.fromkeys(outside([path for path in tracked + others if path not in found], left_out))
        paths = [path for path in found if path[0] != "." or not path.startswith(_NEVER)]

        holders = {path[: path.rfind("/") + 1] for path in paths}
        folders = self._walk(holders, left_out)
        if unreachable := holders - folders.keys() - {""}:  # gone, or behind a link
            paths = [path for path in paths if parent_of(path) not in unreachable]
        files = self._entries(paths)

        for path in (holder + name for holder in holders for name in NAMES):
            if path in files and is_bundle(path) and path not in kept:
                folders[path] = files.pop(path)
        if folders != self.folders.files:
            self.folders = Tree(folders)
        if files != self._latest.files:
            self._latest = Tree(files)
        return self._latest

    def _entries(self, paths: Iterable[str]) -> dict[str, Entry]:
        hashed, entries = self._hashed, {}
        for path in paths:
            if entry := hashed[path][1] if path in hashed else self._file(path):
                entries[path] = entry
        return entries

    def entry(self, path: str) -> Entry | None:
        """What is at one path. Nothing is, beyond a link to a folder."""
        file = self.root / path
        if any(os.path.islink(self.root / parent) for parent in parents(path)):  # noqa: PTH114 (it never raises)
            return None
        if not is_folder(path):
            return self._file(path)
        return Entry("", file.stat().st_mode) if file.is_dir() and not file.is_symlink() else None

    def is_readable(self, path: str) -> bool:
        return (self.root / path).is_symlink() or os.access(self.root / path, os.R_OK)

    def content(self, path: str) -> bytes:
        file = self.root / path
        return self.links.read(path) if self.links and file.is_symlink() else content_of(file)

    @property
    def hashes(self) -> Hashes:
        return self._hashed

    def learn(self, hashes: Hashes) -> None:
        """Take hashes from elsewhere, in place of the saved ones. Each holds while its file's status does."""
        if hashes:
            self._hashed |= hashes
            self._is_cache_read = self._unsaved = True

    def save_hashes(self) -> None:
        if self._cache and self._unsaved and self._latest.files:
            save_hashes(self._cache, self._largest, self._hashed, self._latest.files)

    def _forget_changed(self) -> None:
        """Afterwards, whatever is still known of a file or folder is true."""
        if self._cache and not self._is_cache_read:
            saved = load_hashes(self._cache, self._largest) or {}
            self._hashed |= {
                path: each for path, each in saved.items() if not each[1].is_link
            }  # cheap to read
            self._is_cache_read = True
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
        stamp = hash(status_of(info))
        if (known := self._hashed.get(path)) and known[0] == stamp:
            return known[1]
        settled = self._is_settled(info)
        if stat.S_ISLNK(info.st_mode):
            entry = Entry(digest(target := self.content(path)), _LINK)
            settled &= not (self.links and target in self.links.translated)
        elif not stat.S_ISREG(info.st_mode):
            return None
        elif info.st_size > self._largest or not os.access(file, os.R_OK):
            return stand_in(info, is_copied=self.is_copied)
        else:
            entry = Entry(_digest_of(file), _mode(info.st_mode))
        if settled:
            self._hashed[path], self._unsaved = (stamp, entry), True
        return entry

    def _walk(self, holders: set[str], left_out: Collection[str]) -> dict[str, Entry]:
        """The real folders, so no links: down to the files' `holders`, and to those that hold no file."""
        for holder in list(holders):
            while (holder := parent_of(holder)) not in holders:
                holders.add(holder)
        found, pending = {}, [""]
        while pending:
            folder = pending.pop()
            try:
                inner, has_files, entry = self._list(folder)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            if folder in holders or not (has_files or folder in left_out):
                found[folder] = entry
                pending += inner
        del found[""]
        return found

    def _list(self, folder: str) -> tuple[Sequence[str], bool, Entry]:
        """The folders in a folder, whether it holds anything else, and its own entry."""
        if folder in self._listed:
            return self._listed[folder][1]
        info = os.lstat(place := f"{self.root}/{folder}")
        settled = self._is_settled(info)
        names = {}
        with contextlib.suppress(PermissionError), os.scandir(place) as items:
            names = {item.name: item.is_dir(follow_symlinks=False) for item in items}
        inner = [f"{folder}{name}/" for name, is_dir in names.items() if is_dir and name != ".git"]
        counted = tuple(sys.intern(path) for path in inner if not path.startswith(_NEVER))
        result = counted, len(inner) < len(names), _folder_entry("", info.st_mode)
        if settled and self.is_scanned_often:
            self._listed[folder] = hash(status_of(info)), result
        return result

    def _is_settled(self, info: os.stat_result) -> bool:
        return info.st_ctime_ns < max(self.settled_ns, settled_before())


def stand_in(info: os.stat_result, *, is_copied: bool) -> Entry:
    """Return the entry of a file that is not hashed."""
    time_ns = info.st_mtime_ns if is_copied else info.st_ctime_ns
    return Entry(f"{UNPROTECTED}{info.st_size}:{time_ns}", info.st_mode)


def content_of(file: Path) -> bytes:
    """Return a file's bytes, or a link's target."""
    if file.is_symlink():
        return os.fsencode(os.readlink(file))  # noqa: PTH115 (a `Path` would make `a` of `./a`)
    return file.read_bytes()


def list_files(root: Path, litter: Iterable[str] = ()) -> tuple[list[str], list[str]]:
    """The tracked or unignored files, and apart from them those of evidence bundles. None is read."""
    tracked, others = listing_of(root, litter).files()
    paths = [
        path for path in {*tracked, *others} if not path.startswith(_NEVER) and _is_file(f"{root}/{path}")
    ]
    return [path for path in paths if not is_bundle(path)], list(filter(is_bundle, paths))


def list_ignored(root: Path, litter: Iterable[str] = ()) -> set[str]:
    """The ignored files and folders, also those of nested repositories. A folder's path ends in a slash."""
    listing = listing_of(root, litter)
    listing.files()  # so that it knows the nested repositories
    return set(listing.ignored())


def _digest_of(file: str) -> str:
    whole = hashlib.sha256()
    with open(file, "rb", 0) as content:  # noqa: PTH123 (pathlib and `file_digest` would double the time)
        while chunk := content.read(65_536):
            whole.update(chunk)
    return whole.hexdigest()


def _is_file(path: str) -> bool:
    return os.path.isfile(path) or os.path.islink(path)  # noqa: PTH113, PTH114 (these never raise)


def _changed(known: Mapping[str, tuple[int, object]], folder: int) -> Iterator[str]:
    for path, (stamp, _) in known.items():
        try:
            if hash(status_of(os.lstat(path or ".", dir_fd=folder))) != stamp:
                yield path
        except OSError:
            yield path


def settled_before() -> int:
    """Return the time before which a file must have changed for its status to show a further edit."""
    return time.time_ns() - _SETTLED_NS
