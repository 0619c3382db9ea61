"""One attempt at a step, and what happens when its work is sent back."""

from collections.abc import Callable, Iterable, Sequence

from boundline_core.errors import Exit, Suspend, counted, suspend
from boundline_core.journal.events.work import (
    AttemptFinished,
    AttemptOutcome,
    AttemptResumed,
    AttemptStarted,
    RaceDecided,
    WorkReturned,
)
from boundline_core.journal.session import StepState
from boundline_core.records.capabilities import Capability
from boundline_core.records.changes import Action, Patch
from boundline_core.records.findings import Finding, Opinion, Verdict
from boundline_core.records.races import Standing
from boundline_core.records.tasks import Outcome, Task
from boundline_core.runtime import decisions, gate
from boundline_core.runtime.effects import Effects
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.workflow import candidates, extra_round, opinions
from boundline_core.workflow.context import with_context
from boundline_core.workflow.landing import refuse_merge


class Attempt:
    """One try at a step. End it with `finish`, or with `verify`, `fail` or `give_up`."""

    def __init__(self, runtime: Runtime, stage: Capability, state: StepState) -> None:
        self._runtime = runtime
        self._state = state
        self._scope = f"{stage.name}/step-{state.number}/attempt@{state.serial}"
        self._opinion: tuple[str, str, Opinion] | None = None
        self._judged: tuple[Verdict, list[Finding]] | None = None
        self._drafted: dict[str, Verdict] = {}  # by tree, so that the try which is kept is not judged twice
        self.services = Services(Effects(Scope(runtime, self._scope)), stage)

    @property
    def is_last(self) -> bool:
        """Whether the run fails unless this one passes."""
        state, runtime = self._state, self._runtime
        return state.attempts + 1 >= state.earlier_attempts + runtime.settings.attempts

    @property
    def is_raced(self) -> bool:
        """Whether several workers are to make it. Once a step has passed, its winner does the rest."""
        session = self._runtime.session
        is_won = session.race and session.race.step == self._state.number and session.is_race_won
        return bool(self._runtime.settings.race) and not is_won

    def task(self, services: Services | None = None) -> Task:
        """The step, its context pack, and the findings about the attempt before."""
        session, state = self._runtime.session, self._state
        task = Task(
            goal=str(session.goal),
            plan=session.plan,
            step=state.step,
            number=state.number,
            attempt=state.attempts + 1,
            findings=state.findings,
            feedback=tuple(session.feedback),
        )
        return with_context(self._runtime, services or self.services, task)

    def draft(self, number: int, work: Callable[[Services], Outcome]) -> Patch:
        """Have `work` make a try, and the guardians judge it. Its edits are then taken back."""
        patch, verdict = candidates.make(self._runtime, self.services, self._state, number, work)
        if verdict and not verdict.rejected:
            self._drafted[verdict.tree] = verdict
        return patch

    def keep(self, patch: Patch, opinion: Opinion) -> None:
        """Put a try in place. The profile's opinion takes effect if the guardians accept it."""
        candidates.put_in_place(self.services, patch)
        self._opinion = str(self._runtime.settings.profile), f"step {self._state.number}", opinion
        opinions.note(self._runtime, *self._opinion)

    def keep_winner(self, patch: Patch, standings: Sequence[Standing]) -> None:
        """Put the best try of a race in place, and record the comparison, in which it is the first."""
        runtime, step, number = self._runtime, self._state.number, self._state.attempts + 1
        candidates.put_in_place(self.services, patch)
        if not (runtime.session.race and runtime.session.race.seq > self._state.serial):
            lead = standings[0]
            summary = (
                f"The best of {len(standings)} is {lead.number} {lead.worker}: {lead.rank.replace('_', ' ')}."
            )
            runtime.record(
                RaceDecided(summary=summary, step=step, attempt=number, standings=tuple(standings))
            )

    def finish(self, outcome: Outcome) -> None:
        """End it as the worker's outcome calls for."""
        match outcome.status:
            case "finished":
                self.verify(outcome.summary)
            case "gave_up":
                self.give_up(outcome.summary)
            case _:
                self.fail(outcome.summary)

    def judge(self) -> list[Finding]:
        """Return what blocks the step, without ending the attempt."""
        return [] if extra_round.is_open(self._runtime) else self._verdict()[1]

    def improve(
        self, why: str, work: Callable[[Services], Outcome], is_better: Callable[[Verdict], bool]
    ) -> None:
        """Give work that `judge` accepts one more round, if the goal has had none and an attempt is left.

        Its edits are taken back if it fails, asks or pauses, or if its verdict is no better.
        """
        runtime = self._runtime
        if extra_round.is_open(runtime) or not (self.is_last or extra_round.is_ruled_out(runtime)):
            extra_round.run(runtime, self.services, self._state, why, work, is_better)

    def _verdict(self) -> tuple[Verdict, list[Finding]]:
        runtime, is_blocked = self._runtime, self._judged and self._judged[1]
        tree = runtime.checkout.scan().id if is_blocked or self._drafted else ""
        if drafted := self._drafted.pop(tree, None):
            gate.record_verdict(runtime, drafted)
        if not (self._judged and is_blocked and self._judged[0].tree == tree):
            self._judged = gate.judge_change(runtime, self._scope, self._state)
        return self._judged

    def verify(self, summary: str = "") -> None:
        """Let the guardians decide whether the step is done."""
        verdict, blockers = self._verdict()
        if self._opinion and not blockers:
            blockers = opinions.weigh(self._runtime, *self._opinion, verdict.tree)
        warnings = [finding for finding in verdict.findings if finding.severity == "warning"]
        self._close("rejected" if blockers else "passed", summary, [*blockers, *warnings])

    def fail(self, cause: str) -> None:
        """Use up the attempt, as the worker left nothing to judge."""
        message, _, detail = cause.partition("\n")
        self._close(
            "failed", cause, [Finding(rule="failed", message=message, detail=detail, guardian="worker")]
        )

    def give_up(self, reason: str) -> None:
        self._close("gave_up", reason, self._state.findings)
        raise _gave_up(self._state)

    def _close(self, outcome: AttemptOutcome, said: str = "", findings: Iterable[Finding] = ()) -> None:
        number = self._state.number
        said, findings = self._runtime.paths.shown((said, tuple(findings)))
        summary = f"Step {number}, attempt {self._state.attempts + 1}: {outcome.replace('_', ' ')}."
        self._runtime.record(
            AttemptFinished(summary=summary, step=number, outcome=outcome, said=said, findings=findings)
        )


