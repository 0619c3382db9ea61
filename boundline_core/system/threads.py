"""Threads that can be timed and cancelled."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from boundline_core.system.heap import share_one_heap

T = TypeVar("T")

TICK = 0.05  # seconds between looks at a clock or a stop flag
_GRACE, _GRACE_IN_EFFECT = 1, 15  # seconds for a stopped thread to unwind


class Cancelled(BaseException):
    """Unwinds a thread that was told to stop."""


class CancellableThread(threading.Thread, Generic[T]):
    """A thread cannot be killed. One that does not stop is `abandoned`, and can record nothing more."""

    def __init__(self, work: Callable[[], T], ended: threading.Event) -> None:
        super().__init__(daemon=True)
        self.parent = threading.current_thread()
        self.result: T | None = None
        self.error: BaseException | None = None
        self.stopped = self.abandoned = self.done = False
        self.pauses = 0  # how many `timeout_paused` blocks it is in
        self.spent = 0.0
        self._work, self._ended = work, ended

    def run(self) -> None:
        try:
            self.result = self._work()
        except BaseException as error:
            self.error = error
        self.done = True
        self._ended.set()


def run_in_parallel(
    works: Sequence[Callable[[], T]], limit: float = math.inf, *, patient: bool = False
) -> list[CancellableThread[T]]:
    """Run these side by side. One whose own time passes `limit` is `stopped`.

    An error stops them all or, if `patient`, is raised once they have ended.
    """
    share_one_heap()
    ended = threading.Event()
    threads = [CancellableThread(work, ended) for work in works]
    with timeout_paused():
        try:
            for thread in threads:
                thread.start()
            while running := [each for each in threads if not (each.done or each.stopped)]:
                began = time.monotonic()
                ended.wait(TICK)
                ended.clear()
                if _first_error(threads) and not patient:
                    break
                for thread in (each for each in running if not (each.pauses or each.done)):
                    thread.spent += time.monotonic() - began
                    thread.stopped = thread.spent > limit
            error = _first_error(threads)
        finally:
            _stop([thread for thread in threads if thread.is_alive() and not thread.done])
    if error:
        raise error
    return threads


@contextlib.contextmanager
def in_background(work: Callable[[], T]) -> Iterator[CancellableThread[T]]:
    """Run `work` beside the block, and then wait for it. An error in the block stops it."""
    share_one_heap()
    ended = threading.Event()
    thread = CancellableThread(work, ended)
    thread.start()
    try:
        yield thread
        while not ended.wait(TICK):
            raise_if_cancelled()
    finally:
        _stop([] if thread.done else [thread])
    if thread.error:
        raise thread.error


def raise_if_cancelled() -> None:
    """Raise `Cancelled` if this thread is to stop."""
    if any(isinstance(each, CancellableThread) and each.stopped for each in lineage_of()):
        raise Cancelled


def reset_timeout() -> None:
    if isinstance(thread := threading.current_thread(), CancellableThread):
        thread.spent = 0


def is_abandoned(thread: threading.Thread | None = None) -> bool:
    return any(isinstance(each, CancellableThread) and each.abandoned for each in lineage_of(thread))


@contextlib.contextmanager
def timeout_paused() -> Iterator[None]:
    """Do not count this time against the thread's limit, as it waits for an effect or a lock."""
    if not isinstance(thread := threading.current_thread(), CancellableThread):
        yield
        return
    thread.pauses += 1
    try:
        yield
    finally:
        thread.pauses -= 1


def lineage_of(thread: threading.Thread | None = None) -> list[threading.Thread]:
    """Return a thread, by default the current one, and those that started it."""
    line = [thread or threading.current_thread()]
    while isinstance(last := line[-1], CancellableThread):
        line.append(last.parent)
    return line


def _first_error(threads: Sequence[CancellableThread[T]]) -> BaseException | None:
    return next((thread.error for thread in threads if thread.error and not thread.stopped), None)


def _stop(threads: Sequence[CancellableThread[T]]) -> None:
    began = time.monotonic()
    for thread in threads:
        thread.stopped = True
    try:
        for thread in threads:
            while not thread.done and time.monotonic() - began < (
                _GRACE_IN_EFFECT if thread.pauses else _GRACE
            ):
                thread.join(TICK)
    finally:
        for thread in threads:
            thread.abandoned = True
