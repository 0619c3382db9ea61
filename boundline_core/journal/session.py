"""The state machine, and all that is known about a session."""

from collections.abc import Mapping
from typing import Any

import attrs

from boundline_core.errors import Exit
from boundline_core.journal.events.checkouts import CheckoutSynced, LandingStarted
from boundline_core.journal.events.combinations import CombinationStarted
from boundline_core.journal.events.effects import (
    EffectAbandoned,
    EffectFinished,
    EffectStarted,
    HandoffStarted,
)
from boundline_core.journal.events.files import RestoreStarted, TrialStarted
from boundline_core.journal.events.sessions import RunStarted
from boundline_core.journal.events.work import ExtraRoundStarted, RaceDecided
from boundline_core.journal.ledger import Ledger
from boundline_core.layout import number_of
from boundline_core.records.findings import Finding, Verdict, WeighedOpinion
from boundline_core.records.status import State
from boundline_core.records.tasks import ContextItem, Owner, Plan, Step
from boundline_core.records.tree import Edit

#: Where each state may lead, besides itself. A restore, a new plan or a revised goal leads back.
TRANSITIONS: Mapping[State, set[State]] = {
    "initialized": {"goal_captured"},
    "goal_captured": {"planning", "blocked", "failed"},
    "planning": {"planned", "blocked", "failed"},
    "planned": {"planning", "running", "blocked", "failed"},
    "running": {"completed", "blocked", "failed", "planning"},
    "blocked": {"planning", "running", "failed"},
    "failed": {"planning", "running", "blocked"},
    "completed": set(),
}


@attrs.define
class StepState:
    """How one step stands."""

    number: int
    step: Step
    outcome: str = "pending"  # or running, passed, rejected, failed, gave_up, interrupted, returned
    attempts: int = 0  # that count; an interrupted one does not
    serial: int = 0  # of the latest attempt, counted or not
    earlier_attempts: int = 0  # made before `run` last granted fresh ones
    findings: tuple[Finding, ...] = ()
    said: str = ""  # by the worker, about the latest attempt
    began: int = 0  # the position of the first attempt
    tree: str | None = None  # that it passed with


@attrs.define
class Approval:
    id: str
    question: str
    findings: tuple[Finding, ...] = ()  # the risks that it is about
    approved: bool | None = None
    reason: str = ""


@attrs.define
class Spending:
    """What all of a session's runs have used up. No undo gives it back."""

    tokens: int = 0
    cached_tokens: int = 0
    unpriced: dict[str, list[int]] = attrs.Factory(dict)  # by model: the tokens read, written and cached
    cost: float = 0  # of the others
    seconds: float = 0
    calls: int = 0
    attempts: int = 0


