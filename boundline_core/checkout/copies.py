"""A temporary copy of the tree, in which a project's checks can run."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from boundline_core.checkout.git import Git
from boundline_core.records.tree import Entry
from boundline_core.storage import MB

MOST_IGNORED_BYTES = 50 * MB  # of one ignored file or folder
MOST_IGNORED_FILES = 2000  # in one ignored folder


def copy_files(source: Path, target: Path, paths: Iterable[str]) -> None:
    """With their times, so that a build tool redoes only what is then replaced."""
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError, PermissionError):  # the original has none to read either
            shutil.copy2(source / path, target / path, follow_symlinks=False)


def put(file: Path, content: bytes, entry: Entry) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_link:
        file.symlink_to(os.fsdecode(content))
    else:
        file.write_bytes(content)
        file.chmod(stat.S_IMODE(entry.mode))


def copy_ignored(source: Path, target: Path, ignored: Iterable[str], environments: Collection[str]) -> None:
    """Link environments and large files. Build output is never linked, or a trial would overwrite it."""
    for path in ignored:
        found, place = source / path, target / path
        if os.path.lexists(place) or not place.parent.resolve().is_relative_to(target):
            continue
        if found.name in environments or (found.is_file() and found.stat().st_size > MOST_IGNORED_BYTES):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(found)
        elif (files := _few_files(found)) is not None:
            copy_files(source, target, (str(file.relative_to(source)) for file in files))


def lend_history(source: Path, target: Path) -> None:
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
