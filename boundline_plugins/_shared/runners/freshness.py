"""Telling the reports that a check wrote from those that were there before it."""

import glob
import json
from collections.abc import Iterable
from pathlib import Path

from boundline_core.api import Invocation


def files_matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    # Unlike `Path.glob`, this takes absolute patterns.
    names = {name for each in patterns for name in glob.glob(each, root_dir=folder, recursive=True)}  # noqa: PTH207
    return [folder / name for name in sorted(names) if (folder / name).is_file()]


def note_earlier(invocation: Invocation, runner: str, files: Iterable[Path]) -> None:
    stamps = {str(file): _stamp(file) for file in files}
    (invocation.scratch / f"{runner}-earlier.json").write_text(json.dumps(stamps))


def written_since(invocation: Invocation, runner: str, files: Iterable[Path]) -> list[Path]:
    """Return those of the files that are not as `note_earlier` found them."""
    earlier = json.loads((invocation.scratch / f"{runner}-earlier.json").read_bytes())
    return [file for file in files if earlier.get(str(file)) != _stamp(file)]


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_ino, status.st_ctime_ns]
