"""How long a session has been running."""

import contextlib
import time
from collections.abc import Iterator

from boundline_core.journal.session import Session


class Clock:
    """It goes on from the time in the journal, and runs only during a run."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._zero: float | None = None  # on the monotonic clock, while this one runs

    @property
    def seconds(self) -> float | None:
        """All that the session's runs have taken, or None while the clock stands."""
        return None if self._zero is None else time.monotonic() - self._zero

    def running(self) -> contextlib.AbstractContextManager[None]:
        return self._switched(True)

    def stopped(self) -> contextlib.AbstractContextManager[None]:
        """Let the clock stand, as while a person decides."""
        return self._switched(False)

    @contextlib.contextmanager
    def _switched(self, running: bool) -> Iterator[None]:
        was_running = self._zero is not None
        self._set(running)
        try:
            yield
        finally:
            self._set(was_running)

    def _set(self, running: bool) -> None:
        self._zero = time.monotonic() - self._session.spending.seconds if running else None
