"""Rules that run a command."""

import re
import shlex
from collections.abc import Iterable, Iterator

from boundline_core.api import Finding
from boundline_plugins._shared.runners.batches import batches
from boundline_plugins._shared.runners.environment import CANNOT_START, project_variables
from boundline_plugins._shared.text.wording import tail
from boundline_plugins.guardians.rules.cases import Case

COMMAND_SECONDS = 300
_POLICY = "BOUNDLINE_POLICY"


def run(case: Case) -> Iterator[Finding]:
    rule, command = case.rule, case.rule.command
    assert command
    seconds = rule.timeout or COMMAND_SECONDS
    env = project_variables(case.services.root, command)
    for line in command_lines(case, command, (file.path for file in case.files if not file.is_deleted)):
        done = case.services.effects.run(line, env=env, timeout=seconds, on_resume="rerun")
        if done.exit_code is None:
            raise case.fault(f"`{command}` timed out after {seconds:g} s. Fix it, or raise its `timeout`.")
        if done.exit_code in CANNOT_START and not _broke_it(case, command, done.output):
            raise case.fault(f"`{command}` could not start. Install it, or fix it.\n{tail(done.output, 3)}")
        if done.exit_code:
            yield Finding(
                message=f"The rule {rule.name} fails: `{command}` exits with {done.exit_code}.",
                fix="Fix what the command reports.",
                detail=tail(done.output),
                command=line,
            )


def command_lines(case: Case, command: str, paths: Iterable[str]) -> Iterator[str]:
    """Yield the command, with `"$@"` as these paths, in as many batches as it takes.

    Each line stands alone, so that a person can repeat it.
    """
    if case.policy_folder and _POLICY in command:
        command = f"export {_POLICY}={shlex.quote(str(case.policy_folder))}; {command}"
    if not re.search(r"\$\{?[@#*]", command):
        yield command
        return
    for batch in batches(f"./{path}" if path.startswith("-") else path for path in paths):
        yield f"set -- {shlex.join(batch)}; {command}"


def words_of(command: str) -> set[str]:
    """Return whatever in a command line may be a path."""
    return {word.removeprefix("./") for word in re.split(r"""[\s;&|()<>='"]+""", command)}


def _broke_it(case: Case, command: str, complaint: str) -> bool:
    """Whether the shell complains of a script that the change touched, which the worker can fix."""
    words = words_of(command)
    return any(file.path in words and file.path in complaint for file in case.change.files)
