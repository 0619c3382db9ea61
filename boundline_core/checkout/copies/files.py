"""Copying and removing one file or folder."""

import fcntl
import os
import shutil
import stat
import sys

_FICLONE = 0x40049409


def copy_file(source: str, target: str) -> None:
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
            while os.sendfile(new.fileno(), old.fileno(), None, 1 << 30):
                pass


def remove(path: str) -> None:
    """Delete whatever is at `path`, even a read-only folder, and follow no link."""
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return
    if not is_folder:
        os.unlink(path)
        return
    os.chmod(path, stat.S_IRWXU)
    for name in os.listdir(path):
        remove(f"{path}/{name}")
    os.rmdir(path)
