"""The journal of work that goes on beside a session's own, kept inside that session's journal.

So it is masked, chained, resumed and pruned with the rest, and what it spends is the session's.
"""

from collections.abc import Iterable

from boundline_core.journal.events.base import Event
from boundline_core.journal.events.work import NestedEvent
from boundline_core.journal.journal import Journal
from boundline_core.journal.quotes import Quotes
from boundline_core.journal.reader import read_event
from boundline_core.journal.store import FileJournal
from boundline_core.journal.writer import JournalWriter


class NestedJournal(Journal):
    def __init__(self, outer: JournalWriter, name: str, title: str) -> None:
        super().__init__()
        self._outer, self._name, self._title = outer, name, title
        self.reload()

    @property
    def quotes(self) -> Quotes:
        return self._outer.journal.quotes

    def add_source(self, content: bytes) -> None:
        with self._outer.lock:
            self._outer.journal.add_source(content)
            if isinstance(self._outer.journal, FileJournal):  # which knows only of its own latest reply
                self._outer.journal.withhold_all()

    def append(self, event: Event) -> Event:
        summary = f"{self._title}: {event.summary}" if event.summary else ""
        stored = self._numbered(event).as_json()
        nested = self._outer.record(NestedEvent(summary=summary, name=self._name, event=stored))
        self.events.append(read_event(nested.event, self.latest))
        return self.events[-1]

    def reload(self) -> list[Event]:
        journal = self._outer.journal
        own = [each for each in journal.of(NestedEvent) if each.name == self._name]
        self.events, self._selections = nested_events(own).get(self._name, []), {}
        self.incomplete = {each.event["seq"] for each in own if each.seq in journal.incomplete}
        return self.events


def nested_events(events: Iterable[Event]) -> dict[str, list[Event]]:
    """Return the events of each journal that lies within these, by its name."""
    journals: dict[str, list[Event]] = {}
    for nested in NestedEvent.among(events):
        inner = journals.setdefault(nested.name, [])
        inner.append(read_event(nested.event, inner[-1] if inner else None))
    return journals
