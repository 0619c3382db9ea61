"""Running a shell command."""

from collections.abc import Callable

from boundline_core.journal.events.effects import CommandFinished, CommandStarted
from boundline_core.records.results import CommandResult
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.effects.launch import Job, prepare_launch
from boundline_core.runtime.effects.process import Process
from boundline_core.system import processes


def run(effect: Effect, job: Job, more_stdin: Callable[[], str] | None = None) -> CommandResult:
    runtime, process = effect.runtime, Process(effect, job)

    def perform() -> CommandFinished:
        if not_repeated := process.admit():
            return not_repeated
        launch = prepare_launch(runtime, job)
        with process.watched() as intent:
            runtime.record(CommandStarted(**intent, stdin=job.stdin))
            exit_code, output = processes.run_shell(
                job.command,
                cwd=launch.folder,
                env=launch.env,
                stdin=job.stdin,
                more_stdin=more_stdin,
                timeout=min(job.timeout, runtime.budget.seconds_left),
                tag=process.tag,
                wrapper=launch.wrapper,
            )
            if exit_code is None:
                runtime.budget.require_time()
        return CommandFinished(
            summary=process.summary("timed out" if exit_code is None else f"exit {exit_code}"),
            **effect.identity,
            titled=job.titled,
            result=CommandResult(
                exit_code=exit_code, output=output, changed=process.changed, withheld=launch.withheld
            ),
            **process.changes,
        )

    return process.settle(CommandFinished, perform, exclusive=job.on_resume != "rerun").result
