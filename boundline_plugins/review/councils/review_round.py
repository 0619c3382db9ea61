"""One sitting of a council: the reviews, the guard, the vote, the adjudication and the gates."""

import functools
from collections.abc import Sequence
from typing import Literal

import attrs

from boundline_core.api import Ballot, Finding, Opinion, Services, worst_first
from boundline_plugins._shared.review.risk import RED_GATE
from boundline_plugins._shared.wording import count, some
from boundline_plugins.review.councils import reviewer
from boundline_plugins.review.councils.findings import Point, followed, merged
from boundline_plugins.review.councils.panel import Bench, Seat
from boundline_plugins.review.councils.review_input import Dossier
from boundline_plugins.review.councils.reviewer import Review
from boundline_plugins.review.councils.voting import BY_VOTE, Decision, tally


@attrs.frozen(kw_only=True)
class Sitting:
    decision: Decision
    reason: str
    independence: Literal["passed", "degraded", "failed"] = "passed"
    doubts: tuple[str, ...] = ()
    votes: tuple[Review, ...] = ()
    adjudication: Review | None = None
    findings: tuple[Point, ...] = ()
    unread: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def opinions(self) -> list[Review]:
        return [*self.votes, *filter(None, [self.adjudication])]

    def then(self, decision: Decision, reason: str) -> "Sitting":
        return attrs.evolve(self, decision=decision, reason=f"{self.reason} {reason}".strip())


def convene(bench: Bench, dossier: Dossier, earlier: Sequence[Point], services: Services) -> Sitting:
    if bench.council.stop == "hard_stop":
        return Sitting(decision="escalated", reason="No model may judge this change.")
    if not bench.seats:
        return _gated(Sitting(decision="accepted", reason="It needs no reviewer."), bench)
    material = dossier.material
    sitting = Sitting(
        decision="escalated",
        reason="",
        independence="degraded" if bench.doubts else "passed",
        doubts=bench.doubts,
        unread=tuple(material.unread),
        left_out=tuple(material.left_out),
    )
    if not material.excerpts:
        return sitting.then("escalated", "No part of the change can be shown to a reviewer.")

    def hear(seat: Seat, _: Services) -> Review:
        return reviewer.review(seat, dossier, earlier, services)

    votes = services.together([functools.partial(hear, seat) for seat in bench.seats], patient=True)
    sitting = _decide(attrs.evolve(sitting, votes=tuple(votes)), bench, dossier, services)
    heard = [each for each in sitting.opinions if each.vote]
    found = merged(point for each in heard for point in each.findings)
    silent = {each.reviewer for each in sitting.opinions if not each.vote}
    raisers = {name for point in earlier for name in point.reviewers}
    sitting = attrs.evolve(
        sitting,
        findings=tuple(followed(found, earlier, raisers - silent)),
        unread=tuple(dict.fromkeys([*sitting.unread, *(name for each in heard for name in each.unread)])),
    )
    return _gated(sitting, bench)


def _decide(sitting: Sitting, bench: Bench, dossier: Dossier, services: Services) -> Sitting:
    votes = sitting.votes
    if shortfall := _shortfall(bench.seats, votes, services.settings.review.quorum):
        return attrs.evolve(sitting.then("escalated", shortfall), independence="failed")
    ballots = [Ballot(vote=each.vote, weight=each.weight, role=each.role) for each in votes]
    with services.calling(bench.rule):
        decision, reason = tally(ballots, bench.rule, veto=bench.veto)
    sitting = sitting.then(decision or "escalated", reason)
    if decision == "rejected" or (decision and bench.council.stop != "adjudication_required"):
        return sitting
    if not bench.adjudicator:
        needs = "This change needs an adjudicator too, and none" if decision else "No adjudicator"
        return sitting.then("escalated", f"{needs} is named.")
    last = reviewer.adjudicate(bench.adjudicator, dossier, sitting.votes, services)
    said = {"approve": "approves", "block": "blocks", "concern": "is unsure", None: "gave no review"}
    sitting = attrs.evolve(sitting, adjudication=last)
    return sitting.then(BY_VOTE.get(last.vote, "escalated"), f"The adjudicator {said[last.vote]}.")


def _shortfall(seats: Sequence[Seat], votes: Sequence[Review], quorum: int) -> str:
    seated = zip(seats, votes, strict=True)
    if missing := [seat.label for seat, opinion in seated if seat.is_required and not opinion.vote]:
        return f"There is no review from {some(missing)}, without which the council cannot decide."
    given = sum(bool(opinion.vote) for opinion in votes)
    return f"The quorum is {quorum}, and the council has {count(given, 'review')}." if given < quorum else ""


def _gated(sitting: Sitting, bench: Bench) -> Sitting:
    if sitting.decision == "accepted" and sitting.unread:
        return sitting.then("escalated", f"But some of the change went unread: {some(sitting.unread, 3)}.")
    if sitting.decision == "accepted" and bench.council.stop == "human_gate_required":
        return sitting.then("escalated", RED_GATE)
    return sitting


def opinion_of(sitting: Sitting) -> Opinion:
    """A dissent with no finding is given as one, and a rejection always carries a blocker."""
    findings = [point.as_finding() for point in sitting.findings if point.state != "resolved"]
    for each in sitting.opinions:
        levels = {point.severity for point in each.findings}
        if each.vote == "block" and "blocker" not in levels:
            findings.append(Finding(message=each.summary))
        elif each.vote == "concern" and levels <= {"observation"}:
            findings.append(Finding(message=each.summary, severity="warning"))
    if sitting.decision == "rejected" and all(each.severity != "blocker" for each in findings):
        findings.append(Finding(message=sitting.reason))
    basis = list(map(str, sitting.opinions))
    if sitting.unread:
        basis.append(f"Unread: {some(sitting.unread)}")
    if sitting.left_out:
        basis.append(f"Left out: {some(sitting.left_out)}")
    return Opinion(
        outcome=sitting.decision,
        summary=" ".join([sitting.reason, *sitting.doubts]),
        independence=sitting.independence,
        confidence="low" if sitting.decision == "escalated" else "medium",
        admission=_admission(sitting),
        basis=tuple(basis),
        findings=tuple(worst_first(dict.fromkeys(findings))),
    )


def _admission(sitting: Sitting) -> Literal["none", "warn", "gate", "return"]:
    if sitting.decision == "accepted":
        return "warn" if sitting.doubts else "none"
    return "return" if sitting.decision == "rejected" else "gate"
