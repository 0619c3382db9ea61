"""The locks of a workspace. The kernel frees those of a process that dies.

- A *session's lock* is for writing its journal, and for adding to the checkpoints.
- The *folder's lock* is for writing the user's files. Held while no session is, it keeps every session out.
- A *turn* is for a moment's work on what the sessions share. It is the only one that is always waited for.

The first two each have a liveness lock, which readers can test without taking anything.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from boundline_core.errors import BoundlineError, Exit
from boundline_core.layout import Layout
from boundline_core.storage import file_lock

#: The thread that holds each lock. A process cannot see its own `lockf`, and loses it by looking.
_holders: dict[Path, int] = {}


@contextlib.contextmanager
def folder_lock(layout: Layout, *, wait: float = 0) -> Iterator[None]:
    """Be the one who may write the user's files, or exit 4 after `wait` seconds. Its holder may nest it."""
    if _is_mine(layout.liveness_lock):
        yield
        return
    layout.lock.parent.mkdir(exist_ok=True)
    with _exclusive(layout.lock, layout.liveness_lock, "this workspace", wait):
        yield


@contextlib.contextmanager
def session_lock(layout: Layout) -> Iterator[None]:
    """Be the one writer of the session that `layout` is for, or exit 4."""
    with contextlib.ExitStack() as held:
        with turn(layout):
            if _is_held_whole(layout) and not _is_mine(layout.liveness_lock):
                raise _refusal(layout.lock, "this workspace")
            layout.running.mkdir(parents=True, exist_ok=True)
            what = f"the session {layout.state.name}"
            held.enter_context(_exclusive(layout.session_lock, layout.session_liveness_lock, what))
        yield


@contextlib.contextmanager
def workspace_lock(layout: Layout) -> Iterator[None]:
    """Hold the folder and keep every session out, or exit 4."""
    with folder_lock(layout):
        with turn(layout):
            if live := _live_sessions(layout):
                raise _refusal(live[0].session_lock, f"the session {live[0].state.name}")
        yield


@contextlib.contextmanager
def turn(layout: Layout) -> Iterator[None]:
    """Wait for a turn at what the sessions share. No session is opened meanwhile. Its holder may nest it."""
    if _is_mine(layout.turn_lock):
        yield
        return
    layout.turn_lock.parent.mkdir(exist_ok=True)
    with file_lock(layout.turn_lock), _noted(layout.turn_lock):
        yield


def folder_is_held(layout: Layout) -> bool:
    return _is_live(layout.liveness_lock)


def session_is_held(layout: Layout) -> bool:
    """Whether a command holds the session that `layout` is for."""
    return _is_live(layout.session_liveness_lock)


def is_busy(layout: Layout, session: Path | None) -> bool:
    """Whether a command holds the session in this folder, or else the whole workspace."""
    return bool(session and session_is_held(layout.for_session(session.name))) or _is_held_whole(layout)


def is_alone(layout: Layout) -> bool:
    """Whether nobody writes but the caller, and the session that `layout` is for. It lasts for the `turn`."""
    if folder_is_held(layout) and not _is_mine(layout.liveness_lock):
        return False
    return all(live.state == layout.state for live in _live_sessions(layout))


def _is_held_whole(layout: Layout) -> bool:
    """Whether the folder is held for no session: by `workspace_lock`, or by 0.1.0, which has no other."""
    return folder_is_held(layout) and not _live_sessions(layout)


def _live_sessions(layout: Layout) -> list[Layout]:
    sessions = [layout.for_session(state.name) for state in layout.states.glob("[0-9]*")]
    return list(filter(session_is_held, sessions))


@contextlib.contextmanager
def _exclusive(path: Path, liveness_path: Path, what: str, wait: float = 0) -> Iterator[None]:
    import fcntl

    deadline = time.monotonic() + wait
    with path.open("a") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise _refusal(path, what) from None
                time.sleep(0.02)
        lock.truncate(0)
        with contextlib.suppress(OSError):  # `prune` must work on a full disk
            os.write(lock.fileno(), str(os.getpid()).encode())
        with _noted(liveness_path), liveness_path.open("a") as liveness_lock:
            fcntl.lockf(liveness_lock, fcntl.LOCK_EX)
            yield


@contextlib.contextmanager
def _noted(path: Path) -> Iterator[None]:
    import threading

    _holders[path] = threading.get_ident()
    try:
        yield
    finally:
        del _holders[path]


def _is_mine(path: Path) -> bool:
    import threading

    return _holders.get(path) == threading.get_ident()


def _is_live(path: Path) -> bool:
    if path in _holders:
        return True
    try:
        with path.open("rb", buffering=0) as liveness_lock:
            os.lockf(liveness_lock.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (PermissionError, BlockingIOError):
        return True
    return False


def _refusal(lock: Path, what: str) -> BoundlineError:
    return BoundlineError(
        f"Another Boundline command (process {lock.read_text()}) holds {what}.",
        code="workspace_locked",
        next_command="boundline status",
        exit_code=Exit.PAUSED,
    )
