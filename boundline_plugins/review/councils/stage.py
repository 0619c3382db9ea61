"""The `review` stage: a council on the whole change, once the guardians accept it."""

import attrs

from boundline_core.api import BoundlineError, Change, Council, Flow, Opinion, Services, Stage, Verdict
from boundline_plugins._shared.review import risk
from boundline_plugins.review.councils import profiles, review_input, selection
from boundline_plugins.review.councils.panel import Panel, build_panel
from boundline_plugins.review.councils.review_round import opinion_of
from boundline_plugins.review.councils.rounds import review_in_rounds


def ready(services: Services) -> None:
    """Check that the councils can be seated. For `auto`, that is a pair, which most changes get."""
    if _reviewers_are_for_profile(services):
        return
    review = services.settings.review
    names = [review.council] if review.council else list(review.triggers.values())
    is_open = "govern" in services.stages and not review.reviewers  # a packet will choose
    if not (names or is_open):
        names = [selection.by_default(services)[0]]
    for name in names:
        council = services.plugin(Council, "yellow_pair" if name == selection.AUTO else name)
        build_panel(council, services)


def run(flow: Flow, services: Services) -> None:
    if _reviewers_are_for_profile(services):
        return None
    if blockers := flow.verify():
        return flow.send_back(blockers)
    change = services.change()
    found = risk.of_change(change.files, services)
    fired = found.triggers(failed=risk.has_failed(services))
    council, why = selection.choose_council(found, fired, services, asked=False)
    try:
        panel = build_panel(council, services)
    except BoundlineError as error:
        if error.code != "council_unavailable":
            raise
        opinion = Opinion(
            outcome="escalated", summary=str(error), independence="failed", confidence="low", admission="gate"
        )
    else:
        opinion = ask_panel(panel, change, flow.verdict, services)
    basis = (f"The council is {council.name}, as {why}.", *opinion.basis)
    return flow.weigh("council", attrs.evolve(opinion, basis=basis))


def ask_panel(panel: Panel, change: Change, verdict: Verdict, services: Services) -> Opinion:
    inputs = review_input.compose(change, verdict, services)
    return review_in_rounds(inputs, panel, services, services.settings.review.rounds, opinion_of)


def _reviewers_are_for_profile(services: Services) -> bool:
    """Return whether the reviewers were named for the reasoning profile: if it has a seat for each."""
    review, panel_of = services.settings.review, profiles.PANELS.get(str(services.settings.profile))
    if review.council or review.triggers or "govern" in services.stages:
        return False
    return bool(panel_of and review.reviewers and not profiles.unused_reviewers(panel_of(services), services))


STAGE = Stage(name="review", run=run, ready=ready)
