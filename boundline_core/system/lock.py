"""One writer, whom readers can notice without waiting. The kernel frees both locks if it dies."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from boundline_core.errors import BoundlineError, Exit
from boundline_core.layout import Layout

_held: set[Path] = set()  # a process cannot see its own `lockf`, and loses it by looking


@contextlib.contextmanager
def hold_lock(layout: Layout) -> Iterator[None]:
    import fcntl

    layout.running.mkdir(exist_ok=True)
    with layout.lock.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BoundlineError(
                f"Another Boundline command (process {layout.lock.read_text()}) holds this workspace.",
                code="workspace_locked",
                next_command="boundline status",
                exit_code=Exit.PAUSED,
            ) from None
        lock.truncate(0)
        with contextlib.suppress(OSError):  # `prune` must work on a full disk
            os.write(lock.fileno(), str(os.getpid()).encode())
        with layout.beacon.open("a") as beacon:
            fcntl.lockf(beacon, fcntl.LOCK_EX)
            _held.add(layout.beacon)
            try:
                yield
            finally:
                _held.discard(layout.beacon)


def writer_lives(layout: Layout) -> bool:
    if layout.beacon in _held:
        return True
    try:
        with layout.beacon.open("rb") as beacon:
            os.lockf(beacon.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (PermissionError, BlockingIOError):
        return True
    return False
