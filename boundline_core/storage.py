"""Reading what people wrote, and writing so that a crash leaves the old file or the new one."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boundline_core.errors import BoundlineError

#: The bytes in a megabyte, as the settings count it.
MB = 1_000_000
MAX_AUTHORED_CHARACTERS = 1_000_000
_NOT_TEXT = "it is not UTF-8 text; save it as UTF-8"
_FLAT = json.JSONEncoder(ensure_ascii=False)
_SORTED = json.JSONEncoder(sort_keys=True, check_circular=False)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(value: Any) -> str:
    """The hash of JSON data, whatever the order of its keys."""
    return digest(_SORTED.encode(value).encode())


def to_json(value: Any) -> bytes:
    # A file name that is not UTF-8 holds lone surrogates; their backslash form is valid JSON.
    return json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def to_flat_json(table: dict[str, Any]) -> bytes:
    """As `to_json`, with one line for each key. Python's encoder is ten times slower if it indents."""
    lines = [f'  "{key}": {_FLAT.encode(value)}' for key, value in table.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace")


def read_authored(path: Path | None, *, next_command: str) -> str:
    """The text of a file that a person saved, with any BOM and line endings. None is stdin."""
    try:
        with path.open(encoding="utf-8-sig") if path else os.fdopen(os.dup(0), encoding="utf-8-sig") as file:
            text = file.read(MAX_AUTHORED_CHARACTERS + 1)
    except OSError as error:
        problem = str(error.strerror).lower()
    except UnicodeDecodeError:
        problem = _NOT_TEXT
    else:
        if len(text) <= MAX_AUTHORED_CHARACTERS and "\0" not in text:
            return text
        is_long = len(text) > MAX_AUTHORED_CHARACTERS
        problem = f"it is larger than {MAX_AUTHORED_CHARACTERS:,} characters" if is_long else _NOT_TEXT
    message = f"Cannot read {path or 'stdin'}: {problem}."
    raise BoundlineError(message, code="file_unreadable", next_command=next_command)


def write_atomically(path: Path, data: bytes, *, mode: int | None = None, sync: bool = True) -> None:
    """Write, sync and rename. Without a `mode`, the umask decides. What can be made again needs no `sync`."""
    draft = draft_of(path)
    try:
        with draft.open("wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if sync:
        sync_path(path.parent)


def sync_path(path: Path) -> None:
    """Make a file's bytes, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def draft_of(path: Path) -> Path:
    """Where `path` is written before its rename. Fixed, so that recovery can sweep it up."""
    return path.with_name(f".boundline-{digest(os.fsencode(path.name))[:12]}.tmp")


@contextlib.contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Wait for the lock on this file, which is made if it is missing."""
    import fcntl

    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
