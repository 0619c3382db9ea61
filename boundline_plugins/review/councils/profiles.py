"""The reasoning profiles that have a finished change reviewed."""

from collections import Counter
from collections.abc import Callable

import attrs

from boundline_core.api import (
    BoundlineError,
    Change,
    Council,
    Opinion,
    ReasoningProfile,
    Services,
    Verdict,
)
from boundline_plugins._shared.sessions.review_events import ReviewRound
from boundline_plugins._shared.text.wording import some
from boundline_plugins.review.councils import review_input
from boundline_plugins.review.councils.panel import (
    Panel,
    build_panel,
    distinct_reviewers,
    refuse_duplicates,
    source,
)
from boundline_plugins.review.councils.review_round import opinion_of
from boundline_plugins.review.councils.rounds import review_in_rounds

PAIR = Council(name="independent_pair_review", roles=("correctness", "safety"))
SECURITY = Council(name="heterogeneous_security_review", roles=("security", "exposure"))
CRITIC = Council(name="bounded_reflexion", roles=("critic",))
SCANNERS = ("bandit", "secrets")


@attrs.frozen(kw_only=True)
class Reflexion:
    revisions: int = attrs.field(default=2, validator=attrs.validators.ge(0))


def _pair(services: Services) -> Panel:
    """Seat the first two reviewers. A third adjudicates, unless an adjudicator is named."""
    review, adjudicator = services.settings.review, services.settings.routes.adjudication
    refuse_duplicates([each.model for each in review.reviewers], adjudicator)
    pool = list(distinct_reviewers([*review.reviewers, *review.reserves], filter(None, [adjudicator])))
    third = pool[2].model if len(pool) > 2 else None
    return build_panel(PAIR, services, named=pool[:2], adjudicator=adjudicator or third)


def _security(services: Services) -> Panel:
    """Seat reviewers from one provider after another, and make any block a veto."""
    review = services.settings.review
    seen = Counter(source(each.model) for each in review.reviewers)
    rank = {}  # how many reviewers from its source come before it
    for each in review.reserves:
        rank[each] = seen[source(each.model)]
        seen[source(each.model)] += 1
    more = [attrs.evolve(each, role=each.role or "security") for each in review.reviewers[2:]]
    named, reserves = [*review.reviewers[:2], *more], sorted(rank, key=rank.__getitem__)
    panel = build_panel(SECURITY, services, named=named, reserves=reserves)
    sources = {source(each.model) for each in panel.seats}
    if len(sources) == 1:
        warning = f"Every reviewer comes from {sources.pop()}, so they may share blind spots."
        panel = attrs.evolve(panel, warnings=(*panel.warnings, warning))
    return attrs.evolve(panel, veto=True)


def _critic(services: Services) -> Panel:
    """Seat one critic. It may well be the worker's own model, as that is what reflexion is."""
    named = services.settings.review.reviewers[:1]
    return attrs.evolve(build_panel(CRITIC, services, named=named), adjudicator=None, warnings=())


def _scanned(verdict: Verdict) -> str:
    ran = [name for name in SCANNERS if name in verdict.guardians]
    found = [finding for finding in verdict.findings if finding.guardian in SCANNERS]
    if not ran:
        return "# The scanners\n\nNone ran, so what a scanner would find is yours to find too."
    said = f"Confirm or dismiss each.\n\n{review_input.listing(found)}" if found else "They found nothing."
    return f"# The scanners\n\nThese ran: {', '.join(ran)}. {said}"


def _agreement(round: ReviewRound) -> Opinion:
    votes = {each.vote for each in round.votes}
    if round.decision == "escalated":
        outcome = "disagreed" if len(votes) > 1 and None not in votes else "escalated"
    elif round.adjudication:
        outcome = "adjudicated"
    else:
        outcome = "converged" if round.decision == "accepted" else "rejected"
    return attrs.evolve(opinion_of(round), outcome=outcome)


def _critique(round: ReviewRound) -> Opinion:
    """Return the critic's opinion. A concern asks for a revision too, and only warns once none is left."""
    opinion = opinion_of(round)
    match [each.vote for each in round.votes]:
        case ["approve"] if round.decision == "accepted":
            return attrs.evolve(opinion, outcome="converged", summary="The critic has no more to ask.")
        case ["block"]:
            return attrs.evolve(opinion, outcome="revise", summary="The critic blocks it.")
        case ["concern"] if not round.unread:
            requests = [
                attrs.evolve(each, severity="warning")
                for each in opinion.findings
                if each.severity != "observation"
            ]
            opinion = attrs.evolve(opinion, outcome="revise", summary="The critic asks for a revision.")
            return attrs.evolve(opinion, confidence="medium", admission="return", findings=tuple(requests))
    return opinion


def unused_reviewers(panel: Panel, services: Services) -> list[str]:
    placed = {each.model for each in (*panel.seats, panel.adjudicator) if each}
    return [each.model for each in services.settings.review.reviewers if each.model not in placed]


def _profile(
    council: Council,
    conclude: Callable[[ReviewRound], Opinion],
    *,
    more: Callable[[Verdict], str] = lambda verdict: "",
    options: type | None = None,
) -> ReasoningProfile:
    def ready(services: Services) -> Panel:
        panel = PANELS[council.name](services)
        if panel.warnings and not services.settings.reasoning.allow_degraded:
            raise BoundlineError(
                f"{panel.warnings[0]} With `reasoning.allow_degraded` off, name other reviewers.",
                code="council_not_independent",
                next_command="boundline models list",
            )
        return panel

    def review(change: Change, verdict: Verdict, services: Services) -> Opinion:
        panel = ready(services)
        inputs = review_input.compose(change, verdict, services, more=more(verdict))
        cap = services.options.revisions + 1 if options else services.settings.review.rounds
        opinion = review_in_rounds(inputs, panel, services, cap, conclude)
        if idle := unused_reviewers(panel, services):
            return attrs.evolve(opinion, basis=(*opinion.basis, f"It has no seat for {some(idle)}."))
        return opinion

    return ReasoningProfile(name=council.name, review=review, ready=ready, options=options)


PANELS = {PAIR.name: _pair, SECURITY.name: _security, CRITIC.name: _critic}
PROFILES = [
    _profile(PAIR, _agreement),
    _profile(SECURITY, _agreement, more=_scanned),
    _profile(CRITIC, _critique, options=Reflexion),
]
