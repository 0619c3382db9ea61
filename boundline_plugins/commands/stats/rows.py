"""Rows for the database, from the journals. Nothing is locked or written."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from boundline_core.api import BoundlineError, Event, Status, Workspace, printable, read_events
from boundline_plugins._shared.secrets.scrubber import Scrubber
from boundline_plugins._shared.sessions.costs import Crew, charges, crews
from boundline_plugins._shared.sessions.outcomes import outcome_of
from boundline_plugins.commands.stats.stops import stops

Row = dict[str, Any]
REPLACED = "replaced"  # the outcome for a worker or model that another took over from


@attrs.frozen
class Facts:
    sessions: list[Row] = attrs.Factory(list)
    stints: list[Row] = attrs.Factory(list)  # one for each crew of each session
    charges: list[Row] = attrs.Factory(list)
    stops: list[Row] = attrs.Factory(list)
    damaged: list[Row] = attrs.Factory(list)


def gather(workspace: Workspace) -> Facts:
    """A resumed session's copy stands for the original. What two copies share counts for the later one."""
    facts, scrubber = Facts(), Scrubber(workspace.root)
    superseded, counted = set[str](), defaultdict[str, set[tuple[int, str]]](set)
    for summary in reversed(workspace.history.sessions()):
        name, damage, events = summary.name, summary.damage, []
        if not damage and name not in superseded:
            try:
                events = read_events(workspace.root / ".boundline/traces" / name)[: summary.status.seq]
            except BoundlineError as error:
                damage = str(error)
        if damage:
            facts.damaged.insert(0, {"session": name, "problem": f"{damage.partition('. ')[0]}."})
        if not events:
            continue
        originals = [e.data["of"] for e in events if (e.source, e.kind) == ("core", "session.resumed")]
        superseded.update(originals)
        known = counted[originals[0]] if originals else set()
        own = {event.seq for event in events if (event.seq, event.time) not in known}
        known.update((event.seq, event.time) for event in events)
        outcome = _outcome(summary.status, events)
        facts.sessions.append({"session": name, "began": events[0].time, "outcome": outcome})
        _add(facts, name, outcome, events, own, lambda text: text and printable(scrubber.text(text)))
    return facts


def _outcome(status: Status, events: Sequence[Event]) -> str:
    """Tidying up after a failure does not take it off the worker's record."""
    outcome = outcome_of(status, events)
    states = [e.data["state"] for e in events if (e.source, e.kind) == ("core", "state.changed")]
    return "failed" if outcome in ("undone", "abandoned") and states[-1:] == ["failed"] else outcome


def _add(
    facts: Facts,
    session: str,
    outcome: str,
    events: Sequence[Event],
    own: set[int],
    clean: Callable[[str | None], str | None],
) -> None:
    """The rows of one session, from those of its events whose numbers are in `own`."""
    at = crews(events)

    def place(crew: Crew) -> Row:
        return {"session": session, "worker": clean(crew.worker), "model": clean(crew.model)}

    stints: dict[Crew, Row] = {
        crew: {**place(crew), "outcome": REPLACED, "attempts": 0, "seconds": 0} for crew in set(at)
    }
    stints[at[-1]]["outcome"] = outcome
    elapsed = 0.0
    for event, crew in zip(events, at, strict=True):
        if event.source == "core":
            earlier, elapsed = elapsed, event.data.get("elapsed", elapsed)
            if event.seq in own:
                stints[crew]["seconds"] += elapsed - earlier
                if event.kind == "attempt.started":
                    stints[crew]["attempts"] += 1
    facts.stints.extend(stints.values())
    for charge in (each for each in charges(events) if each.event.seq in own):
        amounts = attrs.asdict(charge, recurse=False, filter=attrs.filters.exclude("event"))
        facts.charges.append({**place(at[charge.event.seq - 1]), **amounts, "spender": clean(charge.spender)})
    facts.stops.extend(
        {"session": session, "guardian": clean(stop.guardian), "kind": stop.kind}
        for stop in stops(events)
        if stop.event.seq in own
    )
