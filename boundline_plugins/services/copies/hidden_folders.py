"""Which pool a workspace gets, if its code may refuse a path with a hidden folder such as `.cache` in it.

Nothing shows that beforehand. So each way in which a copy fails is tried once in the spare pool, and
an empty file in the usual one, named after that failure, keeps the outcome.
"""

import os
from pathlib import Path

from boundline_core.api import folders_for, pool_folders
from boundline_plugins._shared.object_store import digest

_MOVED, _STAYED = ".moved", ".stayed"


def folders_by_preference(workspace: Path) -> list[Path]:
    """Return the workspace's folder in each pool, the best first."""
    folders = folders_for(workspace)
    return folders[::-1] if _has(folders[0], _MOVED) else folders


def abandoned_folders(workspace: Path) -> list[Path]:
    """Return the workspace's folder in the pool that it has moved out of, if it has ever moved."""
    usual = folders_for(workspace)[0]
    return folders_by_preference(workspace)[1:] if _has(usual, _MOVED) or _has(usual, _STAYED) else []


def leave_hidden_folder(workspace: Path, failure: str) -> bool:
    """Prefer the spare pool from now on, unless that cannot help with this failure. Return whether it may."""
    if [_is_hidden(pool) for pool in pool_folders()] != [True, False] or _is_hidden(workspace):
        return False
    usual = folders_for(workspace)[0]
    moved = usual / (digest(ascii(failure).encode())[:12] + _MOVED)
    try:
        if moved.exists():
            moved.replace(moved.with_suffix(_STAYED))
        if _has(usual, _MOVED) or moved.with_suffix(_STAYED).exists():
            return False
        moved.touch()
    except OSError:  # then the spare one is in use already
        return False
    return True


def _has(folder: Path, outcome: str) -> bool:
    return os.path.isdir(folder) and any(folder.glob(f"*{outcome}"))


def _is_hidden(path: Path) -> bool:
    return any(name.startswith(".") for name in path.parts)
