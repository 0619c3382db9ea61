"""The `review` stage: a council on the whole change, once the guardians accept it."""

import attrs

from boundline_core.api import BoundlineError, Change, Council, Flow, Handoff, Services, Stage, Verdict
from boundline_plugins._shared import risk
from boundline_plugins.review import assembly, dossier
from boundline_plugins.review.rounds import in_rounds
from boundline_plugins.review.seating import Bench, seat
from boundline_plugins.review.sitting import convene, handoff_of


def ready(services: Services) -> None:
    """Which council `auto` calls is not known before the work. Most changes get a pair."""
    review = services.settings.review
    names = [review.council] if review.council else review.triggers.values()
    for name in names or assembly.by_default(services)[:1]:
        council = services.plugin(Council, "yellow_pair" if name == assembly.AUTO else name)
        seat(council, services)


def run(flow: Flow, services: Services) -> None:
    if blockers := flow.verify():
        return flow.send_back(blockers)
    change = services.change()
    found = risk.of_change(change.files, services)
    fired = found.triggers(failed=risk.has_failed(services))
    council, why = assembly.assemble(found, fired, services, asked=False)
    try:
        bench = seat(council, services)
    except BoundlineError as error:
        if error.code != "council_unavailable":
            raise
        handoff = Handoff(
            outcome="escalated", summary=str(error), independence="failed", confidence="low", admission="gate"
        )
    else:
        handoff = consult(bench, change, flow.verdict, services)
    basis = (f"The council is {council.name}, as {why}.", *handoff.basis)
    return flow.hand_off("council", attrs.evolve(handoff, basis=basis))


def consult(bench: Bench, change: Change, verdict: Verdict, services: Services) -> Handoff:
    papers = dossier.compose(change, verdict, services)
    cap = services.settings.review.rounds
    return in_rounds(
        change, services, cap, lambda earlier: convene(bench, papers, earlier, services), handoff_of
    )


STAGE = Stage(name="review", run=run, ready=ready)
