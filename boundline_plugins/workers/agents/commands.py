"""The commands with which an agent runs the checks and single tests, and the words that tell it so."""

import contextlib
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from boundline_core.api import Check, Services
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.runners.variants import hidden_runners, opaque_lead, runner_call, sets_up
from boundline_plugins._shared.source.shell import Part, parse

#: No character of these means anything in an agent's rules, as a comma, a star or a bracket does.
_PLAIN_TEXT = re.compile(r"""[\w./=:@+%'" -]+""")
#: A rule allows any further arguments, with which these would do much more than the check does.
_OPEN_ENDED = re.compile(
    r"rm|rmdir|mv|cp|ln|dd|tee|touch|mkdir|chmod|chown|find|sed|awk|sort|tar|rsync|xargs|env|eval|exec|sudo"
    r"|git|curl|wget|ssh|scp|kill|pkill|pip3?|cat|head|tail|source|\."
)
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|php|(ba|da|z)?sh|make")


@attrs.define
class Commands:
    checks: list[str] = attrs.Factory(list)  # what to type for each
    single_tests: list[str] = attrs.Factory(list)  # the same, with placeholders
    prefixes: list[str] = attrs.Factory(list)  # to allow, where the agent runs only what a rule names
    scripts: dict[str, str] = attrs.Factory(dict)  # by name, for command lines that no rule can name

    def instructions(self) -> str:
        """The section of the task that says how to run the tests."""
        if not self.checks:
            return ""
        parts = [
            "\n# Running the tests",
            "Run the checks before you finish. Type each as it stands here, in this folder. The project's "
            "own environment is active already.",
            fenced("\n".join(self.checks), "sh"),
        ]
        if self.single_tests:
            parts.append("To run a single test, fill in the capitals, and add any option that it needs:")
            parts.append(fenced("\n".join(dict.fromkeys(self.single_tests)), "sh"))
        if self.prefixes:
            parts.append("Other commands may be refused, and so may these with a pipe or a redirection.")
        return "\n\n".join(parts) + "\n"

    @contextlib.contextmanager
    def installed(self, root: Path) -> Iterator[str]:
        """Yield a folder with the scripts, for the PATH. It lies where the agent may not edit."""
        with tempfile.TemporaryDirectory(prefix="boundline-checks-", ignore_cleanup_errors=True) as folder:
            for name, command in self.scripts.items():
                script = Path(folder, name)
                lines = ["#!/usr/bin/env bash", "set -o pipefail", f"cd {shlex.quote(str(root))} || exit"]
                script.write_text("\n".join([*lines, command, ""]))
                script.chmod(0o700)
            yield folder


def for_any_shell(services: Services) -> Commands:
    """The commands as they are, for an agent that needs no rules."""
    commands = Commands(checks=_command_lines(services.settings.checks))
    for command in (*commands.checks, *hidden_runners(services)):
        commands.single_tests += [f"{start} {example}" for start, example in _single_tests(command)]
    return commands


def for_rules(services: Services) -> Commands:
    """The commands for an agent that may run only what begins with an allowed prefix."""
    commands = Commands()
    for command in _command_lines(services.settings.checks):
        commands.checks.append(_allowed(commands, command) or _add_script(commands, "check", command))
        _add_single_tests(commands, command)
    for command in hidden_runners(services):
        _add_single_tests(commands, command)
    commands.prefixes = list(dict.fromkeys(commands.prefixes))
    return commands


def _command_lines(checks: Iterable[Check]) -> list[str]:
    lines: list[str] = []
    for check in checks:
        lines += check.lines
    return list(dict.fromkeys(lines))


def _single_tests(command: str) -> Iterator[tuple[str, str]]:
    """For each test runner in the command: the line that starts it, and the arguments for one test."""
    setup = ""
    for part in parse(command).parts:
        if sets_up(part):
            setup += f"{part.text} && "
        elif call := runner_call(part):
            words = [*part.assignments, *(word.text for word in part.words[: call.length])]
            yield (opaque_lead(command, part) or setup) + " ".join(words), call.example


def _add_single_tests(commands: Commands, command: str) -> None:
    for start, example in _single_tests(command):
        typed = _allowed(commands, start) or _add_script(commands, "test", f'{start} "$@"')
        commands.single_tests.append(f"{typed} {example}")


def _allowed(commands: Commands, command: str) -> str | None:
    """Add a rule for each part of the command and return it, if those rules would allow little else."""
    line = parse(command)
    is_simple = line.is_linear and not (line.problems or line.reads or line.writes or line.has_input)
    if not (is_simple and all(map(_fits_a_rule, line.parts))):
        return None
    commands.prefixes += [part.text for part in line.parts]
    return command


def _add_script(commands: Commands, kind: str, command: str) -> str:
    name = f"boundline-{kind}-{len(commands.scripts) + 1}"
    commands.scripts[name] = command
    commands.prefixes.append(name)
    return name


def _fits_a_rule(part: Part) -> bool:
    if not (part.values and _PLAIN_TEXT.fullmatch(part.text)) or part.text.endswith(":"):
        return False
    program, *arguments = part.values
    name = program.rpartition("/")[2]
    if runner_call(part):
        return True
    if _INTERPRETER.fullmatch(name) and (not arguments or re.fullmatch("-(?!m$).*", arguments[0])):
        return False  # it has not been told what to run, or can be told again
    return not _OPEN_ENDED.fullmatch(name) and {"install", "add", "get"}.isdisjoint(arguments)
