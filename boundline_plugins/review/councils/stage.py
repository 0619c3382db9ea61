"""The `review` stage: a council on the whole change, once the guardians accept it."""

import attrs

from boundline_core.api import BoundlineError, Change, Council, Flow, Opinion, Services, Stage, Verdict
from boundline_plugins._shared.review import risk
from boundline_plugins.review.councils import profiles, review_input, selection
from boundline_plugins.review.councils.panel import Bench, seat
from boundline_plugins.review.councils.review_round import opinion_of
from boundline_plugins.review.councils.rounds import in_rounds


def ready(services: Services) -> None:
    """Which council `auto` calls is not known before the work. Most changes get a pair."""
    if _is_the_profiles(services):
        return
    review = services.settings.review
    names = [review.council] if review.council else list(review.triggers.values())
    is_open = "govern" in services.stages and not review.reviewers  # a packet will choose
    if not (names or is_open):
        names = [selection.by_default(services)[0]]
    for name in names:
        council = services.plugin(Council, "yellow_pair" if name == selection.AUTO else name)
        seat(council, services)


def run(flow: Flow, services: Services) -> None:
    if _is_the_profiles(services):
        return None
    if blockers := flow.verify():
        return flow.send_back(blockers)
    change = services.change()
    found = risk.of_change(change.files, services)
    fired = found.triggers(failed=risk.has_failed(services))
    council, why = selection.assemble(found, fired, services, asked=False)
    try:
        bench = seat(council, services)
    except BoundlineError as error:
        if error.code != "council_unavailable":
            raise
        opinion = Opinion(
            outcome="escalated", summary=str(error), independence="failed", confidence="low", admission="gate"
        )
    else:
        opinion = consult(bench, change, flow.verdict, services)
    basis = (f"The council is {council.name}, as {why}.", *opinion.basis)
    return flow.weigh("council", attrs.evolve(opinion, basis=basis))


def consult(bench: Bench, change: Change, verdict: Verdict, services: Services) -> Opinion:
    papers = review_input.compose(change, verdict, services)
    return in_rounds(papers, bench, services, services.settings.review.rounds, opinion_of)


def _is_the_profiles(services: Services) -> bool:
    """Whether the reviewers were named for the reasoning profile. They were if it has a place for each."""
    review, bench_of = services.settings.review, profiles.BENCHES.get(str(services.settings.profile))
    if review.council or review.triggers or "govern" in services.stages:
        return False
    return bool(bench_of and review.reviewers and not profiles.unplaced(bench_of(services), services))


STAGE = Stage(name="review", run=run, ready=ready)
