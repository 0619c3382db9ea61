"""What a stage may do to a session: adopt a plan, make attempts, verify, send work back."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs

from boundline_core.errors import BoundlineError, Diverged, Exit, Suspend, counted, raise_first, some, suspend
from boundline_core.journal.session import Progress
from boundline_core.plugins.preflight import unready
from boundline_core.plugins.selection import chosen_planner, chosen_worker
from boundline_core.records.capabilities import Capability, Planner, Worker
from boundline_core.records.changes import Action, Patch
from boundline_core.records.findings import Finding, Opinion, Verdict
from boundline_core.records.tasks import Outcome, Owner, Plan, Step, Task
from boundline_core.runtime import gate
from boundline_core.runtime.effects.effects import Effects
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.workflow import candidates, opinions
from boundline_core.workflow.context import with_context


class Attempt:
    """One try at a step. End it with `finish`, or with `verify`, `fail` or `give_up`."""

    def __init__(self, runtime: Runtime, stage: Capability, progress: Progress) -> None:
        self._runtime = runtime
        self._progress = progress
        self._scope = f"{stage.name}/step-{progress.number}/attempt@{progress.serial}"
        self._opinion: tuple[str, str, Opinion] | None = None
        self.services = Services(runtime, Effects(runtime, self._scope), stage)

    def task(self) -> Task:
        """The step, its context pack, and the findings about the attempt before."""
        session, progress = self._runtime.session, self._progress
        task = Task(
            goal=str(session.goal),
            plan=session.plan,
            step=progress.step,
            number=progress.number,
            attempt=progress.attempts + 1,
            findings=progress.findings,
        )
        return with_context(self._runtime, self.services, task)

    def draft(self, number: int, work: Callable[[Services], Outcome]) -> Patch:
        """Have `work` make a try, and the guardians judge it. Its edits are then taken back."""
        return candidates.draft(self._runtime, self.services, self._progress, number, work)

    def keep(self, patch: Patch, opinion: Opinion) -> None:
        """Put a try in place. The profile's opinion takes effect if the guardians accept it."""
        candidates.keep(self.services, patch)
        self._opinion = str(self._runtime.settings.profile), f"step {self._progress.number}", opinion
        opinions.note(self._runtime, *self._opinion)

    def finish(self, outcome: Outcome) -> None:
        """End it as the worker's outcome calls for."""
        match outcome.status:
            case "finished":
                self.verify(outcome.summary)
            case "gave_up":
                self.give_up(outcome.summary)
            case _:
                self.fail(outcome.summary)

    def verify(self, summary: str = "") -> None:
        """Let the guardians decide whether the step is done."""
        verdict, blockers = gate.judge_change(self._runtime, self._scope, self._progress)
        if self._opinion and not blockers:
            blockers = opinions.weigh(self._runtime, *self._opinion, verdict.tree)
        warnings = [finding for finding in verdict.findings if finding.severity == "warning"]
        self._close("rejected" if blockers else "passed", summary, [*blockers, *warnings])

    def fail(self, cause: str) -> None:
        """Use up the attempt, as the worker left nothing to judge."""
        message, _, detail = cause.partition("\n")
        self._close("failed", cause, [Finding(message=message, detail=detail, guardian="worker")])

    def give_up(self, reason: str) -> None:
        self._close("gave_up", reason, self._progress.findings)
        raise _gave_up(self._progress)

    def _close(self, outcome: str, said: str = "", findings: Iterable[Finding] = ()) -> None:
        number = self._progress.number
        summary = f"Step {number}, attempt {self._progress.attempts + 1}: {outcome.replace('_', ' ')}."
        self._runtime.record(
            "attempt.finished", summary, step=number, outcome=outcome, said=said, findings=list(findings)
        )


