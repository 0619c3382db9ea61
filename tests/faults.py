"""Stopping Boundline at one of its writes. Each function is a `prepare` for `forking.boundline`."""

import errno
import itertools
import os
import shutil
import signal
import stat
import sys
from pathlib import Path

from boundline_plugins.services.copies import files


def _intercept(hook):
    """Call `hook` with the path of each write.

    Those are the renames, the syncs of folders that follow them, and the source files that a checkout gets.
    """

    def before(function, applies=lambda *arguments: True):
        def intercepted(*arguments):
            if applies(*arguments):
                hook(str(arguments[-1]))
            return function(*arguments)

        return intercepted

    def audit(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write and "/checkouts/" in (path := str(arguments[0])) and path.endswith((".py", ".git/HEAD")):
            hook(path)

    sys.addaudithook(audit)
    os.replace, os.rename = before(os.replace), before(os.rename)
    os.fsync = before(os.fsync, lambda descriptor: stat.S_ISDIR(os.fstat(descriptor).st_mode))


def count_scans(tally):
    """Mark in `tally` each listing of all the files."""

    def audit(event, arguments):
        if event == "subprocess.Popen" and "--stage" in arguments[1]:
            with tally.open("a") as file:
                file.write(".")

    sys.addaudithook(audit)


def count(tally):
    def hook(path):
        with Path(tally).open("a") as file:
            print(path, file=file)

    _intercept(hook)


def kill(point):
    numbers = itertools.count(1)
    _intercept(lambda _: next(numbers) == point and os.kill(os.getpid(), signal.SIGKILL))


def fill_disk(point):
    """That write fails, and so does every later one."""
    numbers = itertools.count(1)

    def hook(_):
        if next(numbers) >= point:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    _intercept(hook)


def interrupt(point):
    numbers = itertools.count(1)
    _intercept(lambda _: next(numbers) == point and signal.raise_signal(signal.SIGINT))


def delete_checkout(point):
    """As when the user clears their cache."""
    numbers, pool = itertools.count(1), Path.home() / ".cache/boundline/checkouts"
    _intercept(lambda _: next(numbers) == point and shutil.rmtree(pool, ignore_errors=True))


def refuse_to_replace(name):
    replace = os.replace

    def refusing(source, target):
        if str(target).endswith(name):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        replace(source, target)

    os.replace = refusing


def stop_copying(how):
    """Leave `test_calc.py` half copied."""
    copy_file = files.copy_file

    def stopping(source, target, size):
        if not source.endswith("test_calc.py"):
            return copy_file(source, target, size)
        copy_file(source, target, size // 2)
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "fill":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return shutil.rmtree(target.partition("/checkouts/")[0])

    files.copy_file = stopping
