"""Calling a program that answers with data, such as an adapter.

With a lease, it takes turns with Boundline. Each of its turns lies between two checkpoints, and while it
waits for a reply no effect of its own is under way, so Boundline's own are like any others.
"""

import contextlib
import shlex
from collections.abc import Callable

from boundline_core.journal.events.base import CORE
from boundline_core.records.results import CallResult
from boundline_core.runtime.effects import commands
from boundline_core.runtime.effects.effect import Effect
from boundline_core.system import processes
from boundline_core.system.programs import Program


def call(
    effect: Effect,
    job: commands.Job,
    serve: Callable[[str], str] | None,
    mask: Callable[[CallResult], CallResult],
    writes: bool,
) -> CallResult:
    runtime, tag, title = effect.runtime, commands.new_tag(effect), effect.summary

    def perform() -> CallResult:
        if commands.admit(effect, job):
            return CallResult(stopped="interruption")
        launch, turn = commands.prepare(runtime, job, tag), 1
        with Program(job.timeout, leased=bool(serve)) as program:
            while (request := take_turn(program, launch, turn)) is not None and serve:
                effect.summary += commands.told("waits for Boundline", effect)
                effect.record("paused", **effect.facts)
                until_recorded.close()
                effect.summary, effect.facts, turn = title, {}, turn + 1
                program.reply(serve(request))
        effect.summary += commands.told(program.stopped or f"exit {program.exit_code}", effect)
        stdout, stderr = program.stdout.text("surrogateescape"), program.stderr.text()
        if program.stopped:
            return mask(
                CallResult(stdout=stdout[: processes.KEPT_BYTES], stderr=stderr, stopped=program.stopped)
            )
        return mask(CallResult(exit_code=program.exit_code, stdout=stdout, stderr=stderr))

    def take_turn(program: Program, launch: commands.Launch, turn: int) -> str | None:
        with contextlib.ExitStack() as watched:
            if writes:
                watched.enter_context(commands.between_checkpoints(effect, launch, until_recorded, turn=turn))
            else:
                runtime.progress(CORE, title)
            if turn == 1:
                words = [*launch.wrapper, *shlex.split(job.command)]
                program.start(words, runtime.root, launch.env, job.stdin, tag)
            request = program.listen(runtime.budget.seconds_left)
            if program.stopped == "deadline":
                runtime.budget.require_time()
            return request

    with runtime.changing.take(alone=True), contextlib.ExitStack() as until_recorded:
        result = effect.settle(CallResult, perform)
    processes.forget(tag)
    return result
