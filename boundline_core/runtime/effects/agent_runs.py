"""Leaving work to an outside agent: one effect, which is followed line by line as it goes."""

import contextlib
from collections import Counter
from collections.abc import Callable

from boundline_core.errors import BoundlineError, Suspend
from boundline_core.records.changes import Action, Revision
from boundline_core.records.models import Usage
from boundline_core.records.results import CallResult, CommandResult
from boundline_core.runtime.effects import commands, files
from boundline_core.runtime.effects.effect import Effect
from boundline_core.storage import fingerprint
from boundline_core.system import processes
from boundline_core.system.programs import Program


class Agent:
    """An agent at work. Each `permit` method raises `EffectError` for a no, and may wait for the operator."""

    def __init__(self, effect: Effect, program: Program, watch: contextlib.ExitStack) -> None:
        self._effect, self._program, self._watch = effect, program, watch
        self._permitted: dict[str, str | None] = {}  # the digest that each file may get
        events = (each for each in effect.runtime.journal.events if each.kind == "action.permitted")
        self._uses = Counter(each.data["of"] for each in events)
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
        if self.usage != self._noted:
            runtime.record("usage.noted", "", key=self._effect.key, usage=self.usage)
            self._noted = self.usage
        runtime.budget.require_room(self.usage)

    def permit(self, action: Action) -> None:
        """An approval is for one time. An agent that is started again may well ask for the same again."""
        name = fingerprint([self._effect.key, action.summary, action.command])[:12]
        self._effect.guard(action, edits=[name, self._uses[name]])
        self._effect.runtime.record("action.permitted", f"Allowed: {action.summary}", of=name)
        self._uses[name] += 1

    def permit_read(self, path: str) -> None:
        files.vet_reading(self._effect, path, f"read {path}")

    def permit_edits(self, *revisions: Revision) -> None:
        edits = files.vet(self._effect, revisions)
        self._permitted |= {path: edit.after.digest if edit.after else None for path, edit in edits.items()}

    def end(self) -> tuple[CallResult, tuple[str, ...]]:
        """End what is left of it. Return how it ended, and the paths that it changed."""
        program = self._program
        program.close()
        self._watch.close()
        exit_code = None if program.stopped else program.exit_code
        ending = CallResult(exit_code=exit_code, stderr=program.stderr.text(), stopped=program.stopped)
        return ending, tuple(self._effect.facts.get("edits", ()))


def delegate(
    effect: Effect, job: commands.Job, follow: Callable[[Agent], str], *, asks: bool, writes: bool
) -> CommandResult:
    runtime, tag = effect.runtime, commands.new_tag(effect)

    def perform() -> CommandResult:
        if unrepeated := commands.admit(effect, job):
            return unrepeated
        launch = commands.prepare(runtime, job, tag)
        with contextlib.ExitStack() as watch, Program(job.timeout, leased=asks, streams=True) as program:
            agent = Agent(effect, program, watch)
            if writes:
                agent.require_budget()
                intent = {"stdin": job.stdin, "agent": True}
                watch.enter_context(commands.between_checkpoints(effect, launch, until_recorded, **intent))
            words = [*launch.wrapper, "bash", "-o", "pipefail", "-c", job.command]
            program.start(words, job.scratch or runtime.root, launch.env, job.stdin, tag)
            try:
                said = follow(agent)
            except (BoundlineError, Suspend):  # it is known why it stops, so nobody is asked on resume
                agent.end()
                if writes:
                    effect.summary += commands.told("stopped", effect)
                    effect.record("paused", **effect.facts, permitted=agent._permitted)
                raise
            finally:
                for usage in agent.usage_by_model or filter(None, [agent.usage]):
                    runtime.budget.book(usage, effect.key)
            ending, changed = agent.end()
        effect.summary += commands.told(ending.stopped or f"exit {ending.exit_code}", effect)
        effect.facts["permitted"] = agent._permitted
        return CommandResult(exit_code=ending.exit_code, output=said, changed=changed)

    with runtime.changing.take(alone=writes), contextlib.ExitStack() as until_recorded:
        result = effect.settle(CommandResult, perform)
    processes.forget(tag)
    return result
