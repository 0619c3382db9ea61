"""Folders, the patterns that name them, and the text of a tree's files.

A folder is "" for the root, and otherwise ends in a slash.
"""

import contextlib
import functools
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from boundline_core.api import FileChange, parents

Read = Callable[[str], str]  # gives a file's text, or "" if there is none

_LONGEST_FILE = 1_000_000
_LEADING_CD = re.compile(r"""\s*cd\s+(["']?)([^"'$`;&|]+?)\1\s*(&&|;)(?!.*\bcd\s)""")


def folder_at(folder: str, relative: str) -> str:
    """Return the folder that a path leads to from another."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else f"{path}/"


def working_folder(command: str, cwd: str = "") -> str:
    """Return the folder that a command works in: `cwd`, or where in the tree a `cd` at its start leads."""
    leading = _LEADING_CD.match(command)
    folder = folder_at(cwd, leading[2] if leading else "")
    return folder_at(cwd, "") if folder.startswith(("/", "../")) else folder


def outwards(path: str) -> list[str]:
    """Return the folders around a file, or a folder and those around it, from the innermost to the root."""
    return [*reversed(parents(f"{path}.")), ""]


def pattern_for(folder: str) -> str:
    """Return the pattern for a folder in a check's `paths`."""
    return "/" + re.sub(r"[*\[\]{},\\\0-\x1f]", "?", folder)


def is_listed(folder: str, patterns: Iterable[str]) -> bool:
    """Return whether a workspace's patterns name a folder, and none that begins with ! does."""
    names, found = folder.split("/")[:-1], False
    for pattern in patterns:
        if any(_matches(names, parts) for parts in _choices(pattern.removeprefix("!"))):
            if pattern.startswith("!"):
                return False
            found = True
    return found


def reader(root: Path, undone: Mapping[str, FileChange] | None = None) -> Read:
    """Return a function for the text of a small file under `root`, as it is with some changes `undone`."""

    def read(path: str) -> str:
        content = (undone[path].old or b"") if undone and path in undone else _small_file(root, path)
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    return read


@functools.cache
def _choices(pattern: str) -> list[list[str]]:
    """Return the parts of each pattern that one with braces stands for."""
    if braces := re.fullmatch(r"([^{}]*)\{([^{}]*)\}(.*)", pattern):
        return [each for word in braces[2].split(",") for each in _choices(braces[1] + word + braces[3])]
    return [folder_at("", pattern).split("/")[:-1]]


def _matches(names: Sequence[str], parts: Sequence[str]) -> bool:
    if parts and parts[0] == "**":
        return any(_matches(names[start:], parts[1:]) for start in range(len(names) + 1))
    if not (names and parts):
        return not (names or parts)
    return fnmatchcase(names[0], parts[0]) and _matches(names[1:], parts[1:])


def _small_file(root: Path, path: str) -> bytes:
    with contextlib.suppress(OSError, ValueError):  # a word need not be a file's name
        file = root / path
        if not path.startswith(("/", "..")) and file.is_file() and file.stat().st_size < _LONGEST_FILE:
            return file.read_bytes()
    return b""