class Flow:
    """A stage's handle on the session. Nothing here can complete it."""

    def __init__(self, runtime: Runtime, stage: Capability, services: Services) -> None:
        self._runtime = runtime
        self._stage = stage
        self._services = services
        self._judged: str | None = None  # the tree that the stage's second opinion is about

    @property
    def planner(self) -> Planner:
        return chosen_planner(self._runtime.plugins, self._runtime.settings)

    @property
    def worker(self) -> Worker:
        return chosen_worker(self._runtime.plugins, self._runtime.settings)

    @property
    def given_plan(self) -> Plan | None:
        """The plan that the operator supplied, if any."""
        return self._runtime.session.given_plan

    @property
    def has_open_steps(self) -> bool:
        return self._runtime.session.current is not None

    @property
    def steps(self) -> list[tuple[Step, str]]:
        """Each step of the plan, with its outcome as `status` gives it."""
        return [(progress.step, progress.outcome) for progress in self._runtime.session.steps]

    def require_worker(self) -> None:
        """Raise `BoundlineError` if the worker could not start."""
        runtime = self._runtime
        raise_first(unready(runtime.plugins, runtime.rules, runtime.root, planning=False, working=True))

    def assign(self, owner: Owner, *later: Owner) -> None:
        """Record who does this stage or how they have ended it, and who would do the `later` ones."""
        self._runtime.record("stage.routed", f"Owner of {owner}", owners=[owner, *later])

    @property
    def paperwork(self) -> set[str]:
        return set(self._runtime.session.paperwork)

    def seal(self, paths: Iterable[str]) -> None:
        """These files are a record. If they are no longer as they are now, completion needs a person."""
        digests = {path: entry.digest for path in paths if (entry := self._runtime.disk.entry(path))}
        if digests.items() - self._runtime.session.sealed.items():
            self._runtime.record("files.sealed", f"Sealed: {some(digests)}.", digests=digests)

    def note_paperwork(self, paths: Iterable[str]) -> None:
        """These documents plan or track the work. They are not the work, and planning may write them."""
        if new := sorted(set(paths) - self._runtime.session.paperwork):
            self._runtime.record("paperwork.noted", f"Paperwork: {some(new)}.", paths=new)

    @contextlib.contextmanager
    def on_failure(self, react: Callable[[BoundlineError], None]) -> Iterator[None]:
        """Have `react` hear first, if what happens inside ends the run as failed."""
        try:
            yield
        except (Suspend, BoundlineError) as stop:
            error = stop.error if isinstance(stop, Suspend) else stop
            if error.exit_code is Exit.REJECTED:
                react(error)
            raise

    def task(self) -> Task:
        """The goal and a context pack, with no step."""
        session = self._runtime.session
        task = Task(goal=str(session.goal), plan=session.plan, done=self._done)
        return with_context(self._runtime, self._services, task)

    def aside(self, step: Step, services: Services) -> Task:
        """A task for the worker that is no step of the plan, and that no attempt stands for."""
        task = Task(goal=str(self._runtime.session.goal), plan=Plan(steps=(step,)), step=step)
        return with_context(self._runtime, services, task)

    @property
    def _done(self) -> tuple[Step, ...]:
        session = self._runtime.session
        return tuple(progress.step for progress in session.steps[: session.settled])

    def adopt(self, plan: Plan, opinion: Opinion | None = None) -> None:
        """Make `plan` the session's, after the steps that are done.

        The limits and the guardians must allow it, and so must the reasoning profile's `opinion`.
        """
        runtime = self._runtime
        gate.judge_plan(runtime, plan)
        if opinion:
            gate.refuse_plan(
                opinions.weigh(runtime, str(runtime.settings.profile), "the plan", opinion, plan)
            )
        done = self._done
        repeats = len(plan.steps) > len(done) and plan.steps[: len(done)] == done  # as `plan --to` writes it
        whole = plan if repeats else Plan(steps=done + plan.steps)
        steps = counted(len(whole.steps) - len(done), "more step" if done else "step")
        runtime.record("plan.adopted", f"The plan has {steps}.", plan=whole)

    @contextlib.contextmanager
    def attempt(self) -> Iterator[Attempt]:
        """Begin or resume an attempt at the first open step. With none left to make, the run fails."""
        runtime = self._runtime
        progress, steps = runtime.session.current, len(runtime.session.steps)
        assert progress, "every step has passed"
        number, allowed = progress.attempts + 1, progress.forgiven + runtime.settings.attempts
        title = f"Step {progress.number} of {steps}, attempt {number} of {allowed}: {progress.step.intent}"
        if progress.outcome == "gave_up" and progress.attempts > progress.forgiven:  # and a crash followed
            raise _gave_up(progress)
        if progress.outcome == "returned" and runtime.session.returns >= runtime.settings.attempts:
            raise _rejected(progress.findings)
        if progress.outcome == "running":
            runtime.record("attempt.resumed", title, step=progress.number, attempt=number)
        elif number <= allowed:
            runtime.budget.require_attempt(progress.number)
            action = Action(kind="attempt", summary=f"make attempt {number} at step {progress.number}")
            warnings = gate.judge_actions(runtime, [action], [progress.number, number, progress.serial])
            runtime.record("attempt.started", title, step=progress.number, attempt=number, warnings=warnings)
        else:
            tries = counted(progress.attempts, "attempt")
            message = f"Not done: step {progress.number} did not pass in {tries}."
            raise suspend(Exit.REJECTED, "attempts_exhausted", message)
        attempt = Attempt(runtime, self._stage, progress)
        try:
            yield attempt
        except Diverged:
            attempt._close("interrupted")

    def verify(self) -> list[Finding]:
        """Judge the whole change as the gate will, and return what blocks it."""
        return gate.judge_change(self._runtime, self._stage.name, None)[1]

    @property
    def verdict(self) -> Verdict:
        """What the guardians said at the latest `verify`."""
        assert self._runtime.session.verdict, "nothing has been verified"
        return self._runtime.session.verdict

    def weigh(self, by: str, opinion: Opinion) -> None:
        """Act on a second opinion about the change that `verify` has just accepted.

        With no attempt left, what would return to the worker only warns, unless a finding is a blocker.
        If the files change before the session completes, the stage runs again.
        """
        self._judged = self.verdict.tree
        runtime, last = self._runtime, self._runtime.session.steps[-1]
        used = max(last.attempts - last.forgiven, runtime.session.returns + 1)
        is_mild = opinion.findings and all(each.severity != "blocker" for each in opinion.findings)
        if opinion.admission == "return" and is_mild and used >= runtime.settings.attempts:
            opinion = attrs.evolve(opinion, outcome="exhausted", confidence="low", admission="warn")
        if findings := opinions.weigh(runtime, by, "the change", opinion, self.verdict.tree):
            self.send_back(findings)

    def send_back(self, findings: Iterable[Finding]) -> None:
        """Reopen the last step with these findings. The workflow goes on from `run`."""
        send_back(self._runtime, list(findings))


def send_back(runtime: Runtime, findings: list[Finding]) -> None:
    if runtime.session.is_touched_up:  # no worker is set upon the operator's own edits
        message = f"The files as you left them are not accepted: {_cause(findings)}"
        raise suspend(Exit.REJECTED, "tree_changed", message)
    if "run" not in runtime.session.finished:
        raise _rejected(findings)
    runtime.record("work.returned", f"Sent back to the worker: {_cause(findings)}", findings=findings)


def _gave_up(progress: Progress) -> Suspend:
    return suspend(Exit.REJECTED, "worker_gave_up", f"The worker gave up: {progress.said}")


def _rejected(findings: Sequence[Finding]) -> Suspend:
    return suspend(Exit.REJECTED, "work_rejected", f"Not done: {_cause(findings)}")


def _cause(findings: Sequence[Finding]) -> str:
    return " ".join(text if text.endswith((".", ")")) else f"{text}." for text in map(str, findings[:3]))
