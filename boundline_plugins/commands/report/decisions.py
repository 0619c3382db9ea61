"""What guardians found, how councils voted, and what the operator was asked."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from boundline_core.api import (
    ApprovalAnswered,
    ApprovalRequested,
    AttemptFinished,
    Event,
    Finding,
    FindingsNoted,
    OpinionWeighed,
    VerdictReached,
    WeighedOpinion,
    WorkReturned,
    dump,
)
from boundline_plugins._shared.commands.sessionless import WORST_FIRST
from boundline_plugins._shared.sessions.review_events import Review, ReviewRoundHeld
from boundline_plugins.commands.report.inputs import SessionData

FindingData = Mapping[str, Any]  # as `Status` has it


class OpinionCard(NamedTuple):
    opinion: WeighedOpinion
    round: int | None
    votes: Sequence[Review]
    basis: Sequence[str]  # less the lines that only repeat a vote


class Approval(NamedTuple):
    asked: ApprovalRequested
    answer: ApprovalAnswered | None
    is_waiting: bool = False


def current_findings(session: SessionData) -> list[FindingData]:
    return _worst_first(session.status.findings)


def earlier_findings(session: SessionData) -> list[FindingData]:
    """Return the findings that no longer stand, each once, with the `seq` of the first event that had it."""
    found: dict[Hashable, FindingData] = {}
    for event in session.events:
        for identity, finding in _by_identity(map(dump, _findings_in(event))).items():
            found.setdefault(identity, {**finding, "seq": event.seq})
    current = _by_identity(session.status.findings)
    return _worst_first(finding for identity, finding in found.items() if identity not in current)


def _findings_in(event: Event) -> Sequence[Finding]:
    if isinstance(event, VerdictReached):
        return event.verdict.findings
    if isinstance(event, FindingsNoted | AttemptFinished | WorkReturned | ApprovalRequested):
        return event.findings
    return ()


def _by_identity(findings: Iterable[FindingData]) -> dict[Hashable, FindingData]:
    """Key each finding by what stays the same between attempts.

    Lines move, so findings that are alike are told apart by their order.
    """
    seen: Counter[Hashable] = Counter()
    keyed: dict[Hashable, FindingData] = {}
    for finding in findings:
        key = finding["guardian"], finding["id"] or (finding["message"], finding["path"])
        seen[key] += 1
        keyed[key, seen[key]] = finding
    return keyed


def _worst_first(findings: Iterable[FindingData]) -> list[FindingData]:
    return sorted(findings, key=lambda finding: WORST_FIRST.index(finding["severity"]))


def opinions(session: SessionData) -> list[OpinionCard]:
    """Return the opinions, the latest first. A council's round comes just before the one that it leads to."""
    cards = []
    last_round = None
    for event in session.events:
        if held := ReviewRoundHeld.view(event):
            last_round = held
        elif isinstance(event, OpinionWeighed):
            cards.append(_card(event.opinion, last_round))
            last_round = None
    return cards[::-1]


def _card(opinion: WeighedOpinion, held: ReviewRoundHeld | None) -> OpinionCard:
    if held is None:
        return OpinionCard(opinion, None, (), opinion.basis)
    votes = held.review_round.reviews
    vote_prefixes = tuple(f"{vote.reviewer} (" for vote in votes)
    basis = [line for line in opinion.basis if not line.startswith(vote_prefixes)]
    return OpinionCard(opinion, held.round, votes, basis)


def approvals(session: SessionData) -> list[Approval]:
    """Return each question with its answer. One that a resumed run asks again is listed once."""
    found: list[Approval] = []
    unanswered: dict[str, int] = {}  # each one's index in `found`
    for event in session.events:
        if isinstance(event, ApprovalAnswered) and event.id in unanswered:
            index = unanswered.pop(event.id)
            found[index] = found[index]._replace(answer=event)
        elif isinstance(event, ApprovalRequested) and event.id not in unanswered:
            unanswered[event.id] = len(found)
            found.append(Approval(event, None))
    if (waiting := session.status.waiting) and waiting["id"] in unanswered:
        index = unanswered[waiting["id"]]
        found[index] = found[index]._replace(is_waiting=True)
    return found
