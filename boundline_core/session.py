"""The state machine, and the fold that turns a journal's events into a session."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import attrs

from boundline_core.convert import load
from boundline_core.errors import Exit
from boundline_core.journal import CORE, Event
from boundline_core.records import ContextItem, Evidence, Finding, Plan, Proof, Step
from boundline_core.tree import Edit

State = Literal[
    "initialized", "goal_captured", "planning", "planned", "running", "blocked", "completed", "failed"
]

#: Where each state may lead, besides itself. The ways back are those of undo and of a new plan.
TRANSITIONS: Mapping[State, set[State]] = {
    "initialized": {"goal_captured"},
    "goal_captured": {"planning", "blocked", "failed"},
    "planning": {"planned", "blocked", "failed", "goal_captured"},
    "planned": {"planning", "running", "blocked", "failed", "goal_captured"},
    "running": {"completed", "blocked", "failed", "planning", "planned"},
    "blocked": {"planning", "running", "failed", "planned", "goal_captured"},
    "failed": {"planning", "running", "blocked", "planned", "goal_captured"},
    "completed": {"planned"},
}


@attrs.define
class Progress:
    """How one step stands."""

    number: int
    step: Step
    outcome: str = "pending"  # or running, passed, rejected, failed, gave_up, interrupted, returned
    attempts: int = 0  # that count; an interrupted one does not
    serial: int = 0  # of the latest attempt, counted or not
    forgiven: int = 0  # attempts made before `run` last granted fresh ones
    findings: tuple[Finding, ...] = ()


@attrs.define
class Approval:
    id: str
    question: str
    approved: bool | None = None
    reason: str = ""


@attrs.frozen(kw_only=True)
class Verdict:
    """What the change guardians said about one tree, under one set of rules."""

    tree: str
    rules: str
    step: int | None
    final: bool
    findings: tuple[Finding, ...]
    evidence: tuple[Evidence, ...]
    proof: Proof

    @property
    def rejected(self) -> bool:
        return any(finding.severity == "blocker" for finding in self.findings)


@attrs.define
class Session:
    """Everything here follows from the events, so it can always be rebuilt."""

    id: str | None = None
    seq: int = 0
    goal: str | None = None
    briefs: tuple[ContextItem, ...] = ()

    state: State = "initialized"
    reason: str | None = None
    summary: str = ""
    next_command: str | None = None
    exit_code: Exit = Exit.DONE

    flags: dict[str, Any] = attrs.Factory(dict)
    started: Mapping[str, Any] = attrs.Factory(dict)  # the data of the latest `run.started`
    round: int = 1  # part of each scope; raising it starts a stage afresh instead of replaying it
    entered: set[str] = attrs.Factory(set)
    finished: list[str] = attrs.Factory(list)
    returns: int = 0

    given_plan: Plan | None = None
    plan: Plan | None = None
    steps: list[Progress] = attrs.Factory(list)
    context: Mapping[str, Any] | None = None

    base: str | None = None
    accepted: str | None = None
    at_baseline: bool = False  # what a command creates now is a by-product
    left_out: set[str] = attrs.Factory(set)
    by_products: list[str] = attrs.Factory(list)
    touched: dict[str, Edit] = attrs.Factory(dict)  # by the session's own effects
    mixed: set[str] = attrs.Factory(set)  # touched, but someone else may have had a hand in it
    changed: dict[str, Edit] = attrs.Factory(dict)  # since the base, by anyone, as last seen
    trial: dict[str, Edit] = attrs.Factory(dict)

    unfinished: dict[str, Event] = attrs.Factory(dict)  # effects, by key
    results: dict[str, Event] = attrs.Factory(dict)
    tokens: int = 0
    exit_codes: dict[str, int | None] = attrs.Factory(dict)

    verdict: Verdict | None = None
    approvals: dict[str, Approval] = attrs.Factory(dict)
    waiting: str | None = None
    skipped: dict[str, str] = attrs.Factory(dict)
    notes: dict[str, str] = attrs.Factory(dict)

    @classmethod
    def fold(cls, id: str, events: Iterable[Event]) -> "Session":
        session = cls(id)
        for event in events:
            session.apply(event)
        return session

    @property
    def current(self) -> Progress | None:
        return next((progress for progress in self.steps if progress.outcome != "passed"), None)

    def apply(self, event: Event) -> None:
        self.seq = event.seq
        if event.source == CORE:
            self._apply_course(event)
            self._apply_work(event)
            self._apply_files(event)
        elif not self.trial:  # what is said of another tree would mislead in `status`
            self.notes[event.source] = event.summary.partition("\n")[0]

    def _apply_course(self, event: Event) -> None:
        """Where the session stands in its workflow."""
        data = event.data
        match event.kind:
            case "session.started":
                self.state, self.summary, self.goal = "goal_captured", "", data["goal"]
                self.briefs = load(data["briefs"], tuple[ContextItem, ...])
                self.by_products, self.left_out = list(data["by_products"]), set(data["by_products"])
            case "flags.set":
                self.flags = dict(data["flags"])
            case "run.started":
                self.started, self.skipped = data, dict(data["skipped"])
                self.at_baseline = False
            case "state.changed":
                self.state, self.reason, self.summary = data["state"], data["reason"], event.summary
                self.next_command, self.exit_code = data["next_command"], Exit(data["exit_code"])
                self.waiting = self.waiting if self.exit_code is Exit.WAITING else None
                if self.state == "failed":
                    self._grant_fresh_attempts()
                elif self.reason == "guardian_fault":
                    self.round += 1
            case "stage.started":
                self.entered.add(data["stage"])
            case "stage.finished":
                self.finished.append(data["stage"])
            case "stage.interrupted":
                self.round += 1
            case "approval.requested":
                self.waiting = data["id"]
                self.approvals[data["id"]] = Approval(data["id"], data["question"])
            case "approval.answered":
                self.waiting, self.summary, self.next_command = None, event.summary, "boundline run"
                self.approvals[data["id"]].approved = data["approved"]
                self.approvals[data["id"]].reason = data["reason"]
            case "plugin.skipped":
                self.skipped[data["plugin"]] = data["cause"]

    def _apply_work(self, event: Event) -> None:
        """The plan and its attempts."""
        data = event.data
        match event.kind:
            case "plan.requested":
                self.given_plan = load(data["plan"], Plan) if data["plan"] else None
                self.state, self.summary = "goal_captured", ""
                self._rewind_to("plan")
            case "plan.adopted":
                self.plan, self.verdict = load(data["plan"], Plan), None
                self.steps = [Progress(number, step) for number, step in enumerate(self.plan.steps, 1)]
            case "context.packed":
                self.context = data
            case "attempt.started":
                progress = self.steps[data["step"] - 1]
                progress.outcome, progress.serial = "running", event.seq
            case "attempt.finished":
                progress = self.steps[data["step"] - 1]
                progress.outcome = data["outcome"]
                if progress.outcome != "interrupted":
                    progress.attempts += 1
                    progress.findings = load(data["findings"], tuple[Finding, ...])
                if progress.outcome == "passed" and self.verdict:
                    self.accepted = self.verdict.tree
            case "work.returned":
                self.steps[-1].outcome = "returned"
                self.steps[-1].findings = load(data["findings"], tuple[Finding, ...])
                self.returns += 1
                self._rewind_to("run")
            case "session.undone":
                self.steps = [Progress(progress.number, progress.step) for progress in self.steps]
                self.touched = {path: self.touched[path] for path in data["kept"]}
                self.mixed, self.changed = set(self.touched), dict(self.touched)
                self.base = self.accepted = self.base if self.touched else None
                self.verdict, self.approvals, self.returns = None, {}, 0
                self._rewind_to("run")

    def _apply_files(self, event: Event) -> None:
        """Effects, and what they did to the tree."""
        data = event.data
        match event.kind:
            case "baseline.taken":
                self.base = self.accepted = data["tree"]
                self.changed = {}
            case "baseline.started" | "baseline.finished":
                self.at_baseline = event.kind == "baseline.started"
            case "tree.left_out":
                self.left_out.update(data["paths"])
            case "trial.started":
                self.trial = load(data["edits"], dict[str, Edit])
            case "trial.finished":
                self.trial = {}
            case "effect.started":
                self.unfinished[data["key"]] = event
            case "effect.finished" | "effect.abandoned":
                started = self.unfinished.pop(data["key"], None)
                if event.kind == "effect.finished":
                    self.results[data["key"]] = event
                if started and data["effect"] == "run" and "result" in data and not self.trial:
                    self.exit_codes[started.data["command"]] = data["result"]["exit_code"]
                self.tokens += data.get("tokens", 0)
                for path, edit in load(data.get("edits", {}), dict[str, Edit]).items():
                    if self.at_baseline and edit.before is None and path not in self.trial:
                        self.by_products.append(path)
                        self.left_out.add(path)
                    elif path not in self.trial:
                        self._touch(path, edit, surely_ours=not data.get("after_crash"))
            case "verdict.reached":
                self.verdict = load(data["verdict"], Verdict)
                self.changed = load(data["edits"], dict[str, Edit])

    def _touch(self, path: str, edit: Edit, *, surely_ours: bool) -> None:
        if not surely_ours or (path in self.touched and self.touched[path].after != edit.before):
            self.mixed.add(path)
        for edits in (self.touched, self.changed):
            edits[path] = Edit(edits.get(path, edit).before, edit.after)
            if edits[path].before == edit.after:
                del edits[path]

    def _rewind_to(self, stage: str) -> None:
        self.round += 1
        if stage in self.finished:
            del self.finished[self.finished.index(stage) :]

    def _grant_fresh_attempts(self) -> None:
        self.round += 1
        self.returns = 0
        self.approvals = {id: approval for id, approval in self.approvals.items() if approval.approved}
        for progress in self.steps:
            progress.forgiven = progress.attempts
