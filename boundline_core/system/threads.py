"""Parallel work that can be timed and stopped, and the turns that it takes at the files."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from boundline_core.system.heap import share_one_heap

T = TypeVar("T")

TICK = 0.05  # seconds between looks at a clock or a stop flag
_GRACE, _GRACE_IN_EFFECT = 1, 15  # seconds for a stopped strand to unwind


class Cancelled(BaseException):
    """Unwinds a strand that was told to stop."""


class Strand(threading.Thread, Generic[T]):
    """A thread cannot be killed. One that does not stop is `abandoned`, and can record nothing more."""

    def __init__(self, work: Callable[[], T], ended: threading.Event) -> None:
        super().__init__(daemon=True)
        self.parent = threading.current_thread()
        self.result: T | None = None
        self.error: BaseException | None = None
        self.stopped = self.abandoned = self.done = False
        self.waits = 0  # how deep it is in effects, whose time is not its own
        self.spent = 0.0
        self._work, self._ended = work, ended

    def run(self) -> None:
        try:
            self.result = self._work()
        except BaseException as error:
            self.error = error
        self.done = True
        self._ended.set()


def together(
    works: Sequence[Callable[[], T]], limit: float = math.inf, *, patient: bool = False
) -> list[Strand[T]]:
    """Run these side by side. One whose own time passes `limit` is `stopped`.

    An error stops them all or, if `patient`, is raised once they have ended.
    """
    share_one_heap()
    ended = threading.Event()
    strands = [Strand(work, ended) for work in works]
    with off_the_clock():
        try:
            for strand in strands:
                strand.start()
            while running := [each for each in strands if not (each.done or each.stopped)]:
                began = time.monotonic()
                ended.wait(TICK)
                ended.clear()
                if _first_error(strands) and not patient:
                    break
                for strand in (each for each in running if not (each.waits or each.done)):
                    strand.spent += time.monotonic() - began
                    strand.stopped = strand.spent > limit
            error = _first_error(strands)
        finally:
            _stop([strand for strand in strands if strand.is_alive() and not strand.done])
    if error:
        raise error
    return strands


def go_on() -> None:
    """Raise `Cancelled` if this strand is to stop."""
    if any(isinstance(each, Strand) and each.stopped for each in lineage_of()):
        raise Cancelled


def restart_clock() -> None:
    if isinstance(strand := threading.current_thread(), Strand):
        strand.spent = 0


def is_abandoned(thread: threading.Thread | None = None) -> bool:
    return any(isinstance(each, Strand) and each.abandoned for each in lineage_of(thread))


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    if not isinstance(strand := threading.current_thread(), Strand):
        yield
        return
    strand.waits += 1
    try:
        yield
    finally:
        strand.waits -= 1


def lineage_of(thread: threading.Thread | None = None) -> list[threading.Thread]:
    line = [thread or threading.current_thread()]
    while isinstance(last := line[-1], Strand):
        line.append(last.parent)
    return line


def _first_error(strands: Sequence[Strand[T]]) -> BaseException | None:
    return next((strand.error for strand in strands if strand.error and not strand.stopped), None)


def _stop(strands: Sequence[Strand[T]]) -> None:
    began = time.monotonic()
    for strand in strands:
        strand.stopped = True
    try:
        for strand in strands:
            while not strand.done and time.monotonic() - began < (
                _GRACE_IN_EFFECT if strand.waits else _GRACE
            ):
                strand.join(TICK)
    finally:
        for strand in strands:
            strand.abandoned = True