def begin_attempt(runtime: Runtime, stage: Capability) -> Attempt:
    """Begin or resume an attempt at the first open step, or stop the run if it has none left."""
    session, limit = runtime.session, runtime.settings.attempts
    state = session.current
    assert state, "every step has passed"
    if state.outcome == "gave_up" and state.attempts > state.earlier_attempts:  # and a crash followed
        raise _gave_up(state)
    if state.outcome == "returned" and session.returns >= limit:
        raise _rejected(state.findings)

    step, number, allowed = state.number, state.attempts + 1, state.earlier_attempts + limit
    title = f"Step {step} of {len(session.steps)}, attempt {number} of {allowed}: {state.step.intent}"
    if state.outcome == "running":
        runtime.record(AttemptResumed(summary=title, step=step, attempt=number))
    elif number <= allowed:
        runtime.budget.require_attempt(step)
        action = Action(kind="attempt", summary=f"make attempt {number} at step {step}")
        warnings = decisions.judge_actions(runtime, [action], [step, number, state.serial])
        runtime.record(AttemptStarted(summary=title, step=step, attempt=number, warnings=tuple(warnings)))
    else:
        message = f"Not done: step {step} did not pass in {counted(state.attempts, 'attempt')}."
        raise suspend(Exit.REJECTED, "attempts_exhausted", message)
    return Attempt(runtime, stage, state)


def send_back(runtime: Runtime, findings: list[Finding]) -> None:
    if runtime.session.is_touched_up:  # no worker is set upon the operator's own edits
        message = f"The files as you left them are not accepted: {_cause(findings)}"
        raise suspend(Exit.REJECTED, "tree_changed", message)
    if runtime.session.is_merging:  # nor upon a failure that their edits may have caused, until they ask
        raise refuse_merge(runtime, findings)
    if "run" not in runtime.session.finished or runtime.session.combination:
        raise _rejected(findings)
    runtime.record(
        WorkReturned(summary=f"Sent back to the worker: {_cause(findings)}", findings=tuple(findings))
    )


def _gave_up(state: StepState) -> Suspend:
    return suspend(Exit.REJECTED, "worker_gave_up", f"The worker gave up: {state.said}")


def _rejected(findings: Sequence[Finding]) -> Suspend:
    return suspend(Exit.REJECTED, "work_rejected", f"Not done: {_cause(findings)}")


def _cause(findings: Sequence[Finding]) -> str:
    return " ".join(text if text.endswith((".", ")")) else f"{text}." for text in map(str, findings[:3]))
