"""Leaving work to an outside agent: one effect, which is followed line by line as it goes."""

import contextlib
from collections import Counter
from collections.abc import Callable

from boundline_core.errors import BoundlineError, Suspend
from boundline_core.journal.events.effects import AgentStarted, CommandFinished
from boundline_core.journal.events.spending import UsageNoted
from boundline_core.journal.events.work import ActionPermitted
from boundline_core.records.changes import Action, Revision
from boundline_core.records.models import Usage
from boundline_core.records.results import CallResult, CommandResult
from boundline_core.runtime.effects import files
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.effects.launch import Job, prepare_launch
from boundline_core.runtime.effects.process import Process
from boundline_core.storage import fingerprint
from boundline_core.system.programs import Program


class Agent:
    """An agent at work. Each `permit` method raises `EffectError` for a no, and may wait for the operator."""

    def __init__(self, process: Process, program: Program, watch: contextlib.ExitStack) -> None:
        self._process, self._effect, self._program, self._watch = process, process.effect, program, watch
        self._permitted: dict[str, str | None] = {}  # the digest that each file may get
        self._uses = Counter(event.action for event in process.runtime.journal.of(ActionPermitted))
        self._noted: Usage | None = None
        #: All that it has used so far, for whoever follows it to keep current. It is billed at the end.
        self.usage: Usage | None = None
        #: The same, split by model, where several have worked. These are then billed in its place.
        self.usage_by_model: tuple[Usage, ...] = ()

    def listen(self, patience: float) -> str | None:
        """The next line on its stdout. None once it has ended, or was silent for `patience` seconds."""
        budget = self._effect.runtime.budget
        line = self._program.listen(min(patience, budget.seconds_left))
        if self._program.stopped == "deadline":
            budget.require_time()
        return line

    def reply(self, line: str) -> None:
        """Send a line over the socket that a program has if it `asks`."""
        self._program.reply(line)

    def require_budget(self) -> None:
        """Pause the run, if the session cannot afford more than the `usage`. That much outlasts a crash."""
        runtime = self._effect.runtime
        if self.usage and self.usage != self._noted:
            runtime.record(UsageNoted(summary="", key=self._effect.key, usage=self.usage))
            self._noted = self.usage
        runtime.budget.require_room(self, self.usage)

    def permit(self, action: Action) -> None:
        """An approval is for one time. An agent that is started again may well ask for the same again."""
        name = fingerprint([self._effect.key, action.summary, action.command])[:12]
        self._effect.guard(action, detail=[name, self._uses[name]])
        self._effect.runtime.record(ActionPermitted(summary=f"Allowed: {action.summary}", action=name))
        self._uses[name] += 1

    def permit_read(self, path: str) -> None:
        files.check_read(self._effect, path, f"read {path}")

    def permit_edits(self, *revisions: Revision) -> None:
        edits = files.plan_revisions(self._effect, revisions)
        self._permitted |= {path: edit.after.digest if edit.after else None for path, edit in edits.items()}

    def end(self) -> tuple[CallResult, tuple[str, ...]]:
        """End what is left of it. Return how it ended, and the paths that it changed."""
        program = self._program
        program.close()
        self._watch.close()
        exit_code = None if program.stopped else program.exit_code
        ending = CallResult(exit_code=exit_code, stderr=program.stderr.text(), stopped=program.stopped)
        return ending, self._process.changed


def delegate(
    effect: Effect, job: Job, follow: Callable[[Agent], str], *, asks: bool, writes: bool
) -> CommandResult:
    runtime, process = effect.runtime, Process(effect, job)

    def perform() -> CommandFinished:
        if not_repeated := process.admit():
            return not_repeated
        launch = prepare_launch(runtime, job)
        with contextlib.ExitStack() as watch, Program(job.timeout, leased=asks, streams=True) as program:
            agent = Agent(process, program, watch)
            if writes:
                agent.require_budget()
                runtime.record(
                    AgentStarted(**watch.enter_context(process.watched()), stdin=job.stdin, agent=True)
                )
            words = [*launch.wrapper, "bash", "-o", "pipefail", "-c", job.command]
            program.start(words, job.scratch or launch.folder, launch.env, job.stdin, process.tag)
            try:
                said = follow(agent)
            except (BoundlineError, Suspend):  # it is known why it stops, so nobody is asked on resume
                agent.end()
                if writes:
                    process.pause("stopped", agent._permitted)
                raise
            finally:
                runtime.budget.forget(agent)
                for usage in agent.usage_by_model or filter(None, [agent.usage]):
                    runtime.billing.book(usage, effect.key)
            ending, changed = agent.end()
        return CommandFinished(
            summary=process.summary(ending.stopped or f"exit {ending.exit_code}"),
            **effect.identity,
            titled=True,
            result=CommandResult(exit_code=ending.exit_code, output=said, changed=changed),
            permitted=agent._permitted,
            **process.changes,
        )

    return process.settle(CommandFinished, perform, exclusive=writes).result
