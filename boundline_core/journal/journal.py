"""What every journal does, and the one that commands without a session keep in memory."""

import abc
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from boundline_core.journal.events.base import Event, TypedEvent, now
from boundline_core.journal.quotes import Quotes
from boundline_core.journal.reader import read_event
from boundline_core.storage import write_atomically

VERSION = 1  # of the file that a `MemoryJournal` is saved as
MOST_SAVED = 20

E = TypeVar("E", bound=TypedEvent)


class Journal(abc.ABC):
    """A session's events, in order. They are only ever added to."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.incomplete: set[int] = set()  # the events whose withheld lines are not on this machine
        self._selections: dict[type, tuple[int, list[Any]]] = {}  # each with the number of events searched

    def of(self, cls: type[E]) -> list[E]:
        """Return the events of one class. Each event is searched once, however often this is asked."""
        (searched, found), end = self._selections.get(cls, (0, [])), len(self.events)
        found = found + cls.among(self.events[searched:end])
        self._selections[cls] = end, found
        return list(found)

    @property
    @abc.abstractmethod
    def quotes(self) -> Quotes:
        """The content of ignored files, which must not be written in the workspace."""

    @abc.abstractmethod
    def add_source(self, content: bytes) -> None:
        """Withhold whatever quotes `content`, which is an ignored file's."""

    @abc.abstractmethod
    def append(self, event: Event) -> Event:
        """Keep a new event, and return it with its number and time."""

    @abc.abstractmethod
    def reload(self) -> list[Event]:
        """Return the events that were really kept, after an `append` was cut short."""

    @property
    def latest(self) -> Event | None:
        return self.events[-1] if self.events else None

    def _numbered(self, event: Event) -> Event:
        return read_event(event.as_json() | {"seq": len(self.events) + 1, "time": now()}, self.latest)


class MemoryJournal(Journal):
    """Events that nothing resumes from."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        super().__init__()
        self.events += events
        self._quotes = Quotes()

    @property
    def quotes(self) -> Quotes:
        return self._quotes

    def add_source(self, content: bytes) -> None:
        self._quotes.add(content)

    def append(self, event: Event) -> Event:
        self.events.append(self._numbered(event))
        return self.events[-1]

    def reload(self) -> list[Event]:
        return self.events

    def save(self, folder: Path) -> None:
        """Write the events as one file in `folder`, which keeps only the latest few such files."""
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        events = [without_quotes(event, self.quotes).as_json() for event in self.events]
        name = f"{now().partition('+')[0].replace(':', '')}-{os.getpid()}.json"
        write_atomically(
            folder / name, json.dumps({"version": VERSION, "events": events}).encode(), sync=False
        )
        for old in sorted(folder.glob("*.json"))[:-MOST_SAVED]:
            old.unlink(missing_ok=True)


def without_quotes(event: Event, quotes: Quotes) -> Event:
    """Return the event as it may be written in the workspace."""
    if not quotes:
        return event
    data = quotes.withhold(dict(event.data))
    if "key" in data:  # an effect's, by which its result is found
        data["key"] = event.data["key"]
    return read_event(event.as_json() | {"summary": quotes.withhold(event.summary), "data": data}, event)
