"""Rows for the database, from the journals. Nothing is locked or written."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import attrs

from boundline_core.api import (
    BoundlineError,
    Event,
    SessionResumed,
    StateChanged,
    Status,
    Workspace,
    printable,
    read_events,
)
from boundline_plugins._shared.secrets.scrubber import Scrubber
from boundline_plugins._shared.sessions.costs import charges
from boundline_plugins._shared.sessions.outcomes import outcome_of, races_of
from boundline_plugins._shared.sessions.workers import WorkerSetup, racers_of
from boundline_plugins.commands.stats.stops import stops
from boundline_plugins.commands.stats.work import work_of

Row = dict[str, Any]


class Rows:
    """The rows of each table, and the sessions that could not be read."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self.sessions: list[Row] = []
        self.work: list[Row] = []  # one for each worker and model of each session
        self.charges: list[Row] = []
        self.entries: list[Row] = []  # one for each racer of each race
        self.stops: list[Row] = []
        self.damaged: list[Row] = []

    def add_session(self, status: Status, events: Sequence[Event], counted: Collection[int]) -> None:
        """Add the rows of one session, from those of its events whose `seq` is in `counted`."""
        name = str(status.session)
        if not status.parts:  # landing other sessions' results is no goal
            self._add_goal(status, events, counted)
        self._add_races(name, events, counted)
        for charge in charges(events):
            if charge.seq in counted:
                row = attrs.asdict(charge, filter=attrs.filters.exclude("seq", "setup", "racer"))
                row["spender"] = self._clean(charge.spender)
                if charge.racer:
                    row["racer"], row["racer_model"] = map(self._clean, charge.racer.rival)
                self.charges.append(self._key(name, charge.setup) | row)
        for stop in stops(events):
            if stop.event.seq in counted:
                self.stops.append(
                    {"session": name, "guardian": self._clean(stop.guardian), "kind": stop.kind}
                )

    def _add_goal(self, status: Status, events: Sequence[Event], counted: Collection[int]) -> None:
        name = str(status.session)
        whole, shares = work_of(events, _outcome(status, events), counted)
        place = {"location": status.repository or "", "repository": self._clean(status.repository)}
        self.sessions.append({"session": name, "began": events[0].time, **place, **attrs.asdict(whole)})
        for setup, share in shares.items():
            self.work.append(self._key(name, setup) | attrs.asdict(share))

    def _add_races(self, name: str, events: Sequence[Event], counted: Collection[int]) -> None:
        races = [race for race in races_of(events) if race.decided.seq in counted]
        racers = racers_of(events) if races else {}
        for race in races:
            rivals = [racers[each.worker].rival for each in race.decided.standings if each.worker in racers]
            for rival in dict.fromkeys(rivals):  # one that races itself has entered once
                self.entries.append(self._key(name, rival) | {"won": race.is_won and rival == rivals[0]})

    def _key(self, session: str, setup: WorkerSetup) -> Row:
        return {"session": session, "worker": self._clean(setup.worker), "model": self._clean(setup.model)}

    def _clean(self, text: str | None) -> str | None:
        return text and printable(self._scrubber.text(text))


def read_rows(workspace: Workspace, only: Collection[str] | None = None) -> Rows:
    """Read every session or `only` these, the latest first.

    A resumed session's copy stands for the original. What two copies share counts for the later one.
    """
    rows = Rows(Scrubber(workspace.root))
    superseded: set[str] = set()
    seen_by_original: defaultdict[str, set[tuple[int, str]]] = defaultdict(set)
    for session in reversed(workspace.history.sessions()):
        name, damage, events = session.name, session.damage, []
        if only is not None and name not in only:
            continue
        if not damage and name not in superseded:
            try:
                events = read_events(workspace.root / ".boundline/traces" / name)[: session.status.seq]
            except BoundlineError as error:
                damage = str(error)
        if damage:
            rows.damaged.insert(0, {"session": name, "problem": f"{damage.partition('. ')[0]}."})
        if not events:
            continue
        originals = [resumed.original for resumed in SessionResumed.among(events)]
        superseded.update(originals)
        seen = seen_by_original[originals[0]] if originals else set()
        counted = {event.seq for event in events if (event.seq, event.time) not in seen}
        seen.update((event.seq, event.time) for event in events)
        rows.add_session(session.status, events, counted)
    return rows


def _outcome(status: Status, events: Sequence[Event]) -> str:
    """Return the outcome for the worker's record. Undoing or abandoning a failure does not erase it."""
    outcome = outcome_of(status, events)
    changes = StateChanged.among(events)
    if outcome in ("undone", "abandoned") and changes and changes[-1].state == "failed":
        return "failed"
    return outcome
