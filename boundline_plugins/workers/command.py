"""The `command` worker: any program, with the task on stdin."""

from pathlib import Path

import attrs

from boundline_core.api import (
    BoundlineError,
    Credentials,
    EffectError,
    Outcome,
    Services,
    Task,
    Worker,
    hookimpl,
)
from boundline_plugins._shared.prompts.tasks import goal_text, task_text
from boundline_plugins._shared.runners.environment import CANNOT_START, missing_program, project_variables
from boundline_plugins._shared.text.wording import some, tail


@attrs.frozen(kw_only=True)
class Options:
    timeout: float = attrs.field(default=3600, validator=attrs.validators.gt(0))
    pass_env: tuple[str, ...] = ()  # the secret variables that it gets, from the environment or `models auth`


def ready(command: str, root: Path, options: Options) -> None:
    if not command.strip():
        raise _unusable("The command worker needs a command line.")
    if program := missing_program(root, command):
        raise _unusable(f"The worker's program {program!r} was not found.")


def work(task: Task, services: Services) -> Outcome:
    command = task.argument
    env = {
        **project_variables(services.root, command),
        **{name: services.get(Credentials).get(name) for name in services.options.pass_env},
        "BOUNDLINE_ATTEMPT": str(task.attempt),
        "BOUNDLINE_CANDIDATE": str(task.candidate) if task.candidate else None,
        "BOUNDLINE_ROLE": task.role,
        "BOUNDLINE_STEP": str(task.number),
    }
    try:
        result = services.effects.run(
            command,
            stdin=goal_text(task),
            more_stdin=lambda: task_text(task).removeprefix(goal_text(task)),
            env=env,
            timeout=services.options.timeout,
            on_resume="ask_if_changed",
            trusted=True,
        )
    except EffectError as refusal:
        return Outcome(status="gave_up", summary=str(refusal))
    output = tail(result.output)
    if result.exit_code is None and not result.cut_short:
        return Outcome(
            status="failed", summary=f"The worker ran for over {services.options.timeout:g} s.\n{output}"
        )
    if result.exit_code and not result.changed:
        last_line = output.rpartition("\n")[2]
        cause = f"The worker exited with status {result.exit_code} and changed nothing. {last_line}".strip()
        if result.withheld:
            setting = "options.workers.command.pass_env"
            cause += f" (It was not given {some(result.withheld)}; `{setting}` can allow that.)"
        return Outcome(
            status="gave_up" if result.exit_code in CANNOT_START else "failed", summary=f"{cause}\n{output}"
        )
    return Outcome(summary=output)  # whatever its exit status, only the guardians count


def _unusable(message: str) -> BoundlineError:
    return BoundlineError(
        message, code="worker_cannot_start", next_command='boundline run --worker "command:CMD"'
    )


@hookimpl
def boundline_workers() -> list[Worker]:
    return [Worker(name="command", work=work, ready=ready, options=Options)]
