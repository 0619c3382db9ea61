"""A read-write lock for cancellable threads."""

import contextlib
import threading
from collections.abc import Iterator

from boundline_core.system.threads import TICK, is_abandoned, lineage_of, raise_if_cancelled, timeout_paused


class ReadWriteLock:
    """A lock that many may share, or one may hold exclusively. A thread may do whatever its parent may."""

    def __init__(self) -> None:
        self._released = threading.Condition()
        self._holders: list[tuple[threading.Thread, bool]] = []  # each, and whether it is exclusive
        self._upgrading: list[
            threading.Thread
        ] = []  # they wait for exclusive access, so their shares are idle

    @contextlib.contextmanager
    def hold(self, *, exclusive: bool) -> Iterator[None]:
        holder, lineage = (threading.current_thread(), exclusive), lineage_of()
        upgrading = lineage if exclusive else []
        with timeout_paused(), self._released:
            self._upgrading += upgrading
            try:
                while not self._released.wait_for(lambda: self._is_free(lineage, exclusive), TICK):
                    raise_if_cancelled()
            finally:
                for thread in upgrading:
                    self._upgrading.remove(thread)
            self._holders.append(holder)
        try:
            yield
        finally:
            with self._released:
                self._holders.remove(holder)
                self._released.notify_all()

    def _is_free(self, lineage: list[threading.Thread], exclusive: bool) -> bool:
        for thread, is_exclusive in self._holders:
            if thread in lineage or is_abandoned(thread):
                continue
            if is_exclusive or (exclusive and thread not in self._upgrading):
                return False
        return True
