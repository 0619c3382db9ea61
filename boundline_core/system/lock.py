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

    layout.lock.parent.mkdir(exist_ok=True)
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
        with layout.liveness_lock.open("a") as liveness_lock:
            fcntl.lockf(liveness_lock, fcntl.LOCK_EX)
            _held.add(layout.liveness_lock)
            try:
                yield
            finally:
                _held.discard(layout.liveness_lock)


def is_locked(layout: Layout) -> bool:
    if layout.liveness_lock in _held:
        return True
    try:
        with layout.liveness_lock.open("rb") as liveness_lock:
            os.lockf(liveness_lock.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (PermissionError, BlockingIOError):
        return True
    return False
