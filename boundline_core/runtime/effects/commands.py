"""Running a shell command."""

import functools
import json
import re
from collections.abc import Callable

import attrs

from boundline_core.errors import EffectError
from boundline_core.journal.events.effects import CommandFinished, CommandStarted
from boundline_core.records.results import CommandResult
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.effects.launch import Job, prepare_launch
from boundline_core.runtime.effects.process import Process
from boundline_core.storage import MB
from boundline_core.system import processes
from boundline_core.system.secrets.redactor import Redactor

MOST_WHOLE = 20 * MB  # of stdout, all of which goes into the journal
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def run(effect: Effect, job: Job, more_stdin: Callable[[], str] | None = None) -> CommandResult:
    runtime, process = effect.runtime, Process(effect, job)

    def perform() -> CommandFinished:
        if not_repeated := process.admit():
            return not_repeated
        launch = prepare_launch(runtime, job)
        stdout = processes.Output(MOST_WHOLE // 2) if job.whole else None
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
                stdout=stdout,
            )
            if exit_code is None:
                runtime.budget.require_time()
        result = CommandResult(
            exit_code=exit_code, output=output, changed=process.changed, withheld=launch.withheld
        )
        if stdout:
            text = "" if stdout.is_cut else _with_strings_masked(stdout.text(), runtime.secrets.redactor)
            result = attrs.evolve(result, output=text, stderr=output, too_long=stdout.is_cut)
        return CommandFinished(
            summary=process.summary(_ending(result)),
            **effect.identity,
            titled=job.titled,
            result=result,
            **process.changes,
        )

    result = process.settle(CommandFinished, perform, exclusive=job.on_resume != "rerun").result
    if result.too_long:
        raise EffectError(
            f"`{job.command}` printed over {MOST_WHOLE // MB} MB, which is more than can be kept.",
            code="too_long",
        )
    return result


def _ending(result: CommandResult) -> str:
    if result.too_long:
        return "printed too much"
    return "timed out" if result.exit_code is None else f"exit {result.exit_code}"


def _with_strings_masked(text: str, redactor: Redactor) -> str:
    """Mask each string of a JSON report by itself, before the journal masks the text as a whole.

    Otherwise escapes would hide a secret, and the mask for half a quoted key would swallow what follows it.
    """

    @functools.cache  # a report repeats itself
    def mask(literal: str) -> str:
        value = json.loads(literal)
        masked = redactor.mask(value)
        return literal if masked == value else json.dumps(masked)

    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _JSON_STRING.sub(lambda literal: mask(literal[0]), text)
