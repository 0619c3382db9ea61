"""The journal: one immutable, hash-chained JSON file for each event of a session."""

import datetime
import errno
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from boundline_core.errors import BoundlineError
from boundline_core.layout import STATE_GOAL, event_file, too_new
from boundline_core.storage import digest, draft_of, fingerprint, sync_path, to_json, write_atomically

VERSION = 1
CORE = "core"
INLINE_CHARACTERS = 2048
MOST_CHECKS = 20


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

    A large value is kept once, under its hash, in `content/`. Reading stops at the
    first damaged or missing event: `events` are the good ones, and `damage` says why.
    """

    def __init__(self, folder: Path, *, at_least: int = 0) -> None:
        self.folder = folder
        self.events: list[Event] = []
        self.damage: BoundlineError | None = None
        self._head = ""
        names = (file.stem for file in folder.glob("*.json"))
        for seq in range(1, max([at_least, *map(int, filter(str.isdecimal, names))]) + 1):
            try:
                self.events.append(self._read(event_file(folder, seq)))
            except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
                self.damage = _damage(folder, seq, error)
                break

    def whole(self) -> "Journal":
        if self.damage:
            raise self.damage
        return self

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
        if (path := event_file(self.folder, event.seq)).exists():
            raise FileExistsError(errno.EEXIST, "An event is never overwritten", str(path))
        write_atomically(path, to_json({**record, "hash": head}))
        self._head = head
        self.events.append(event)
        return event

    def copy_to(self, folder: Path) -> None:
        """Make `folder` a journal of the good events, all at once."""
        draft = draft_of(folder)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o700)
        (draft / "content").mkdir()
        for event in self.events:
            record = event_file(self.folder, event.seq).read_bytes()
            for path in map(self._content_path, json.loads(record)["stored"].values()):
                write_atomically(draft / "content" / path.name, path.read_bytes())
            write_atomically(event_file(draft, event.seq), record)
        draft.rename(folder)
        sync_path(folder.parent)

    def _store(self, value: Any) -> str | None:
        if len(json.dumps(value, ensure_ascii=False)) <= INLINE_CHARACTERS:  # far quicker without an indent
            return None
        content = to_json(value)
        path = self._content_path(digest(content))
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, content)
        return path.stem

    def _content_path(self, name: str) -> Path:
        return self.folder / "content" / f"{name}.json"

    def _read(self, path: Path) -> Event:
        record = json.loads(path.read_bytes())
        if (version := record["version"]) > VERSION:
            raise too_new(path, version)
        claimed = record.pop("hash")
        if claimed != fingerprint(record):
            raise ValueError("it was altered")
        if record.pop("previous") != self._head:
            raise ValueError("it does not follow from the event before it")
        for key, name in record.pop("stored").items():
            content = self._content_path(name).read_bytes()
            if digest(content) != name:
                raise ValueError(f"its content/{name}.json was altered")
            record["data"][key] = json.loads(content)
        del record["version"]
        event, self._head = Event(**record), claimed
        return event


class MemoryJournal(Journal):
    """The events of a check. Nothing resumes from them, so they are written once, at the end."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.events, self.damage, self._head = folder, [], None, ""

    def append(self, source: str, kind: str, summary: str, data: Mapping[str, Any]) -> Event:
        seq = len(self.events) + 1
        self.events.append(Event(seq=seq, time=now(), source=source, kind=kind, summary=summary, data=data))
        return self.events[-1]

    def file_away(self) -> None:
        """As one file in the folder, which keeps only the latest few."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        (self.folder / ".gitignore").write_text("*\n")
        trace = {"version": VERSION, "events": [attrs.asdict(event, recurse=False) for event in self.events]}
        name = f"{now().partition('+')[0].replace(':', '')}-{os.getpid()}.json"
        write_atomically(self.folder / name, json.dumps(trace).encode(), sync=False)
        for old in sorted(self.folder.glob("*.json"))[:-MOST_CHECKS]:
            old.unlink(missing_ok=True)


def _damage(folder: Path, seq: int, error: Exception) -> BoundlineError:
    match error:
        case FileNotFoundError():
            cause = f"{Path(error.filename).relative_to(folder)} is missing"
        case json.JSONDecodeError() | UnicodeError():
            cause = "it is cut short, or not JSON"
        case OSError() | ValueError():
            cause = str(error)
        case _:
            cause = "it is not an event"
    good = "The events before it are whole, and the session can go on from them."
    return BoundlineError(
        f"Event {seq} is damaged: {cause}. Nothing was changed in {event_file(folder, seq)}. "
        + (good if seq > 1 else "It is the first, so the session cannot go on."),
        code="journal_damaged",
        next_command=f"boundline session resume {folder.name}" if seq > 1 else STATE_GOAL,
    )


def read_events(folder: Path) -> list[Event]:
    """The events of the session whose journal is in `folder`."""
    return Journal(folder).whole().events
