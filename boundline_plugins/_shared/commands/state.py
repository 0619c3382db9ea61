"""What is remembered between commands. It lies with the user, so it is no part of any project."""

import contextlib
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any, TypeVar

import cattrs
import platformdirs

from boundline_core.api import dump, load, write_atomically
from boundline_plugins._shared.object_store import digest

T = TypeVar("T")
VERSION = 1


def place(kind: str, *names: object) -> Path:
    return platformdirs.user_state_path("boundline") / kind / digest(os.fsencode(repr(names)))[:32]


def read(file: Path, kind: type[T]) -> T | None:
    """Return the stored record, or None if it is missing, damaged or of another version."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, cattrs.BaseValidationError):
        stored = json.loads(file.read_bytes())
        if stored["version"] == VERSION:
            return load(stored["data"], kind)
    return None


def write(file: Path, record: Any) -> None:
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    content = json.dumps({"version": VERSION, "data": dump(record)}).encode()
    write_atomically(file, content, mode=0o600, sync=False)


def sweep(folder: Path, seconds: float) -> None:
    """Delete what lies in a folder and has not been written for this long."""
    with contextlib.suppress(OSError):  # another process may be sweeping too
        for entry in folder.iterdir():
            if time.time() - entry.stat().st_mtime > seconds:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