@attrs.define
class Session:
    """Everything here follows from the events, so `replay` can always rebuild it."""

    id: str | None = None
    seq: int = 0
    goal: str | None = None
    briefs: tuple[ContextItem, ...] = ()
    feedback: list[str] = attrs.Factory(list)
    is_background: bool = False  # it is never the current one
    repository: str | None = None  # that it works on, unless that is the workspace's own

    state: State = "initialized"
    reason: str | None = None
    summary: str = ""
    activity: str = ""  # what was begun or said last
    next_command: str | None = None
    exit_code: Exit = Exit.DONE
    abandoned: bool = False
    pruned: bool = False  # its checkpoints are gone

    flags: dict[str, Any] = attrs.Factory(dict)
    run: RunStarted | None = None  # the latest
    round: int = 1  # part of each scope; raising it starts a stage afresh instead of replaying it
    entered: set[str] = attrs.Factory(set)
    finished: list[str] = attrs.Factory(list)
    judged: dict[str, str | None] = attrs.Factory(dict)  # by stage, the tree of its second opinion
    returns: int = 0
    owners: dict[str, Owner] = attrs.Factory(dict)  # by stage
    planning_documents: set[str] = attrs.Factory(set)
    sealed: dict[str, str] = attrs.Factory(dict)  # the digest of each file that is a record

    given_plan: Plan | None = None
    plan: Plan | None = None
    steps: list[StepState] = attrs.Factory(list)
    kept_steps: int = 0  # the steps that had passed when the goal was last revised
    earlier_verdicts: list[Verdict] = attrs.Factory(list)  # that completed earlier wordings of the goal
    context: Mapping[str, Any] | None = None
    extra_round: ExtraRoundStarted | None = None  # a goal gets one
    has_had_extra_round: bool = False
    race: RaceDecided | None = None  # the latest
    is_race_won: bool = False  # that race's lead has passed, and does whatever more its step needs
    change_before_feedback: dict[str, Edit] | None = None  # if it had been completed

    base: str | None = None
    accepted: str | None = None
    at_baseline: bool = False  # what a command creates now is a by-product
    left_out: set[str] = attrs.Factory(set)
    caches: set[str] = attrs.Factory(set)  # the names of folders of compiled source
    by_products: list[str] = attrs.Factory(list)
    remade: set[str] = attrs.Factory(set)  # those of them that are surely no file of the user's
    unprotected: list[str] = attrs.Factory(list)
    ledger: Ledger = attrs.Factory(Ledger)
    touched: dict[str, Edit] = attrs.Factory(dict)  # by the session's own effects
    changed: dict[str, Edit] = attrs.Factory(dict)  # since the base, by anyone, as last seen
    seen: dict[str, str] = attrs.Factory(dict)  # the digest of each file as this attempt knows it
    trial: TrialStarted | None = None
    restoring: RestoreStarted | None = None
    evidence: str | None = None  # the folder of its bundle, once that is written
    commit: str | None = None
    branch: str | None = None  # the new one that has the commit
    made_branches: dict[str, str] = attrs.Factory(dict)  # each with its commit, which a revision replaces
    committed: int = 0  # the position of the latest commit
    # The operator's edits since completion lie between these trees. With no end, they go on to the latest.
    touch_up_start: str | None = None
    touch_up_end: str | None = None

    stays_in_place: bool = False  # whatever the settings say
    synced: CheckoutSynced | None = None  # the latest, unless work has gone on in place since
    in_checkout: bool = False  # what is edited now has yet to land
    landing: LandingStarted | None = None
    #: Work that the guardians had accepted has taken in the user's edits, and the result is not judged yet.
    is_merging: bool = False
    redoes_conflicts: bool = False  # the next sync drops the edits that conflict with the user's

    combination: CombinationStarted | None = None  # if it lands other sessions' results
    misfits: dict[str, tuple[Finding, ...]] | None = None  # among those, once that is known

    unfinished: dict[str, EffectStarted] = attrs.Factory(dict)  # effects, by key
    results: dict[str, EffectFinished] = attrs.Factory(dict)
    cut_short: dict[str, EffectAbandoned] = attrs.Factory(dict)
    leased: set[str] = attrs.Factory(set)  # the keys of calls that have used their lease
    spending: Spending = attrs.Factory(Spending)
    exit_codes: dict[str, int | None] = attrs.Factory(dict)

    verdict: Verdict | None = None
    opinions: dict[tuple[str, str], WeighedOpinion] = attrs.Factory(dict)  # the latest, by `by` and `on`
    approvals: dict[str, Approval] = attrs.Factory(dict)
    waiting: str | None = None
    refused: list[str] = attrs.Factory(list)
    skipped: dict[str, str] = attrs.Factory(dict)
    notes: dict[str, str] = attrs.Factory(dict)

    @property
    def number(self) -> int:
        """Its number in the workspace, or 0 for a command without a session."""
        return number_of(self.id) if self.id else 0

    @property
    def checkout(self) -> str | None:
        """The private folder where it works, or has worked."""
        return self.synced.path if self.synced else None

    @property
    def has_begun(self) -> bool:
        """Whether any work has been done. Until then, whatever is on disk is the base."""
        return bool(self.base and (self.touched or any(step.outcome != "pending" for step in self.steps)))

    @property
    def current(self) -> StepState | None:
        return next((progress for progress in self.steps if progress.outcome != "passed"), None)

    @property
    def handoff(self) -> HandoffStarted | None:
        """The host's turn, while it lasts."""
        return next((event for event in self.unfinished.values() if isinstance(event, HandoffStarted)), None)

    @property
    def losses(self) -> list[Finding]:
        """A risk for each thing that the work has destroyed, until that work is taken back."""
        return [
            Finding(
                severity="risk",
                rule="content-lost",
                message=f"While the worker ran, {path} lost content that `undo` cannot bring back.",
                path=path,
                fix="If you need it, restore it from a copy of your own.",
                always=f"overwrite {path}",
                guardian="gate",
            )
            for path in self.ledger.standing_losses()
        ]

    @property
    def plan_note(self) -> str:
        """What the adapter that made the plan said of it, as such a plan need not follow the goal."""
        owner = self.owners.get("plan")
        if not (owner and owner.source == "adapter"):
            return ""
        return f"The plan is the {owner.adapter} adapter's. {owner.why}"

    @property
    def steps_passed(self) -> int:
        return self.current.number - 1 if self.current else len(self.steps)

    @property
    def next_checkpoint(self) -> str:
        return f"{self.number}.{len(self.ledger.checkpoints) + 1}"

    @property
    def is_touched_up(self) -> bool:
        """Whether what is verified now is the operator's edits to completed work, with no worker."""
        return bool(self.touch_up_start and not self.touch_up_end)

    @property
    def is_over(self) -> bool:
        return self.state == "completed" or self.abandoned
