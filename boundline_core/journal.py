"""The journal: one immutable, hash-chained JSON file for each event of a session."""

import datetime
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from boundline_core.errors import BoundlineError
from boundline_core.layout import event_file, too_new
from boundline_core.storage import digest, fingerprint, to_json, write_atomically

VERSION = 1
CORE = "core"
INLINE_BYTES = 2048


@attrs.frozen(kw_only=True)
class Event:
    """Something that happened. `source` is `core`, or a plugin such as `guardians.checks`."""

    seq: int
    time: str
    source: str
    kind: str
    summary: str
    data: Mapping[str, Any]


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")


class Journal:
    """Reads a session's events, checking the chain, and appends to them.

    A large value is kept once, under its hash, in `content/`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.events: list[Event] = []
        self._head = ""
        count = sum(1 for _ in folder.glob("[0-9]*.json"))
        for seq in range(1, count + 1):
            self.events.append(self._read(event_file(folder, seq)))

    def append(self, source: str, kind: str, summary: str, data: Mapping[str, Any]) -> Event:
        event = Event(
            seq=len(self.events) + 1, time=now(), source=source, kind=kind, summary=summary, data=data
        )
        stored = {key: name for key, value in data.items() if (name := self._store(value))}
        record = {
            "version": VERSION,
            **attrs.asdict(event, recurse=False),
            "data": {key: value for key, value in data.items() if key not in stored},
            "stored": stored,
            "previous": self._head,
        }
        head = fingerprint(record)
        write_atomically(event_file(self.folder, event.seq), to_json({**record, "hash": head}))
        self._head = head
        self.events.append(event)
        return event

    def _store(self, value: Any) -> str | None:
        content = to_json(value)
        if len(content) <= INLINE_BYTES:
            return None
        path = self._content_path(digest(content))
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, content)
        return path.stem

    def _content_path(self, name: str) -> Path:
        return self.folder / "content" / f"{name}.json"

    def _read(self, path: Path) -> Event:
        try:
            record = json.loads(path.read_bytes())
            if record["version"] != VERSION:
                raise too_new(path, record["version"])
            claimed = record.pop("hash")
            if claimed != fingerprint(record) or record.pop("previous") != self._head:
                raise ValueError("its hash does not fit the chain")
            for key, name in record.pop("stored").items():
                content = self._content_path(name).read_bytes()
                if digest(content) != name:
                    raise ValueError(f"its content {name} was altered")
                record["data"][key] = json.loads(content)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BoundlineError(
                f"The trace {path} is damaged ({error}). It was kept, but its session cannot go on.",
                code="trace_damaged",
                next_command='boundline goal "TEXT"',
            ) from error
        self._head = claimed
        del record["version"]
        return Event(**record)


def read_events(folder: Path) -> list[Event]:
    """The events of the session whose traces are in `folder`."""
    return Journal(folder).events
