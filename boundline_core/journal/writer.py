"""The one way into a journal."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import attrs

from boundline_core.errors import BoundlineError, Exit, GuardianPause, pausing_when_full
from boundline_core.journal.clock import Clock
from boundline_core.journal.events.base import CORE, CoreEvent, Event, now
from boundline_core.journal.events.sessions import StateChanged
from boundline_core.journal.journal import Journal
from boundline_core.journal.reader import read_event
from boundline_core.journal.replay import apply, replay
from boundline_core.journal.session import TRANSITIONS, Session
from boundline_core.records.status import State
from boundline_core.system import threads
from boundline_core.system.secrets.redactor import Redactor

E = TypeVar("E", bound=CoreEvent)


class JournalWriter:
    """Masks each event, keeps it, folds it into the session, and then tells its listeners.

    Whoever holds `lock` knows that no other thread records an event meanwhile.
    """

    def __init__(
        self,
        journal: Journal,
        session: Session,
        redactor: Callable[[], Redactor],
        shown: Callable[[str], str],
    ) -> None:
        self.journal = journal
        self.session = session
        self.clock = Clock(session)
        self.lock = threading.RLock()
        self._redactor = redactor
        self._shown = shown  # puts the user's paths in a summary, in place of a checkout's
        self._listeners: list[Callable[[Event], None]] = []

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        self._listeners.append(listener)

    def record(self, event: E) -> E:
        """Record an event of the core's, and return it as the journal holds it."""
        return cast(E, self.record_as(CORE, event.kind, event.summary, event.data))

    def record_as(
        self, source: str, kind: str, summary: str, data: Mapping[str, Any], **masked: Any
    ) -> Event:
        """Record an event of any source. `data` is plain JSON data, and `masked` more of it that is safe."""
        mask, summary = self._redactor().mask, self._shown(summary)
        with self.lock, pausing_when_full():
            if threads.is_abandoned():
                raise threads.Cancelled
            data = dict(data)
            if source == CORE and (seconds := self.clock.seconds) is not None:
                data["elapsed"] = round(seconds, 2)
            data = mask(data) | masked
            new = Event(seq=0, time="", source=source, kind=kind, summary=mask(summary), data=data)
            try:
                event = self.journal.append(new)
                apply(self.session, event)
            except BaseException:
                self._resynchronize()
                raise
            self._notify(event)
        return event

    def change_state(self, state: State, summary: str = "", error: BoundlineError | None = None) -> None:
        """Record that the session enters `state`, or stops in it for `error`, unless that is no news."""
        session = self.session
        if state != session.state and state not in TRANSITIONS[session.state]:
            raise AssertionError(f"a session cannot go from {session.state} to {state}")
        if error or state != session.state or session.reason:
            self.record(
                StateChanged(
                    summary=str(error or summary),
                    state=state,
                    reason=error.code if error else None,
                    next_command=error.next_command if error else None,
                    exit_code=int(error.exit_code if error else Exit.DONE),
                    paused_by=error.guardian if isinstance(error, GuardianPause) else None,
                )
            )

    def report_progress(self, source: str, text: str) -> None:
        """Tell the listeners something that is not worth keeping."""
        news = Event(seq=0, time=now(), source=source, kind="progress", summary=self._shown(text), data={})
        with self.lock:
            self._notify(read_event(news.as_json(), self.journal.latest))

    def _notify(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def _resynchronize(self) -> None:
        """After Ctrl+C or a failed write, only the journal knows whether the event happened."""
        truth = replay(self.session.id, self.journal.reload())
        for name in attrs.fields_dict(Session):
            setattr(self.session, name, getattr(truth, name))
