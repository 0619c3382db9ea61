"""The files and folders that git ignores, which may be the only copies of what they hold."""

import os
import posixpath
from collections.abc import Collection

from boundline_core.api import PathsLeftOut, Services

MOST = 500
_CACHES = (
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".coverage",
    "coverage",
)


def irreplaceable(services: Services) -> list[str]:
    """Return those that are there now and were ignored when a run began, less the caches."""
    found = []
    for event in services.events_of(PathsLeftOut):
        for name in event.paths:
            path = name.rstrip("/")
            is_cache = posixpath.basename(path) in _CACHES or path.endswith(".pyc")
            if not is_cache and os.path.lexists(services.root / path):
                found.append(path)
    return found[:MOST]


def overlapping(named: Collection[str], services: Services) -> list[str]:
    """Return the irreplaceable paths that hold one of `named`, or lie in one."""

    def overlap(a: str, b: str) -> bool:
        return b == "." or f"{a}/".startswith(f"{b}/") or b.startswith(f"{a}/")

    return [path for path in irreplaceable(services) if any(overlap(path, name) for name in named)]
