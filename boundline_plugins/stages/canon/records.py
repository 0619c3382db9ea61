"""What Boundline remembers of Canon's runs. Without it, the next `govern` starts a new one."""

import contextlib
import json
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import BoundlineError, dump, parse, write_atomically

FOLDER = ".boundline/handoffs/canon"
VERSION = 1


@attrs.frozen(kw_only=True)
class Record:
    version: int = VERSION
    request: dict[str, Any]
    run_ref: str
    status: str
    documents: dict[str, str] = attrs.Factory(dict)  # the text of each, by path, if the packet is reusable


def save(workspace: Path, record: Record) -> None:
    (workspace / FOLDER).mkdir(parents=True, exist_ok=True)
    write_atomically(
        workspace / FOLDER / f"{record.run_ref}.json", json.dumps(dump(record), indent=2).encode()
    )


def latest_first(workspace: Path) -> list[Record]:
    found = []
    for file in sorted((workspace / FOLDER).glob("*.json"), key=lambda file: -file.lstat().st_mtime_ns):
        with contextlib.suppress(OSError, ValueError, BoundlineError):
            found.append(parse(json.loads(file.read_bytes()), Record, origin=file.name, next_command=""))
    return [record for record in found if record.version == VERSION]
