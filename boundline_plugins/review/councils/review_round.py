"""One round of a council: the reviews, the guard, the vote, the adjudication and the gates."""

import functools
from collections.abc import Sequence

import attrs

from boundline_core.api import Ballot, Finding, Opinion, Services, worst_first
from boundline_plugins._shared.review.risk import RED_GATE
from boundline_plugins._shared.sessions.review_events import Admission, Review, ReviewFinding, ReviewRound
from boundline_plugins._shared.text.wording import count, some
from boundline_plugins.review.councils import reviewer
from boundline_plugins.review.councils.findings import merge, track
from boundline_plugins.review.councils.panel import Panel, Seat
from boundline_plugins.review.councils.review_input import ReviewInput
from boundline_plugins.review.councils.voting import BY_VOTE, tally


def hold_round(
    panel: Panel, inputs: ReviewInput, earlier: Sequence[ReviewFinding], services: Services
) -> ReviewRound:
    if panel.council.stop == "hard_stop":
        return ReviewRound(decision="escalated", reason="No model may judge this change.")
    if not panel.seats:
        return _gated(ReviewRound(decision="accepted", reason="It needs no reviewer."), panel)
    material = inputs.material
    round = ReviewRound(
        decision="escalated",
        reason="",
        independence="degraded" if panel.warnings else "passed",
        doubts=panel.warnings,
        unread=tuple(material.unread),
        left_out=tuple(material.left_out),
    )
    if not material.excerpts:
        return round.decided("escalated", "No part of the change can be shown to a reviewer.")

    def ask(seat: Seat, _: Services) -> Review:
        return reviewer.review(seat, inputs, earlier, services)

    votes = services.together([functools.partial(ask, seat) for seat in panel.seats], patient=True)
    round = _decide(attrs.evolve(round, votes=tuple(votes)), panel, inputs, services)
    return _gated(_with_findings(round, earlier), panel)


def _with_findings(round: ReviewRound, earlier: Sequence[ReviewFinding]) -> ReviewRound:
    """Return the round with what its reviewers found, and what they left unread."""
    found: list[ReviewFinding] = []
    unread = list(round.unread)
    silent = set()
    for review in round.reviews:
        if review.vote:
            found += review.findings
            unread += review.unread
        else:
            silent.add(review.reviewer)
    earlier_reviewers = {name for finding in earlier for name in finding.reviewers}
    findings = track(merge(found), earlier, earlier_reviewers - silent)
    return attrs.evolve(round, findings=tuple(findings), unread=tuple(dict.fromkeys(unread)))


def _decide(round: ReviewRound, panel: Panel, inputs: ReviewInput, services: Services) -> ReviewRound:
    votes = round.votes
    if shortfall := _shortfall(panel.seats, votes, services.settings.review.quorum):
        return attrs.evolve(round.decided("escalated", shortfall), independence="failed")
    ballots = [Ballot(vote=each.vote, weight=each.weight, role=each.role) for each in votes]
    with services.calling(panel.rule):
        decision, reason = tally(ballots, panel.rule, veto=panel.veto)
    round = round.decided(decision or "escalated", reason)
    if decision == "rejected" or (decision and panel.council.stop != "adjudication_required"):
        return round
    if not panel.adjudicator:
        needs = "This change needs an adjudicator too, and none" if decision else "No adjudicator"
        return round.decided("escalated", f"{needs} is named.")
    last = reviewer.adjudicate(panel.adjudicator, inputs, round.votes, services)
    said = {"approve": "approves", "block": "blocks", "concern": "is unsure", None: "gave no review"}
    round = attrs.evolve(round, adjudication=last)
    return round.decided(BY_VOTE.get(last.vote, "escalated"), f"The adjudicator {said[last.vote]}.")


def _shortfall(seats: Sequence[Seat], votes: Sequence[Review], quorum: int) -> str:
    """Return why there are too few reviews to decide, or "" if there are enough."""
    seated = zip(seats, votes, strict=True)
    if missing := [seat.label for seat, opinion in seated if seat.is_required and not opinion.vote]:
        return f"There is no review from {some(missing)}, without which the council cannot decide."
    given = sum(bool(opinion.vote) for opinion in votes)
    return f"The quorum is {quorum}, and the council has {count(given, 'review')}." if given < quorum else ""


def _gated(round: ReviewRound, panel: Panel) -> ReviewRound:
    """Escalate an acceptance that a person must still confirm."""
    if round.decision == "accepted" and round.unread:
        return round.decided("escalated", f"But some of the change went unread: {some(round.unread, 3)}.")
    if round.decision == "accepted" and panel.council.stop == "human_gate_required":
        return round.decided("escalated", RED_GATE)
    return round


def opinion_of(round: ReviewRound) -> Opinion:
    """Return the round as an opinion. A dissent always has a finding, and a rejection a blocker."""
    findings = [finding.as_finding() for finding in round.findings if finding.state != "resolved"]
    for each in round.reviews:
        levels = {finding.severity for finding in each.findings}
        if each.vote == "block" and "blocker" not in levels:
            findings.append(Finding(rule="block", message=each.summary))
        elif each.vote == "concern" and levels <= {"observation"}:
            findings.append(Finding(rule="concern", message=each.summary, severity="warning"))
    if round.decision == "rejected" and all(each.severity != "blocker" for each in findings):
        findings.append(Finding(rule="rejected", message=round.reason))
    basis = list(map(str, round.reviews))
    if round.unread:
        basis.append(f"Unread: {some(round.unread)}")
    if round.left_out:
        basis.append(f"Left out: {some(round.left_out)}")
    return Opinion(
        outcome=round.decision,
        summary=" ".join([round.reason, *round.doubts]),
        independence=round.independence,
        confidence="low" if round.decision == "escalated" else "medium",
        admission=_admission(round),
        basis=tuple(basis),
        findings=tuple(worst_first(dict.fromkeys(findings))),
    )


def _admission(round: ReviewRound) -> Admission:
    if round.decision == "accepted":
        return "warn" if round.doubts else "none"
    return "return" if round.decision == "rejected" else "gate"
