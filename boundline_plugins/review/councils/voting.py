"""Counting a council's ballots."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import attrs

from boundline_core.api import Ballot, VoteRule
from boundline_plugins._shared.sessions.review_events import Decision
from boundline_plugins._shared.text.wording import count

BY_VOTE: dict[str | None, Decision] = {"approve": "accepted", "block": "rejected"}


class Tally(NamedTuple):
    decision: Decision | None  # None if it is for the adjudicator
    reason: str


def _more_than_half(ballots: Sequence[Ballot]) -> Literal["accepted", "rejected"] | None:
    """Return the side with over half of the weight. Concerns and missing reviews stay in the total."""
    half = sum(each.weight for each in ballots) / 2
    if sum(each.weight for each in ballots if each.vote == "approve") > half:
        return "accepted"
    if sum(each.weight for each in ballots if each.vote == "block") > half:
        return "rejected"
    return None


def _majority(ballots: Sequence[Ballot]) -> Literal["accepted", "rejected"] | None:
    return _more_than_half([attrs.evolve(each, weight=1) for each in ballots])


RULES = [VoteRule(name="majority", decide=_majority), VoteRule(name="weighted", decide=_more_than_half)]


def tally(ballots: Sequence[Ballot], rule: VoteRule, *, veto: bool) -> Tally:
    """Count the ballots. The rule gets them sorted, so that the order of the seats cannot matter."""
    votes = [ballot.vote for ballot in ballots]
    counted = [f"{votes.count(vote)} {vote}" for vote in ("approve", "concern", "block") if vote in votes]
    if None in votes:
        counted.append(f"{count(votes.count(None), 'seat')} with no review")
    score = ", ".join(counted)
    if veto and "block" in votes:
        return Tally("rejected", f"A block is a veto ({score}).")
    decision = rule.decide(sorted(ballots, key=lambda each: (each.role, each.weight, str(each.vote))))
    if decision not in ("accepted", "rejected", None):
        raise ValueError(f"it decided {decision!r}, which is not 'accepted', 'rejected' or None")
    if decision is None or (decision == "accepted" and "approve" not in votes):
        return Tally(None, f"The {rule.name} vote is undecided ({score}).")
    verb = "accepts" if decision == "accepted" else "rejects"
    return Tally(decision, f"The {rule.name} vote {verb} it ({score}).")
