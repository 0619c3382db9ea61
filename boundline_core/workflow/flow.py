"""What a stage may do to a session: adopt a plan, begin attempts, verify, send work back."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import attrs

from boundline_core.errors import (
    BoundlineError,
    Diverged,
    Exit,
    Suspend,
    counted,
    error_of,
    raise_first,
    some,
)
from boundline_core.journal.events.sessions import StageRouted
from boundline_core.journal.events.work import FilesSealed, PlanAdopted, PlanningDocumentsNoted
from boundline_core.plugins.preflight import unready
from boundline_core.records.capabilities import Capability, Planner, Worker
from boundline_core.records.changes import Patch
from boundline_core.records.findings import Finding, Opinion, Verdict
from boundline_core.records.races import Racer, Standing
from boundline_core.records.tasks import Outcome, Owner, Plan, Step, Task
from boundline_core.records.tree import Edit, inverted
from boundline_core.runtime import decisions, gate
from boundline_core.runtime.effects import files
from boundline_core.runtime.ignored_files import claim_ignored_documents
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.workflow import candidates, examiner, opinions, race
from boundline_core.workflow.attempt import Attempt, begin_attempt, send_back
from boundline_core.workflow.context import with_context

T = TypeVar("T")


class Flow:
    """A stage's handle on the session. Nothing here can complete it."""

    def __init__(self, runtime: Runtime, stage: Capability, services: Services) -> None:
        self._runtime = runtime
        self._stage = stage
        self._services = services
        self._judged: str | None = None  # the tree that the stage's second opinion is about

    @property
    def planner(self) -> Planner:
        return self._runtime.selection.planner()

    @property
    def worker(self) -> Worker:
        """The selected worker, or a race's lead. A task that names no `argument` gets the worker's own."""
        selection, decided = self._runtime.selection, self._runtime.session.race
        if decided and selection.settings.race:
            selection = selection.for_worker(decided.standings[0].worker)
        worker, argument = selection.worker(), selection.worker_argument

        def work(task: Task, services: Services) -> Outcome:
            return worker.work(attrs.evolve(task, argument=task.argument or argument), services)

        return attrs.evolve(worker, work=work)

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
        return [(state.step, state.outcome) for state in self._runtime.session.steps]

    def require_worker(self) -> None:
        """Raise `BoundlineError` if the worker could not start."""
        raise_first(unready(self._runtime.selection, planning=False, working=True))

    def assign(self, owner: Owner, *later: Owner) -> None:
        """Record who does this stage or how they have ended it, and who would do the `later` ones."""
        self._runtime.record(StageRouted(summary=f"Owner of {owner}", owners=(owner, *later)))

    @property
    def paperwork(self) -> set[str]:
        return set(self._runtime.session.planning_documents)

    def seal(self, paths: Iterable[str]) -> None:
        """These files are a record. If they are no longer as they are now, completion needs a person."""
        digests = {path: entry.digest for path in paths if (entry := self._runtime.checkout.disk.entry(path))}
        if digests.items() - self._runtime.session.sealed.items():
            self._runtime.record(FilesSealed(summary=f"Sealed: {some(digests)}.", digests=digests))

    def note_paperwork(self, paths: Iterable[str]) -> None:
        """These documents plan or track the work. They are not the work, and planning may write them.

        They land when `plan` ends or blocks, even those that git ignores.
        """
        if new := sorted(set(paths) - self._runtime.session.planning_documents):
            self._runtime.record(PlanningDocumentsNoted(summary=f"Paperwork: {some(new)}.", paths=tuple(new)))
        claim_ignored_documents(self._runtime)

    @contextlib.contextmanager
    def on_failure(self, react: Callable[[BoundlineError], None]) -> Iterator[None]:
        """Have `react` hear first, if what happens inside ends the run as failed."""
        try:
            yield
        except (Suspend, BoundlineError) as stop:
            error = error_of(stop)
            if error.exit_code is Exit.REJECTED:
                react(error)
            raise

    def task(self) -> Task:
        """The goal and a context pack, with no step."""
        session = self._runtime.session
        task = Task(
            goal=str(session.goal), plan=session.plan, done=self._done, feedback=tuple(session.feedback)
        )
        return with_context(self._runtime, self._services, task, at_once=self._runtime.only_plans)

    def aside(self, step: Step, services: Services) -> Task:
        """A task for the worker that is no step of the plan, and that no attempt stands for."""
        task = Task(goal=str(self._runtime.session.goal), plan=Plan(steps=(step,)), step=step)
        return with_context(self._runtime, services, task)

    def examine(self, instructions: str, number: int, meanwhile: Callable[[], T]) -> tuple[Patch, T]:
        """Have the examiner follow these instructions, in its own checkout of the files before the work.

        Return its edits, of which none is made here, and what `meanwhile` has returned beside it.
        The same `number` resumes an examination, and another starts afresh.
        """
        return examiner.examine(self._runtime, instructions, number, meanwhile)

    def put(self, contents: Mapping[str, str | None], summary: str, services: Services) -> None:
        """Write or delete files as the stage's own act, which no action guardian judges."""
        effect = services._scope.next_effect("write", summary, f"{summary}: {some(contents)}")
        if contents:
            files.put(effect, contents)

    def apply(self, edits: Mapping[str, Edit], summary: str, services: Services) -> None:
        """Make stored edits in the same way. If their files have changed since, the attempt starts afresh."""
        effect = services._scope.next_effect("write", summary, f"{summary}: {some(edits)}")
        if edits:
            candidates.move_or_diverge(effect, edits)

    def revert(self, edits: Mapping[str, Edit], summary: str, services: Services) -> None:
        """Take back edits that the session has made and that still stand."""
        self.apply(inverted(edits), summary, services)

    def side_by_side(self, racers: Sequence[Racer], services: Services) -> list[Patch]:
        """Have each do its task at once, in its own checkout of the files as they are, under the one budget.

        Return their edits, of which none is made here or judged.
        """
        return race.side_by_side(self._runtime, services, racers)

    @property
    def open_race(self) -> tuple[Standing, ...]:
        """The standings after the latest attempt, if that was a race whose lead did not pass."""
        session = self._runtime.session
        return session.race.standings if session.race and not session.is_race_won else ()

    def ask(self, question: str, risks: Sequence[Finding]) -> str | None:
        """Wait for the operator's answer about the files as they are. Return their reason if it is no."""
        about = [(str(risk), risk.key) for risk in risks]  # a detail may differ from run to run
        return self._runtime.approvals.ask([self._runtime.session.changed, about], question, risks)

    @property
    def _done(self) -> tuple[Step, ...]:
        session = self._runtime.session
        return tuple(state.step for state in session.steps[: session.kept_steps])

    def adopt(self, plan: Plan, opinion: Opinion | None = None) -> None:
        """Make `plan` the session's, after the steps that are done.

        The limits and the guardians must allow it, and so must the reasoning profile's `opinion`.
        """
        runtime = self._runtime
        decisions.judge_plan(runtime, plan)
        if opinion:
            decisions.refuse_plan(
                opinions.weigh(runtime, str(runtime.settings.profile), "the plan", opinion, plan)
            )
        done = self._done
        repeats = len(plan.steps) > len(done) and plan.steps[: len(done)] == done  # as `plan --to` writes it
        whole = plan if repeats else Plan(steps=done + plan.steps)
        steps = counted(len(whole.steps) - len(done), "more step" if done else "step")
        runtime.record(PlanAdopted(summary=f"The plan has {steps}.", plan=whole))

    @contextlib.contextmanager
    def attempt(self) -> Iterator[Attempt]:
        """Begin or resume an attempt at the first open step. With none left to make, the run fails."""
        attempt = begin_attempt(self._runtime, self._stage)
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
        used = max(last.attempts - last.earlier_attempts, runtime.session.returns + 1)
        is_mild = opinion.findings and all(each.severity != "blocker" for each in opinion.findings)
        if opinion.admission == "return" and is_mild and used >= runtime.settings.attempts:
            opinion = attrs.evolve(opinion, outcome="exhausted", confidence="low", admission="warn")
        if findings := opinions.weigh(runtime, by, "the change", opinion, self._subject()):
            self.send_back(findings)

    def _subject(self) -> str:
        in_checkout = self._runtime.session.in_checkout
        return gate.approval_subject(self._runtime, self.verdict) if in_checkout else self.verdict.tree

    def send_back(self, findings: Iterable[Finding]) -> None:
        """Reopen the last step with these findings. The workflow goes on from `run`."""
        send_back(self._runtime, list(findings))
