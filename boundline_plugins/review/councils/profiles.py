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
from boundline_plugins._shared.wording import some
from boundline_plugins.review.councils import review_input
from boundline_plugins.review.councils.panel import Bench, refuse_twins, seat, source, unseated
from boundline_plugins.review.councils.review_round import Sitting, opinion_of
from boundline_plugins.review.councils.rounds import in_rounds

PAIR = Council(name="independent_pair_review", roles=("correctness", "safety"))
SECURITY = Council(name="heterogeneous_security_review", roles=("security", "exposure"))
CRITIC = Council(name="bounded_reflexion", roles=("critic",))
SCANNERS = ("bandit", "secrets")


@attrs.frozen(kw_only=True)
class Reflexion:
    revisions: int = attrs.field(default=2, validator=attrs.validators.ge(0))


def _pair(services: Services) -> Bench:
    """The first two sit. A third adjudicates, unless an adjudicator is named."""
    review, adjudicator = services.settings.review, services.settings.routes.adjudication
    refuse_twins([each.model for each in review.reviewers], adjudicator)
    pool = list(unseated([*review.reviewers, *review.reserves], filter(None, [adjudicator])))
    third = pool[2].model if len(pool) > 2 else None
    return seat(PAIR, services, named=pool[:2], adjudicator=adjudicator or third)


def _security(services: Services) -> Bench:
    """Reserves are taken from one provider after another, and any block is a veto."""
    review = services.settings.review
    seen, turn = Counter(source(each.model) for each in review.reviewers), {}
    for each in review.reserves:
        turn[each] = seen[source(each.model)]
        seen[source(each.model)] += 1
    more = [attrs.evolve(each, role=each.role or "security") for each in review.reviewers[2:]]
    named, reserves = [*review.reviewers[:2], *more], sorted(turn, key=turn.__getitem__)
    bench = seat(SECURITY, services, named=named, reserves=reserves)
    sources = {source(each.model) for each in bench.seats}
    if len(sources) == 1:
        doubt = f"Every reviewer comes from {sources.pop()}, so they may share blind spots."
        bench = attrs.evolve(bench, doubts=(*bench.doubts, doubt))
    return attrs.evolve(bench, veto=True)


def _critic(services: Services) -> Bench:
    """A model may well criticise its own work: that is the point of reflexion."""
    named = services.settings.review.reviewers[:1]
    return attrs.evolve(seat(CRITIC, services, named=named), adjudicator=None, doubts=())


def _scanned(verdict: Verdict) -> str:
    ran = [name for name in SCANNERS if name in verdict.guardians]
    found = [finding for finding in verdict.findings if finding.guardian in SCANNERS]
    if not ran:
        return "# The scanners\n\nNone ran, so what a scanner would find is yours to find too."
    said = f"Confirm or dismiss each.\n\n{review_input.listing(found)}" if found else "They found nothing."
    return f"# The scanners\n\nThese ran: {', '.join(ran)}. {said}"


def _agreement(sitting: Sitting) -> Opinion:
    votes = {each.vote for each in sitting.votes}
    if sitting.decision == "escalated":
        outcome = "disagreed" if len(votes) > 1 and None not in votes else "escalated"
    elif sitting.adjudication:
        outcome = "adjudicated"
    else:
        outcome = "converged" if sitting.decision == "accepted" else "rejected"
    return attrs.evolve(opinion_of(sitting), outcome=outcome)


def _critique(sitting: Sitting) -> Opinion:
    """A concern asks for a revision too, and only warns once none is left."""
    opinion = opinion_of(sitting)
    match [each.vote for each in sitting.votes]:
        case ["approve"] if sitting.decision == "accepted":
            return attrs.evolve(opinion, outcome="converged", summary="The critic has no more to ask.")
        case ["block"]:
            return attrs.evolve(opinion, outcome="revise", summary="The critic blocks it.")
        case ["concern"] if not sitting.unread:
            wishes = [
                attrs.evolve(each, severity="warning")
                for each in opinion.findings
                if each.severity != "observation"
            ]
            opinion = attrs.evolve(opinion, outcome="revise", summary="The critic asks for a revision.")
            return attrs.evolve(opinion, confidence="medium", admission="return", findings=tuple(wishes))
    return opinion


def unplaced(bench: Bench, services: Services) -> list[str]:
    placed = {each.model for each in (*bench.seats, bench.adjudicator) if each}
    return [each.model for each in services.settings.review.reviewers if each.model not in placed]


def _profile(
    council: Council,
    conclude: Callable[[Sitting], Opinion],
    *,
    more: Callable[[Verdict], str] = lambda verdict: "",
    options: type | None = None,
) -> ReasoningProfile:
    def ready(services: Services) -> Bench:
        bench = BENCHES[council.name](services)
        if bench.doubts and not services.settings.reasoning.allow_degraded:
            raise BoundlineError(
                f"{bench.doubts[0]} With `reasoning.allow_degraded` off, name other reviewers.",
                code="council_not_independent",
                next_command="boundline models list",
            )
        return bench

    def review(change: Change, verdict: Verdict, services: Services) -> Opinion:
        bench = ready(services)
        papers = review_input.compose(change, verdict, services, more=more(verdict))
        cap = services.options.revisions + 1 if options else services.settings.review.rounds
        opinion = in_rounds(papers, bench, services, cap, conclude)
        if idle := unplaced(bench, services):
            return attrs.evolve(opinion, basis=(*opinion.basis, f"It has no seat for {some(idle)}."))
        return opinion

    return ReasoningProfile(name=council.name, review=review, ready=ready, options=options)


BENCHES = {PAIR.name: _pair, SECURITY.name: _security, CRITIC.name: _critic}
PROFILES = [
    _profile(PAIR, _agreement),
    _profile(SECURITY, _agreement, more=_scanned),
    _profile(CRITIC, _critique, options=Reflexion),
]
