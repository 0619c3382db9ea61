"""Counting a council's ballots."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from boundline_core.api import Ballot, VoteRule
from boundline_plugins._shared.wording import count

Decision = Literal["accepted", "rejected", "escalated"]
BY_VOTE: dict[str | None, Decision] = {"approve": "accepted", "block": "rejected"}


class Tally(NamedTuple):
    decision: Decision | None  # None if it is for the adjudicator
    reason: str


def _more_than_half(
    weigh: Callable[[Ballot], int],
) -> Callable[[Sequence[Ballot]], Literal["accepted", "rejected"] | None]:
    """A concern, and a seat with no review, stay in the total."""

    def decide(ballots: Sequence[Ballot]) -> Literal["accepted", "rejected"] | None:
        def has_most(vote: str) -> bool:
            return 2 * sum(weigh(each) for each in ballots if each.vote == vote) > sum(map(weigh, ballots))

        return "accepted" if has_most("approve") else "rejected" if has_most("block") else None

    return decide


RULES = [
    VoteRule(name="majority", decide=_more_than_half(lambda ballot: 1)),
    VoteRule(name="weighted", decide=_more_than_half(lambda ballot: ballot.weight)),
]


def tally(ballots: Sequence[Ballot], rule: VoteRule, *, veto: bool) -> Tally:
    """The rule gets the ballots in an order of their own, so that the order of the seats cannot matter."""
    votes = [ballot.vote for ballot in ballots]
    counted = [f"{votes.count(vote)} {vote}" for vote in ("approve", "concern", "block") if vote in votes]
    score = ", ".join(counted + [f"{count(votes.count(None), 'seat')} with no review"] * (None in votes))
    if veto and "block" in votes:
        return Tally("rejected", f"A block is a veto ({score}).")
    decision = rule.decide(sorted(ballots, key=lambda each: (each.role, each.weight, str(each.vote))))
    if decision not in ("accepted", "rejected", None):
        raise ValueError(f"it decided {decision!r}, which is not 'accepted', 'rejected' or None")
    if decision is None or (decision == "accepted" and "approve" not in votes):
        return Tally(None, f"The {rule.name} vote is undecided ({score}).")
    return Tally(decision, f"The {rule.name} vote {decision.removesuffix('ed')}s it ({score}).")
