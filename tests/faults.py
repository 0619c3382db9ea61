"""Stopping Boundline at one of its writes. Each function is a `prepare` for `forking.boundline`."""

import errno
import itertools
import os
import signal
import stat
from pathlib import Path


def _intercept(hook):
    """Call `hook` before each rename, and before each sync of a folder, which follows a rename."""

    def before(function, applies=lambda *arguments: True):
        def intercepted(*arguments):
            if applies(*arguments):
                hook()
            return function(*arguments)

        return intercepted

    os.replace, os.rename = before(os.replace), before(os.rename)
    os.fsync = before(os.fsync, lambda descriptor: stat.S_ISDIR(os.fstat(descriptor).st_mode))


def count(tally):
    def hook():
        with Path(tally).open("a") as file:
            file.write(".")

    _intercept(hook)


def kill(point):
    numbers = itertools.count(1)
    _intercept(lambda: next(numbers) == point and os.kill(os.getpid(), signal.SIGKILL))


def fill_disk(point):
    """That write fails, and so does every later one."""
    numbers = itertools.count(1)

    def hook():
        if next(numbers) >= point:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    _intercept(hook)


def interrupt(point):
    numbers = itertools.count(1)
    _intercept(lambda: next(numbers) == point and signal.raise_signal(signal.SIGINT))


def refuse_to_replace(name):
    replace = os.replace

    def refusing(source, target):
        if str(target).endswith(name):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        replace(source, target)

    os.replace = refusing
