"""The tree: the path, mode and bytes of every file that counts."""

import functools
import hashlib
import os
import stat
from collections.abc import Collection, Mapping

import attrs

UNPROTECTED = "unprotected:"  # begins the stand-in digest of a file that is too large or unreadable
_AT_ONCE = 1000  # files, so that hashing a large tree makes no copy of it


@attrs.frozen(weakref_slot=False)
class Entry:
    """One file: the SHA-256 of its bytes, or of a link's target, and its `st_mode`."""

    digest: str
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_protected(self) -> bool:
        """Whether checkpoints keep its bytes."""
        return not self.digest.startswith(UNPROTECTED)


@attrs.frozen
class Edit:
    """What became of one path. None means that there was nothing. A folder's path ends in a slash."""

    before: Entry | None
    after: Entry | None

    @property
    def is_protected(self) -> bool:
        return all(side.is_protected for side in (self.before, self.after) if side)


@attrs.frozen(slots=False)
class Tree:
    """The files of a workspace at one moment, by path."""

    files: Mapping[str, Entry]

    @functools.cached_property
    def id(self) -> str:
        files, paths, whole = self.files, sorted(self.files), hashlib.sha256()
        for start in range(0, len(paths), _AT_ONCE):
            some = paths[start : start + _AT_ONCE]
            whole.update(os.fsencode("".join(f"{p}\0{files[p].mode} {files[p].digest}\0" for p in some)))
        return whole.hexdigest()

    def edits_to(self, other: "Tree") -> dict[str, Edit]:
        old, new = self.files, other.files
        paths = sorted({path for path, _ in old.items() ^ new.items()})
        return {path: Edit(old.get(path), new.get(path)) for path in paths}

    def after(self, edits: Mapping[str, Edit]) -> "Tree":
        files = dict(self.files)
        for path, edit in files_in(edits).items():
            if edit.after:
                files[path] = edit.after
            else:
                files.pop(path, None)
        return Tree(files)


def same_content(one: Entry | None, other: Entry | None) -> bool:
    """Whatever their permissions, which some file systems do not keep."""
    return (one and (one.digest, one.is_link)) == (other and (other.digest, other.is_link))


def is_folder(path: str) -> bool:
    """Whether a path of a tree names a folder, which ends in a slash."""
    return path.endswith("/")


def inverted(edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """Return the edits that take these back."""
    return {path: Edit(edit.after, edit.before) for path, edit in edits.items()}


def files_in(edits: Mapping[str, Edit]) -> dict[str, Edit]:
    return {path: edit for path, edit in edits.items() if not is_folder(path)}


def parent_of(path: str) -> str:
    """The folder that holds a file or folder. The root is the empty string."""
    return path[: path.rfind("/", 0, -1) + 1]


def parents(path: str) -> list[str]:
    """The folders that hold `path`, outermost first."""
    return [path[: index + 1] for index, character in enumerate(path[:-1]) if character == "/"]


def outside(paths: Collection[str], places: Collection[str]) -> list[str]:
    """Those of `paths` that are none of `places`, and in none of them."""
    holders = set(map(parent_of, paths)) if any(map(is_folder, places)) else ()
    covered = {holder for holder in holders if any(folder in places for folder in (holder, *parents(holder)))}
    return [path for path in paths if path not in places and not (covered and parent_of(path) in covered)]
