"""Events about the work: the plan, its attempts, and what guardians, reviewers and the operator said."""

from collections.abc import Mapping
from typing import Any, Literal

from boundline_core.journal.events.base import CoreEvent, stored_as
from boundline_core.records.findings import Finding, Verdict, WeighedOpinion
from boundline_core.records.races import Standing
from boundline_core.records.tasks import Plan
from boundline_core.records.tree import Edit

AttemptOutcome = Literal["passed", "rejected", "failed", "gave_up", "interrupted"]


class PlanRequested(CoreEvent, kind="plan.requested"):
    """The operator has asked for a new plan, or supplied one."""

    plan: Plan | None


class PlanAdopted(CoreEvent, kind="plan.adopted"):
    """The whole plan, with any steps that were done already."""

    plan: Plan


class ContextPacked(CoreEvent, kind="context.packed"):
    """What went into a context pack, and what did not. The texts are in the next event."""

    step: int | None  # None for the plan
    attempt: int | None = None
    limit: int  # in characters
    items: tuple[Mapping[str, Any], ...]
    warnings: tuple[str, ...] = ()


class AttemptStarted(CoreEvent, kind="attempt.started"):
    """A new attempt at a step."""

    step: int
    attempt: int
    warnings: tuple[Finding, ...]  # from the action guardians, for the worker


class AttemptResumed(CoreEvent, kind="attempt.resumed"):
    """An attempt that was open when the last run stopped goes on."""

    step: int
    attempt: int


class AttemptFinished(CoreEvent, kind="attempt.finished"):
    """How an attempt ended. One that was `interrupted` does not count."""

    step: int
    outcome: AttemptOutcome
    said: str  # by the worker
    findings: tuple[Finding, ...]


class ExtraRoundStarted(CoreEvent, kind="round.started"):
    """Accepted work goes back to the worker once, within its attempt, for better proof."""


class ExtraRoundFinished(CoreEvent, kind="round.finished"):
    """Unless the round `is_kept`, its edits have been taken back."""

    is_kept: bool


class RaceDecided(CoreEvent, kind="race.decided"):
    """Several workers have made an attempt. The first of the `standings` is the one whose work is kept."""

    step: int
    attempt: int
    standings: tuple[Standing, ...]


class NestedEvent(CoreEvent, kind="nested"):
    """An event of work that goes on beside the session's own, such as the examiner's."""

    name: str  # of that work
    event: Mapping[str, Any]  # as a journal stores it


class WorkReturned(CoreEvent, kind="work.returned"):
    """A later stage, or the gate, has reopened the last step."""

    findings: tuple[Finding, ...]


class WorkTouchedUp(CoreEvent, kind="work.touched_up"):
    """The operator has edited completed work, which is verified again."""

    completed: str  # the tree that was completed


class PlanningDocumentsNoted(CoreEvent, kind="paperwork.noted"):
    """These files plan or track the work, and are not the work."""

    paths: tuple[str, ...]


class FilesSealed(CoreEvent, kind="files.sealed"):
    """If one of these files changes, completion needs a person."""

    digests: Mapping[str, str]


class FindingsNoted(CoreEvent, kind="findings.noted"):
    """What the guardians said of a plan or an action, apart from risks and pauses."""

    findings: tuple[Finding, ...]


class VerdictReached(CoreEvent, kind="verdict.reached"):
    """What the guardians said of the tree on disk."""

    verdict: Verdict
    edits: Mapping[str, Edit]  # the part of the change that no earlier event tells


class CheckFinished(CoreEvent, kind="check.finished"):
    """The verdict of a command without a session."""

    verdict: Verdict


class OpinionWeighed(CoreEvent, kind="opinion.weighed"):
    """A council or a reasoning profile has given its opinion."""

    by: str
    on: str  # "the plan", "step N" or "the change"
    opinion: WeighedOpinion


class ApprovalRequested(CoreEvent, kind="approval.requested"):
    """A question for the operator."""

    id: str
    question: str
    findings: tuple[Finding, ...]  # the risks that it is about
    by: str | None = None  # the council or profile that left its decision to a person


class ApprovalAnswered(CoreEvent, kind="approval.answered"):
    """The operator's answer."""

    id: str
    approved: bool
    always: bool
    reason: str


class ActionPermitted(CoreEvent, kind="action.permitted"):
    """The guardians have allowed what an outside agent asked for."""

    action: str = stored_as("of")  # a hash of it
