"""Taking turns with the user's other runs on this machine, of whichever workspace."""

import contextlib
import fcntl
import time
from collections.abc import Callable, Iterator

import platformdirs

from boundline_core.system import threads


@contextlib.contextmanager
def machine_lock(name: str, on_wait: Callable[[], None]) -> Iterator[None]:
    """Wait for the lock of this name. The wait can be cancelled, and is on no guardian's time."""
    folder = platformdirs.user_state_path("boundline", ensure_exists=True)
    with (folder / f"{name}.lock").open("a") as lock:
        with threads.timeout_paused():
            has_waited = False
            while not _try_lock(lock.fileno()):
                if not has_waited:
                    on_wait()
                has_waited = True
                threads.raise_if_cancelled()
                time.sleep(threads.TICK)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
