"""Running commands. A check gives its report; any other command passes shadow mode first."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs

from boundline_core.api import Check, Checks, EffectError, ProjectPaths, Services
from boundline_plugins._shared.runners.environment import project_variables
from boundline_plugins._shared.runners.results import counts
from boundline_plugins._shared.text.wording import some, tail

MOST_BYTES = 100_000  # to bash a command line is one word, and Linux allows little more for that


@attrs.frozen(kw_only=True)
class Options:
    timeout: float = attrs.field(default=600, validator=[attrs.validators.gt(0), attrs.validators.le(10**6)])


def run_command(arguments: Mapping[str, Any], services: Services) -> str:
    command, timeout = arguments["command"].strip(), services.options.timeout
    for check in services.settings.checks:
        if check.line.strip() == command:
            return services.remember(f"run_command {command}", str, functools.partial(_run_check, check))
    if not 0 < len(command.encode(errors="replace")) <= MOST_BYTES or not _is_text(command):
        raise EffectError(f"A command is text of 1 to {MOST_BYTES:,} bytes.")
    if "[secret:" in command:
        raise EffectError("The command holds a secret's mask, which is not the secret.")
    command = ProjectPaths(services.workspace).moved_to(services.root, command)
    env = project_variables(services.root, command)
    result = services.effects.run(command, env=env, timeout=timeout)
    if result.cut_short:
        return result.output
    ending = f"Exit {result.exit_code}."
    if result.exit_code is None:
        ending = f"It was stopped after {timeout:g} s."
    if result.changed:
        ending += f" Changed: {some(result.changed, 20)}."
    return f"{ending}\n{result.output}"


def _run_check(check: Check, services: Services) -> str:
    result = services.get(Checks).run(check)
    return f"Result: {counts(result)}\n{tail(result.output, 80)}"


def _is_text(command: str) -> bool:
    return "\0" not in command and command.encode(errors="replace").decode() == command
