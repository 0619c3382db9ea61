"""Finding in the journal what an adapter's `execute-stage` calls have done."""

from collections.abc import Iterable

from boundline_core.api import (
    CallFinished,
    CallStarted,
    EffectStarted,
    Event,
    RunStarted,
    StageRouted,
)


def stage_of_effects(events: Iterable[Event]) -> dict[str, str]:
    """Return the stage of each effect that is an adapter's, by the effect's key.

    Those are its calls to do a stage that it has claimed, and the drafts that it has a worker write
    during a call for `plan`.
    """
    stages: dict[str, str] = {}
    claimed = None  # the stage
    planning_call = None  # the key of the one under way
    for event in events:
        if isinstance(event, RunStarted):
            claimed = planning_call = None
        elif isinstance(event, StageRouted):
            owner = event.owners[0]
            claimed = owner.stage if owner.claim == "claimed" else None
        elif isinstance(event, CallFinished) and event.key == planning_call:
            planning_call = None
        elif claimed and isinstance(event, EffectStarted) and not (event.by_service or event.by_worker):
            if isinstance(event, CallStarted) and claimed == "plan":
                planning_call = planning_call or event.key
            if isinstance(event, CallStarted) or planning_call:
                stages[event.key] = claimed
    return stages
