"""The events about councils that one plugin records and another reads, with the records in them."""

from typing import Literal

import attrs

from boundline_core.api import Finding, PluginEvent, stored_as
from boundline_plugins._shared.text.wording import gist

Severity = Literal["blocker", "warning", "observation"]
Vote = Literal["approve", "concern", "block"]
Decision = Literal["accepted", "rejected", "escalated"]
Admission = Literal["none", "warn", "gate", "return"]
Stop = Literal["proceed", "adjudication_required", "human_gate_required", "hard_stop"]

_VERBS = {"approve": "approves", "concern": "has a concern", "block": "blocks", None: "gave no review"}


@attrs.frozen(kw_only=True)
class ReviewFinding:
    """A problem that one or more reviewers have found."""

    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    fix: str = ""
    #: On a changed line or file, on older lines near one, on the change as a whole, or on none of it.
    place: Literal["diff", "nearby", "whole", "nowhere"] = "whole"
    reviewers: tuple[str, ...] = ()
    state: Literal["new", "open", "resolved"] = "new"
    id: str = ""

    def as_finding(self) -> Finding:
        notes = {"nowhere": " It cites a place that the change does not have.", "nearby": " (on older code)"}
        return Finding(
            message=self.message + notes.get(self.place, ""),
            severity=self.severity,
            path=self.path if self.place != "nowhere" else None,
            line=self.line if self.place != "nowhere" else None,
            fix=self.fix,
            rule="review",
            guardian=", ".join(self.reviewers),
        )


@attrs.frozen(kw_only=True)
class Review:
    """What one reviewer said."""

    reviewer: str
    role: str
    weight: int = 1
    vote: Vote | None  # None if there is no review, and the summary says why
    summary: str
    findings: tuple[ReviewFinding, ...] = ()
    unread: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.reviewer} ({gist(self.role, 30)}) {_VERBS[self.vote]}: {gist(self.summary, 300)}"


@attrs.frozen(kw_only=True)
class ReviewRound:
    """What a council decided in one round, and from which reviews."""

    decision: Decision
    reason: str
    independence: Literal["passed", "degraded", "failed"] = "passed"
    doubts: tuple[str, ...] = ()  # warnings that the reviewers may not be independent
    votes: tuple[Review, ...] = ()
    adjudication: Review | None = None
    findings: tuple[ReviewFinding, ...] = ()
    unread: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def reviews(self) -> list[Review]:
        """The votes, and then the adjudication if there is one."""
        return [*self.votes, *filter(None, [self.adjudication])]

    def decided(self, decision: Decision, reason: str) -> "ReviewRound":
        """Return the round with this decision, and with `reason` added to its reasons."""
        return attrs.evolve(self, decision=decision, reason=f"{self.reason} {reason}".strip())


class ReviewRoundHeld(PluginEvent, kind="council.sat"):
    """A council has reviewed the change. The stage `review` records it, or a reasoning profile."""

    turn: tuple[str, int]  # a key of the goal and the diff, and how often the work had been sent back
    round: int  # its number
    admission: Admission  # of the opinion that it led to
    review_round: ReviewRound = stored_as("sitting")  # the votes, the findings and the decision


class CouncilRequired(PluginEvent, source="stages.govern", kind="authority"):
    """The authority of Canon's packet calls for this council."""

    council: str
    stop: Stop  # what else must happen before the change is accepted
    why: str  # as a clause
