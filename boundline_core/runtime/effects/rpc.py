"""Calling a program that answers with data, such as an adapter.

With a lease, it takes turns with Boundline. Each of its turns lies between two snapshots, and while it
waits for a reply no effect of its own is under way, so Boundline's own are like any others.
"""

import contextlib
import itertools
import shlex
from collections.abc import Callable

from boundline_core.journal.events.base import CORE
from boundline_core.journal.events.effects import CallFinished, CallStarted
from boundline_core.records.results import CallResult
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.effects.launch import Job, Launch, prepare_launch
from boundline_core.runtime.effects.process import Process
from boundline_core.system import processes
from boundline_core.system.programs import Program


def call(
    effect: Effect,
    job: Job,
    serve: Callable[[str], str] | None,
    mask: Callable[[CallResult], CallResult],
    writes: bool,
) -> CallResult:
    process = Process(effect, job)

    def perform() -> CallFinished:
        if not_repeated := process.admit():
            return CallFinished(
                summary=not_repeated.summary,
                **effect.identity,
                titled=True,
                result=CallResult(stopped="interruption"),
            )
        launch = prepare_launch(effect.runtime, job)
        with Program(job.timeout, leased=bool(serve)) as program:
            for turn in itertools.count(1):
                request = _take_turn(process, program, launch, turn, writes)
                if request is None or not serve:
                    break
                process.pause("waits for Boundline")
                program.reply(serve(request))
        summary = process.summary(program.stopped or f"exit {program.exit_code}")
        return CallFinished(
            summary=summary,
            **effect.identity,
            titled=True,
            result=mask(_result_of(program)),
            **process.changes,
        )

    return process.settle(CallFinished, perform, exclusive=True).result


def _take_turn(process: Process, program: Program, launch: Launch, turn: int, writes: bool) -> str | None:
    """Let the program run until it ends, or return what it asks for."""
    runtime, job = process.runtime, process.job
    with contextlib.ExitStack() as watch:
        if writes:
            runtime.record(CallStarted(**watch.enter_context(process.watched()), turn=turn))
        else:
            runtime.writer.report_progress(CORE, process.effect.summary)
        if turn == 1:
            words = [*launch.wrapper, *shlex.split(job.command)]
            program.start(words, launch.folder, launch.env, job.stdin, process.tag)
        request = program.listen(runtime.budget.seconds_left)
        if program.stopped == "deadline":
            runtime.budget.require_time()
        return request


def _result_of(program: Program) -> CallResult:
    stdout, stderr = program.stdout.text("surrogateescape"), program.stderr.text()
    if program.stopped:
        return CallResult(stdout=stdout[: processes.KEPT_BYTES], stderr=stderr, stopped=program.stopped)
    return CallResult(exit_code=program.exit_code, stdout=stdout, stderr=stderr)
