"""Which pool a workspace gets, if its code may refuse a path with a hidden folder such as `.cache` in it.

Nothing shows that beforehand. So each way in which a copy fails is tried in the spare pool, and
an empty file in the usual one, named after that failure, keeps the outcome.
"""

import contextlib
import os
import time
from pathlib import Path

from boundline_core.api import folders_for, pool_folders
from boundline_plugins._shared.object_store import digest

_MOVED, _STAYED = ".moved", ".stayed"
_SECONDS_TO_STAY = 3600  # as two failures with different causes can look alike


class Placement:
    """Where a workspace's checkouts belong, as of when this was made."""

    def __init__(self, workspace: Path) -> None:
        folders = folders_for(workspace)
        self._usual, self._has_moved = folders[0], bool(_marks(folders[0], _MOVED))
        self._could_help = [*map(_is_hidden, pool_folders())] == [True, False] and not _is_hidden(workspace)
        self.folders = folders[::-1] if self._has_moved else folders  # the best first
        self.abandoned = self.folders[1:] if self._has_moved or _marks(self._usual, _STAYED) else []

    def reconsider(self, slot: Path, failure: str) -> bool:
        """Learn of a failure in this slot. Return whether the next checkout will lie in a better place."""
        moved = self._usual / (digest(ascii(failure).encode())[:12] + _MOVED)
        stayed = moved.with_suffix(_STAYED)
        with contextlib.suppress(OSError):
            if slot.parent != self._usual:  # so the hidden folder was not the cause
                moved.replace(stayed)
            elif self._could_help and not (self._has_moved or _is_recent(stayed)):
                moved.touch()
                return True
        return False


def forget_placement(workspace: Path) -> None:
    usual = folders_for(workspace)[0]
    with contextlib.suppress(OSError):
        for mark in _marks(usual, _MOVED) + _marks(usual, _STAYED):
            mark.unlink()


def _marks(folder: Path, outcome: str) -> list[Path]:
    return list(folder.glob(f"*{outcome}")) if os.path.isdir(folder) else []


def _is_recent(mark: Path) -> bool:
    return mark.exists() and time.time() - mark.stat().st_mtime < _SECONDS_TO_STAY


def _is_hidden(path: Path) -> bool:
    return any(name.startswith(".") for name in path.parts)
