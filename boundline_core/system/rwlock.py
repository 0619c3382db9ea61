"""A read-write lock for cancellable threads."""

import contextlib
import threading
from collections.abc import Iterator

from boundline_core.system.threads import TICK, go_on, is_abandoned, lineage_of, off_the_clock


class Turns:
    """A lock that many may share, or one may have alone. A strand may do whatever its parent may."""

    def __init__(self) -> None:
        self._moved = threading.Condition()
        self._held: list[tuple[threading.Thread, bool]] = []
        self._yielding: list[threading.Thread] = []  # they wait to be alone, so their shares are idle

    @contextlib.contextmanager
    def take(self, *, alone: bool) -> Iterator[None]:
        turn, lineage = (threading.current_thread(), alone), lineage_of()
        yielding = lineage if alone else []

        def is_free() -> bool:
            return not any(
                only or (alone and holder not in self._yielding)
                for holder, only in self._held
                if holder not in lineage and not is_abandoned(holder)
            )

        with off_the_clock(), self._moved:
            self._yielding += yielding
            try:
                while not self._moved.wait_for(is_free, TICK):
                    go_on()
            finally:
                for thread in yielding:
                    self._yielding.remove(thread)
            self._held.append(turn)
        try:
            yield
        finally:
            with self._moved:
                self._held.remove(turn)
                self._moved.notify_all()
