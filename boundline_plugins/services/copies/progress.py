"""A progress bar as text, for work that turns out to take a while."""

import time
from collections.abc import Callable

from boundline_core.api import MB

_WIDTH = 20
_SECONDS = 0.2  # before the first report, and between two


class ProgressBar:
    def __init__(self, title: str, total: int, report: Callable[[str], None]) -> None:
        self._title, self._total, self._report = title, total or 1, report
        self._done, self._due, self._is_shown = 0, time.monotonic() + _SECONDS, False

    def advance(self, size: int) -> None:
        self._done += size
        if time.monotonic() >= self._due:
            done = min(self._done, self._total)  # a file may have grown
            bar = "#" * (_WIDTH * done // self._total)
            self._report(f"{self._title} [{bar:<{_WIDTH}}] {done // MB:,} of {self._total // MB:,} MB")
            self._due, self._is_shown = time.monotonic() + _SECONDS, True

    def close(self) -> None:
        if self._is_shown:
            self._report("")
