"""Rows for the database, from the journals. Nothing is locked or written."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import attrs

from boundline_core.api import (
    AttemptStarted,
    BoundlineError,
    CoreEvent,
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
from boundline_plugins._shared.sessions.outcomes import outcome_of
from boundline_plugins._shared.sessions.workers import WorkerSetup, setup_at_each
from boundline_plugins.commands.stats.stops import stops

Row = dict[str, Any]
REPLACED = "replaced"  # the outcome for a worker or model that another took over from


class Rows:
    """The rows of each table, and the sessions that could not be read."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self.sessions: list[Row] = []
        self.work: list[Row] = []  # one for each worker and model of each session
        self.charges: list[Row] = []
        self.stops: list[Row] = []
        self.damaged: list[Row] = []

    def add_session(self, name: str, outcome: str, events: Sequence[Event], counted: Collection[int]) -> None:
        """Add the rows of one session, from those of its events whose `seq` is in `counted`."""
        self.sessions.append({"session": name, "began": events[0].time, "outcome": outcome})
        setups = setup_at_each(events)
        self._add_work(name, outcome, events, setups, counted)
        for charge in charges(events):
            if charge.event.seq in counted:
                row = attrs.asdict(charge, recurse=False, filter=attrs.filters.exclude("event"))
                row["spender"] = self._clean(charge.spender)
                self.charges.append(self._key(name, setups[charge.event.seq - 1]) | row)
        for stop in stops(events):
            if stop.event.seq in counted:
                self.stops.append(
                    {"session": name, "guardian": self._clean(stop.guardian), "kind": stop.kind}
                )

    def _add_work(
        self,
        name: str,
        outcome: str,
        events: Sequence[Event],
        setups: Sequence[WorkerSetup],
        counted: Collection[int],
    ) -> None:
        rows: dict[WorkerSetup, Row] = {}
        for setup in dict.fromkeys(setups):
            rows[setup] = self._key(name, setup) | {"outcome": REPLACED, "attempts": 0, "seconds": 0}
        rows[setups[-1]]["outcome"] = outcome
        elapsed = 0.0
        for event, setup in zip(events, setups, strict=True):
            before = elapsed
            if isinstance(event, CoreEvent) and event.elapsed is not None:
                elapsed = event.elapsed
            if event.seq in counted:
                rows[setup]["seconds"] += elapsed - before
                if isinstance(event, AttemptStarted):
                    rows[setup]["attempts"] += 1
        self.work.extend(rows.values())

    def _key(self, session: str, setup: WorkerSetup) -> Row:
        return {"session": session, "worker": self._clean(setup.worker), "model": self._clean(setup.model)}

    def _clean(self, text: str | None) -> str | None:
        return text and printable(self._scrubber.text(text))


def read_rows(workspace: Workspace) -> Rows:
    """Read every session, the latest first.

    A resumed session's copy stands for the original. What two copies share counts for the later one.
    """
    rows = Rows(Scrubber(workspace.root))
    superseded: set[str] = set()
    seen_by_original: defaultdict[str, set[tuple[int, str]]] = defaultdict(set)
    for session in reversed(workspace.history.sessions()):
        name, damage, events = session.name, session.damage, []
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
        rows.add_session(name, _outcome(session.status, events), events, counted)
    return rows


def _outcome(status: Status, events: Sequence[Event]) -> str:
    """Return the outcome for the worker's record. Undoing or abandoning a failure does not erase it."""
    outcome = outcome_of(status, events)
    changes = StateChanged.among(events)
    if outcome in ("undone", "abandoned") and changes and changes[-1].state == "failed":
        return "failed"
    return outcome
