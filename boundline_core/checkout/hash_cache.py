"""`hashes.json`, which spares the next command the hashing. It is only a cache, so a failure is no matter."""

import contextlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from boundline_core.records.tree import Entry
from boundline_core.storage import write_atomically

VERSION = 1

#: By path: a hash of the file's status, and its entry while that status lasts.
Hashes = dict[str, tuple[int, Entry]]


def load_hashes(file: Path, largest: int) -> Hashes | None:
    """Return the saved hashes, if they were taken with the same limit on a file's size."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        *header, rows = json.loads(file.read_bytes())
        if header == [VERSION, largest]:
            return {sys.intern(path): (stamp, Entry(name, mode)) for path, stamp, name, mode in rows}
    return None


def save_hashes(file: Path, largest: int, hashes: Hashes, paths: Iterable[str]) -> None:
    """Save the hashes of these paths."""
    rows = []
    for path in paths:
        if path in hashes:
            stamp, entry = hashes[path]
            rows.append((path, stamp, entry.digest, entry.mode))
    with contextlib.suppress(OSError):
        write_atomically(file, json.dumps([VERSION, largest, rows]).encode(), mode=0o600, sync=False)
