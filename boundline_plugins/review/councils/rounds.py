"""Review rounds on one piece of work, one after each revision. Past their cap, a person takes over."""

from collections import Counter
from collections.abc import Callable

import attrs

from boundline_core.api import Opinion, PlanAdopted, RestoreFinished, Services, WorkReturned
from boundline_plugins._shared.sessions.review_events import ReviewRound, ReviewRoundHeld
from boundline_plugins._shared.text.wording import count
from boundline_plugins.review.councils.panel import Panel
from boundline_plugins.review.councils.review_input import ReviewInput
from boundline_plugins.review.councils.review_round import hold_round


def review_in_rounds(
    inputs: ReviewInput,
    panel: Panel,
    services: Services,
    cap: int,
    conclude: Callable[[ReviewRound], Opinion],
) -> Opinion:
    """Hold the next round, if `cap` allows one, and return the opinion that `conclude` makes of it.

    A round ends when the work goes back to the worker, or changes in any other way.
    """
    in_run = bool(services.events_of(PlanAdopted))
    turn = inputs.subject, len(services.events_of(WorkReturned))
    earlier = _earlier_rounds(services, turn)
    number = 1 + sum(held.admission in ("return", "gate") for held in earlier)
    last = earlier[-1].review_round if earlier else None
    if last and number > cap:
        summary = f"After {count(cap, 'round')}, no model reviews this work again. Its last findings stand."
        opinion = attrs.evolve(conclude(last), summary=summary, basis=())
        return attrs.evolve(opinion, outcome="exhausted", confidence="low", admission="gate")

    round = hold_round(panel, inputs, last.findings if last else (), services)
    opinion = conclude(round)
    summary = f"Round {number}: {round.reason}" if in_run else ""
    held = ReviewRoundHeld(
        summary=summary, turn=turn, round=number, admission=opinion.admission, review_round=round
    )
    _record_once(held, services)
    if not in_run:
        return opinion
    if opinion.admission == "return" and number == cap:
        opinion = _as_last_round(opinion, cap)
    if not round.votes:
        return opinion
    return attrs.evolve(
        opinion, basis=(*opinion.basis, f"Round {number} of {cap}. Findings: {_counts(round)}.")
    )


def _record_once(held: ReviewRoundHeld, services: Services) -> None:
    """Record the round, unless it only repeats the latest one, as it does when a run resumes."""
    recorded = services.events_of(ReviewRoundHeld)
    if not recorded or recorded[-1].data != services.redactor.mask(held.data):
        services.emit(held)


def _as_last_round(opinion: Opinion, cap: int) -> Opinion:
    """Return an opinion that leaves blockers to a person, as the work cannot be sent back again."""
    has_blocker = any(finding.severity == "blocker" for finding in opinion.findings)
    return attrs.evolve(
        opinion,
        outcome="exhausted",
        summary=f"{opinion.summary} That was the last of {count(cap, 'round')}.",
        confidence="low",
        admission="gate" if has_blocker else "warn",
    )


def _counts(round: ReviewRound) -> str:
    states = Counter(finding.state for finding in round.findings)
    counts = [f"{states[state]} {state}" for state in ("new", "open", "resolved") if states[state]]
    return ", ".join(counts) or "none"


def _earlier_rounds(services: Services, turn: tuple[str, int]) -> list[ReviewRoundHeld]:
    """Return the latest round of each other turn since the plan was made, or the work was undone."""
    restarts = [*services.events_of(PlanAdopted), *services.events_of(RestoreFinished)]
    since = max((event.seq for event in restarts), default=0)
    by_turn = {}
    for held in services.events_of(ReviewRoundHeld):
        if held.seq > since and held.turn != turn:
            by_turn[held.turn] = held
    return list(by_turn.values())
