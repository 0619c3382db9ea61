"""The journal on disk: one immutable, hash-chained JSON file for each event of a session."""

import contextlib
import errno
import functools
import json
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from boundline_core.errors import BoundlineError
from boundline_core.journal.annex import Annex
from boundline_core.journal.events.base import Event
from boundline_core.journal.events.effects import EffectEvent
from boundline_core.journal.journal import Journal, without_quotes
from boundline_core.journal.quotes import Quotes
from boundline_core.journal.reader import read_event
from boundline_core.layout import STATE_GOAL, background_mark, event_file, too_new
from boundline_core.storage import (
    digest,
    draft_of,
    fingerprint,
    sync_path,
    to_flat_json,
    to_json,
    write_atomically,
)

VERSION = 1
WITHHOLDING_VERSION = 2  # of the file of an event that quotes an ignored file
INLINE_CHARACTERS = 2048


class _Link(NamedTuple):
    """How one event is stored."""

    previous: str
    hash: str
    contents: Collection[str]  # the names of its large values


class FileJournal(Journal):
    """Reads a session's events, checking the chain, and appends to them.

    A large value is kept once, under its hash, in `content/`. Reading stops at the
    first damaged or missing event: `events` are the good ones, and `damage` says why.

    An event that quotes an ignored file is whole only in the session's annex. Its file here withholds those
    lines, and has the whole event's hash, so the chain is the same whether or when that was done.
    """

    def __init__(self, folder: Path, *, at_least: int = 0) -> None:
        super().__init__()
        self.folder = folder
        self.shareable: list[Event] = []  # the events as the workspace holds them
        self.damage: BoundlineError | None = None
        self._links: list[_Link] = []
        self._load(at_least)

    @functools.cached_property
    def annex(self) -> Annex:
        return Annex(self.folder)

    @functools.cached_property
    def quotes(self) -> Quotes:
        return self.annex.quotes()

    def whole(self) -> "FileJournal":
        if self.damage:
            raise self.damage
        return self

    def extends(self, other: "FileJournal") -> bool:
        """Return whether this begins with all of the other's events."""
        return [link.hash for link in self._links[: len(other._links)]] == [
            link.hash for link in other._links
        ]

    def append(self, event: Event) -> Event:
        event = self._numbered(event)
        if (path := event_file(self.folder, event.seq)).exists():
            raise FileExistsError(errno.EEXIST, "An event is never overwritten", str(path))
        shareable = without_quotes(event, self.quotes)
        self._links.append(self._write(event, shareable, self._head))
        self.shareable.append(shareable)
        self.events.append(event)
        return event

    def reload(self) -> list[Event]:
        self.events, self.shareable, self._links, self._selections = [], [], [], {}
        self._load(at_least=0)
        return self.events

    def add_source(self, content: bytes) -> None:
        """Withhold whatever quotes `content`, which is an ignored file's, from the latest reply on."""
        if b"\0" in content or self.annex.has_source(content):
            return
        self.quotes.add(content)
        replies = (event.seq for event in reversed(self.events) if _is_request(event))
        self._withhold_from(next(replies, 1))
        self.annex.add_source(content)

    def withhold_all(self) -> None:
        """Withhold whatever quotes a source, however early."""
        if self.quotes:
            self._withhold_from(1)

    def unread_files(self) -> list[Path]:
        """Return the files that belong to no good event."""
        read = {event_file(self.folder, event.seq) for event in self.events}
        read.add(background_mark(self.folder))
        read.update(self._content_path(name) for link in self._links for name in link.contents)
        return [file for file in self.folder.rglob("*") if file.is_file() and file not in read]

    def copy_to(self, folder: Path) -> None:
        """Make `folder` a journal of the good events, all at once."""
        self.annex.copy_to(Annex(folder))
        draft = draft_of(folder)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o700)
        (draft / "content").mkdir()
        for seq, link in enumerate(self._links, 1):
            for path in map(self._content_path, link.contents):
                write_atomically(draft / "content" / path.name, path.read_bytes())
            write_atomically(event_file(draft, seq), event_file(self.folder, seq).read_bytes())
        draft.rename(folder)
        sync_path(folder.parent)

    @property
    def _head(self) -> str:
        return self._links[-1].hash if self._links else ""

    def _withhold_from(self, seq: int) -> None:
        for index in range(seq - 1, len(self.events)):
            shareable = without_quotes(self.shareable[index], self.quotes)
            if shareable != self.shareable[index]:
                link = self._links[index]
                self._links[index] = self._write(self.events[index], shareable, link.previous, link.hash)
                self.shareable[index] = shareable
        if not self.damage:  # or a later event might need them
            for file in self.unread_files():
                if file.parent.name == "content" or file.suffix == ".tmp":
                    file.unlink()

    def _write(self, event: Event, shareable: Event, previous: str, head: str = "") -> _Link:
        """Store an event. `head` is its hash, if it has been stored before."""
        record, contents = _record(event, previous)
        record["hash"] = head = head or fingerprint(record)
        if shareable != event:
            if event.seq not in self.incomplete:
                self.annex.add_text(head, event.summary, event.data)
            record, contents = _record(shareable, previous)
            record |= {"version": WITHHOLDING_VERSION, "hash": head}
            record["checksum"] = fingerprint(record)
        for name, content in contents.items():
            if not (path := self._content_path(name)).exists():
                path.parent.mkdir(exist_ok=True)
                write_atomically(path, content)
        write_atomically(event_file(self.folder, event.seq), to_flat_json(record))
        return _Link(previous, head, tuple(contents))

    def _content_path(self, name: str) -> Path:
        return self.folder / "content" / f"{name}.json"

    def _load(self, at_least: int) -> None:
        names = (file.stem for file in self.folder.glob("*.json"))
        for seq in range(1, max([at_least, *map(int, filter(str.isdecimal, names))]) + 1):
            try:
                self._read(event_file(self.folder, seq))
            except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
                self.damage = _damage(self.folder, seq, error)
                break

    def _read(self, path: Path) -> None:
        record = json.loads(path.read_bytes())
        if (version := record["version"]) > WITHHOLDING_VERSION:
            raise too_new(path, version)
        withholds = version == WITHHOLDING_VERSION
        head = record["hash"]
        if record.pop("checksum" if withholds else "hash") != fingerprint(record):
            raise ValueError("it was altered")
        if record["previous"] != self._head:
            raise ValueError("it does not follow from the event before it")
        for key, name in record["stored"].items():
            content = self._content_path(name).read_bytes()
            if digest(content) != name:
                raise ValueError(f"its content/{name}.json was altered")
            record["data"][key] = json.loads(content)
        event = shareable = read_event(record, self.latest)
        if withholds:
            event = self._completed(shareable, head)
        self._links.append(_Link(self._head, head, tuple(record["stored"].values())))
        self.shareable.append(shareable)
        self.events.append(event)

    def _completed(self, shareable: Event, head: str) -> Event:
        """Return the event with its withheld lines, where the annex has them."""
        if (text := self.annex.text_of(head)) is None:
            self.incomplete.add(shareable.seq)
            return shareable
        event = read_event(shareable.as_json() | text, shareable)
        if fingerprint(_record(event, self._head)[0]) != head:
            raise ValueError("its text in the private store was altered")
        return event


def _is_request(event: Event) -> bool:
    return isinstance(event, EffectEvent) and event.effect == "ask"


def _record(event: Event, previous: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return what an event's hash covers, and its large values by name."""
    inline, stored, contents = {}, {}, {}
    for key, value in event.data.items():
        if len(text := json.dumps(value, ensure_ascii=False)) <= INLINE_CHARACTERS:
            inline[key] = value
        else:
            content = _indented(text)
            stored[key] = digest(content)
            contents[stored[key]] = content
    fields = event.as_json()
    return {"version": VERSION, **fields, "data": inline, "stored": stored, "previous": previous}, contents


@functools.lru_cache(maxsize=2)  # each request has the same tools
def _indented(text: str) -> bytes:
    return to_json(json.loads(text))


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


def refuse_newer(folder: Path) -> None:
    """Raise if a later Boundline wrote the last event of the journal in `folder`."""
    last = max(folder.glob("[0-9]*.json"))
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        if (version := json.loads(last.read_bytes())["version"]) > WITHHOLDING_VERSION:
            raise too_new(last, version)


def read_events(folder: Path) -> list[Event]:
    """The events of the session whose journal is in `folder`."""
    return FileJournal(folder).whole().events
