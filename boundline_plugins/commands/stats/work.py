"""A session's outcome, attempts and time, and each worker's share of them."""

from collections.abc import Collection, Mapping, Sequence

import attrs

from boundline_core.api import AttemptStarted, CoreEvent, Event, NestedEvent, RaceDecided
from boundline_plugins._shared.sessions.outcomes import races_of
from boundline_plugins._shared.sessions.workers import WorkerSetup, racers_of, setup_at_each, sides_of

REPLACED = "replaced"  # the outcome for a worker or model that another took over from
LOST = "lost"  # for one that raced, and another won


@attrs.define
class Work:
    outcome: str
    attempts: int = 0
    seconds: float = 0


def work_of(
    events: Sequence[Event], outcome: str, counted: Collection[int]
) -> tuple[Work, dict[WorkerSetup, Work]]:
    """Return the session's work and each setup's, from the events whose `seq` is in `counted`.

    Racers work at the same time, so their shares add up to more than the whole.
    """
    setups = setup_at_each(events)
    racing = {name for name, side in sides_of(events).items() if side.kind == "racer"}
    racers = {worker: side.setup for worker, side in racers_of(events).items()}
    shares = {setup: Work(word) for setup, word in _outcomes(events, outcome, setups, racers).items()}
    whole, elapsed = Work(outcome), 0.0
    for event, setup in zip(events, setups, strict=True):
        before = elapsed
        if isinstance(event, CoreEvent) and event.elapsed is not None:
            elapsed = event.elapsed
        if event.seq not in counted:
            continue
        whole.seconds += elapsed - before
        if not (isinstance(event, NestedEvent) and event.name in racing):  # the standings have that time
            shares[setup].seconds += elapsed - before
        if isinstance(event, AttemptStarted):
            whole.attempts += 1
            shares[setup].attempts += 1
        elif isinstance(event, RaceDecided):
            for place, standing in enumerate(event.standings):
                share = shares[racers.get(standing.worker, setup)]
                share.seconds += standing.effort.seconds
                if place:  # the lead has the session's own attempt
                    share.attempts += 1
    return whole, shares


def _outcomes(
    events: Sequence[Event], outcome: str, setups: Sequence[WorkerSetup], racers: Mapping[str, WorkerSetup]
) -> dict[WorkerSetup, str]:
    """The last worker has the session's outcome. While no race is won, so have those who raced with it."""
    outcomes = dict.fromkeys([*setups, *racers.values()], REPLACED)
    winners = {racers.get(race.decided.standings[0].worker) for race in races_of(events) if race.is_won}
    if winners or setups[-1] in racers.values():
        for setup in set(racers.values()) - winners:
            outcomes[setup] = LOST if winners else outcome
    return outcomes | {setups[-1]: outcome}
