"""Sittings on one piece of work, one after each revision. Past their cap, a person takes over."""

from collections import Counter
from collections.abc import Callable

import attrs

from boundline_core.api import Event, Opinion, Services, dump, load
from boundline_plugins._shared.wording import count
from boundline_plugins.review.councils.panel import Bench
from boundline_plugins.review.councils.review_input import Dossier
from boundline_plugins.review.councils.review_round import Sitting, convene

EVENT = "council.sat"


def in_rounds(
    dossier: Dossier,
    bench: Bench,
    services: Services,
    cap: int,
    conclude: Callable[[Sitting], Opinion],
) -> Opinion:
    """A round ends when the work goes back to the worker, or changes in any other way."""
    in_run = bool(services.events("plan.adopted", source="core"))
    turn = [dossier.subject, len(services.events("work.returned", source="core"))]
    before = _earlier(services, turn)
    number = 1 + sum(event.data["admission"] in ("return", "gate") for event in before)
    last = load(before[-1].data["sitting"], Sitting) if before else None
    if last and number > cap:
        summary = f"After {count(cap, 'round')}, no model reviews this work again. Its last findings stand."
        opinion = attrs.evolve(conclude(last), summary=summary, basis=())
        return attrs.evolve(opinion, outcome="exhausted", confidence="low", admission="gate")

    sitting = convene(bench, dossier, last.findings if last else (), services)
    opinion = conclude(sitting)
    data = {"turn": turn, "round": number, "admission": opinion.admission, "sitting": dump(sitting)}
    if services.redactor.mask(data) not in [event.data for event in services.events(EVENT)[-1:]]:
        services.record(EVENT, f"Round {number}: {sitting.reason}" if in_run else "", **data)
    if not in_run:
        return opinion
    if opinion.admission == "return" and number == cap:
        is_mild = all(finding.severity != "blocker" for finding in opinion.findings)
        summary = f"{opinion.summary} That was the last of {count(cap, 'round')}."
        opinion = attrs.evolve(opinion, outcome="exhausted", summary=summary, confidence="low")
        opinion = attrs.evolve(opinion, admission="warn" if is_mild else "gate")
    if not sitting.votes:
        return opinion
    states = Counter(point.state for point in sitting.findings)
    found = ", ".join(f"{states[state]} {state}" for state in ("new", "open", "resolved") if states[state])
    return attrs.evolve(
        opinion, basis=(*opinion.basis, f"Round {number} of {cap}. Findings: {found or 'none'}.")
    )


def _earlier(services: Services, turn: object) -> list[Event]:
    """The latest record of each other sitting since the plan was made, or the work was undone."""
    starts = (services.events(kind, source="core") for kind in ("plan.adopted", "restore.finished"))
    start = max((events[-1].seq for events in starts if events), default=0)
    events = (event for event in services.events(EVENT) if event.seq > start and event.data["turn"] != turn)
    return list({str(event.data["turn"]): event for event in events}.values())
