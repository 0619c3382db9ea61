"""Where a report goes. It replaces an earlier report, and no other file."""

import os
from pathlib import Path

from boundline_core.api import BoundlineError, write_atomically

FOLDER = ".boundline/reports"
_MARK, _HEAD_BYTES = b'<meta name="generator" content="Boundline">', 500


def place_for(root: Path, session: str, wanted: str | None) -> Path:
    place = _own_folder(root) if wanted is None else Path(wanted)
    is_folder = place.is_dir() or str(wanted).endswith("/")
    path = Path(os.path.realpath(place / f"{session}.html" if is_folder else place))
    if not path.parent.is_dir():
        raise _unwritable(f"There is no folder {path.parent}.")
    if os.path.lexists(path) and not _is_report(path):
        raise _unwritable(f"{path} exists, and is not a report.")
    return path


def write(path: Path, page: bytes) -> None:
    try:
        write_atomically(path, page, sync=False)
    except OSError as error:
        raise _unwritable(f"Cannot write {path}: {str(error.strerror).lower()}.") from None


def _own_folder(root: Path) -> Path:
    """It ignores itself, as a workspace's `.gitignore` may be older than its reports."""
    folder = root / FOLDER
    try:
        folder.mkdir(0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            write_atomically(folder / ".gitignore", b"*\n", sync=False)
    except OSError as error:
        raise _unwritable(f"Cannot write in {folder}: {str(error.strerror).lower()}.") from None
    return folder


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK in file.read(_HEAD_BYTES)


def _unwritable(message: str) -> BoundlineError:
    return BoundlineError(message, code="file_unwritable", next_command="boundline report -o FILE")
