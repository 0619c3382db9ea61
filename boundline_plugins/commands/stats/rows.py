"""Rows for the database, from journals and results. Nothing is locked or written."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from boundline_core.api import (
    FOLDER,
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
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins._shared.sessions.workers import WorkerSetup, racers_of
from boundline_plugins.commands.stats.findings import (
    FATES,
    CheckedTree,
    Sighting,
    Unreadable,
    in_session,
    recorded_checks,
)
from boundline_plugins.commands.stats.sources import name_of
from boundline_plugins.commands.stats.stops import stops
from boundline_plugins.commands.stats.work import work_of

Row = dict[str, Any]


class Home(NamedTuple):
    """The repository that sessions are for."""

    location: str  # empty for a workspace if there is no other
    name: str


class Rows:
    """The rows of each table, and the sessions and files that could not be read."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._name_of = functools.cache(name_of)  # it may run git
        self.sessions: list[Row] = []
        self.work: list[Row] = []  # one for each worker and model of each session
        self.charges: list[Row] = []
        self.entries: list[Row] = []  # one for each racer of each race
        self.stops: list[Row] = []
        self.checks: list[Row] = []
        self.findings: list[Row] = []  # one for each time that one was seen
        self.damaged: list[Row] = []
        self.left_out: list[Row] = []
        self._added: set[str] = set()

    def add_check(self, result: CheckedTree) -> None:
        self.checks.append({"repository": self._clean(result.repository), "tree": printable(result.tree)})
        self._add_findings(result.repository, result.tree, result.sightings)

    def leave_out(self, file: Path, problem: Unreadable) -> None:
        self.left_out.append({"path": printable(str(file)), "problem": str(problem)})

    def add_session(
        self, home: Home, status: Status, events: Sequence[Event], counted: Collection[int]
    ) -> None:
        """Add the rows of one session, from those of its events whose `seq` is in `counted`."""
        name = f"{status.session} {events[0].time}"  # which no session of another workspace has
        if name in self._added:  # unless that is a copy
            return
        self._added.add(name)
        if status.repository:  # a queued goal's
            home = Home(status.repository, self._name_of(status.repository))
        if not status.parts:  # landing other sessions' results is no goal
            self._add_goal(name, home, status, events, counted)
        self._add_findings(home.name, name, in_session(events, counted))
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

    def _add_findings(self, repository: str | None, occasion: str, sightings: Iterable[Sighting]) -> None:
        for sighting in sightings:
            self.findings.append(
                {
                    "repository": self._clean(repository),
                    "guardian": self._clean(sighting.guardian),
                    "finding": ascii([occasion, sighting.finding]),
                    "fate": FATES.index(sighting.fate),
                }
            )

    def _add_goal(
        self, name: str, home: Home, status: Status, events: Sequence[Event], counted: Collection[int]
    ) -> None:
        whole, shares = work_of(events, _outcome(status, events), counted)
        place = {"location": home.location, "repository": self._clean(home.name) if home.location else None}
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


def add_workspace(rows: Rows, workspace: Workspace, *, of_queue: bool, alone: bool) -> None:
    """Add a workspace's sessions and recorded checks, or only its queue."""
    home = Home("" if alone else printable(str(workspace.root)), name_of(str(workspace.root)))
    queued = {entry.session for entry in Queue(workspace.root).entries()} if of_queue else None
    _add_sessions(rows, workspace, home, queued)
    for file in () if of_queue else sorted((workspace.root / FOLDER).glob("traces/checks/*.json")):
        try:
            for result in recorded_checks(file, home.name):
                rows.add_check(result)
        except Unreadable as problem:
            rows.leave_out(file, problem)


def _add_sessions(rows: Rows, workspace: Workspace, home: Home, only: Collection[str] | None) -> None:
    """Add every session or `only` these, the latest first.

    A resumed session's copy stands for the original. What two copies share counts for the later one.
    """
    superseded: set[str] = set()
    seen_by_original: defaultdict[str, set[tuple[int, str]]] = defaultdict(set)
    for session in reversed(workspace.history.sessions()):
        name, damage, events = session.name, session.damage, []
        if only is not None and name not in only:
            continue
        if not damage and name not in superseded:
            try:
                events = read_events(workspace.root / FOLDER / "traces" / name)[: session.status.seq]
            except BoundlineError as error:
                damage = str(error)
        if damage:
            place = {"workspace": home.location} if home.location else {}
            rows.damaged.insert(0, {"session": name, "problem": f"{damage.partition('. ')[0]}.", **place})
        if not events:
            continue
        originals = [resumed.original for resumed in SessionResumed.among(events)]
        superseded.update(originals)
        seen = seen_by_original[originals[0]] if originals else set()
        counted = {event.seq for event in events if (event.seq, event.time) not in seen}
        seen.update((event.seq, event.time) for event in events)
        rows.add_session(home, session.status, events, counted)


def _outcome(status: Status, events: Sequence[Event]) -> str:
    """Return the outcome for the worker's record. Undoing or abandoning a failure does not erase it."""
    outcome = outcome_of(status, events)
    changes = StateChanged.among(events)
    if outcome in ("undone", "abandoned") and changes and changes[-1].state == "failed":
        return "failed"
    return outcome
