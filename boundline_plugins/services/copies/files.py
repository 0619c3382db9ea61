"""Listing, copying and removing files. Nothing here follows a link in the copy."""

import contextlib
import fcntl
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import is_folder, parents

_FICLONE = 0x40049409


def statuses(folder: str) -> dict[str, os.stat_result]:
    """Return the status of each entry of a folder, by name. A folder's name ends in a slash."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}
    found = {}
    try:
        for name in os.listdir(descriptor):
            try:
                info = os.lstat(name, dir_fd=descriptor)
            except (FileNotFoundError, PermissionError):
                continue
            found[f"{name}/" if stat.S_ISDIR(info.st_mode) else name] = info
    finally:
        os.close(descriptor)
    return found


def status(path: str) -> os.stat_result | None:
    """Return the status of what is at a path, which may end in a slash even if it is a link."""
    try:
        return os.lstat(path.rstrip("/"))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None


def size_of(folder: Path) -> int:
    """Return the bytes of all the files in a folder."""
    size, pending = 0, [f"{folder}/"]
    while pending:
        place = pending.pop()
        for name, info in statuses(place).items():
            if is_folder(name):
                pending.append(place + name)
            else:
                size += info.st_size
    return size


def copy_file(source: str, target: str, size: int) -> None:
    """Make `target`, which does not exist, a copy of a file's bytes. It is copy-on-write where it can be."""
    if sys.platform == "darwin":
        import ctypes

        if ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0):
            shutil.copyfile(source, target)
        return
    with open(source, "rb", 0) as old, open(target, "xb", 0) as new:
        try:
            fcntl.ioctl(new, _FICLONE, old.fileno())
        except OSError:
            while size > 0 and (sent := os.sendfile(new.fileno(), old.fileno(), None, size)):
                size -= sent


def remove(path: str) -> None:
    """Delete whatever is at `path`, even a read-only folder."""
    path = path.rstrip("/")
    if not (info := status(path)):
        return
    if not stat.S_ISDIR(info.st_mode):
        os.unlink(path)
        return
    if info.st_mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(path, stat.S_IRWXU)
    for name in os.listdir(path):
        remove(f"{path}/{name}")
    os.rmdir(path)


def open_folder(path: str) -> int | None:
    """Make `path` a real folder that can be written. Return the mode that it had, or None if it is new."""
    path = path.rstrip("/")
    info = status(path)
    if info and stat.S_ISDIR(info.st_mode):
        if info.st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(path, info.st_mode | stat.S_IRWXU)
        return info.st_mode
    if info:
        os.unlink(path)
    os.mkdir(path)
    return None


@contextlib.contextmanager
def writable(top: Path, folder: str) -> Iterator[None]:
    """Open a folder and those that lead to it from `top`, and then give them their modes back."""
    with contextlib.ExitStack() as stack:
        for each in dict.fromkeys(["", *parents(folder), folder]):
            mode = open_folder(f"{top}/{each}")
            if mode and mode & stat.S_IRWXU != stat.S_IRWXU:
                stack.callback(os.chmod, f"{top}/{each}", mode)
        yield


def is_blocked(top: Path, path: str) -> bool:
    """Return whether a file or a link stands where `path` needs a folder."""
    found = (status(f"{top}/{folder}") for folder in parents(path))
    return any(info and not stat.S_ISDIR(info.st_mode) for info in found)


def next_tick(folder: Path) -> int:
    """Wait until the file system's clock has moved on, and return its time, by touching a folder.

    Whatever was written before is older than that time, and nothing that is written afterwards is.
    """

    def now() -> int:
        os.utime(folder)
        return folder.stat().st_ctime_ns

    began = now()
    while (time_ns := now()) == began:
        time.sleep(0.0005)
    return time_ns
