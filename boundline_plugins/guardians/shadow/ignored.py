"""The files and folders that git ignores, which may be the only copies of what they hold."""

import os
import posixpath
from collections.abc import Collection

from boundline_core.api import Services

MOST = 500
_MADE_ANEW = (
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".coverage",
    "coverage",
)


def precious(services: Services) -> list[str]:
    """Those that are there now, and were ignored when a run began."""
    events = services.events("tree.left_out", source="core")
    paths = (path.rstrip("/") for event in events for path in event.data["paths"])
    kept = (
        path for path in paths if posixpath.basename(path) not in _MADE_ANEW and not path.endswith(".pyc")
    )
    return [path for path in kept if os.path.lexists(services.root / path)][:MOST]


def overlapping(named: Collection[str], services: Services) -> list[str]:
    def overlap(a: str, b: str) -> bool:
        return b == "." or f"{a}/".startswith(f"{b}/") or b.startswith(f"{a}/")

    return [path for path in precious(services) if any(overlap(path, name) for name in named)]
