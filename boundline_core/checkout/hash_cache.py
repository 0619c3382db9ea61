"""`hashes.json`, which spares the next command the hashing. It is only a cache, so a failure is no matter."""

import contextlib
import functools
import io
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from boundline_core.records.tree import Entry
from boundline_core.storage import write_atomically

VERSION = 1
_AT_ONCE = 1000  # rows; encoding all at once takes three times the memory

#: By path: a hash of the file's status, and its entry while that status lasts.
Hashes = dict[str, tuple[int, Entry]]


def load_hashes(file: Path, largest: int) -> Hashes | None:
    """Return the saved hashes, if they were taken with the same limit on a file's size."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        *header, rows = json.loads(file.read_bytes())
        if header == [VERSION, largest]:
            shared = functools.cache(int)  # the files have a few modes between them
            return {sys.intern(path): (stamp, Entry(name, shared(mode))) for path, stamp, name, mode in rows}
    return None


def save_hashes(file: Path, largest: int, hashes: Hashes, paths: Iterable[str]) -> None:
    """Save the hashes of these paths."""
    known, text = [path for path in paths if path in hashes], io.BytesIO()
    text.write(f"[{VERSION}, {largest}, [".encode())
    for start in range(0, len(known), _AT_ONCE):
        rows = []
        for path in known[start : start + _AT_ONCE]:
            stamp, entry = hashes[path]
            rows.append((path, stamp, entry.digest, entry.mode))
        text.write(f"{', ' if start else ''}{json.dumps(rows)[1:-1]}".encode())
    text.write(b"]]")
    with contextlib.suppress(OSError):
        write_atomically(file, text.getvalue(), mode=0o600, sync=False)
