"""A model as the judge of code or a plan, by a rubric: as a command and as a guardian."""

from boundline_core.api import Command, Guardian, hookimpl
from boundline_plugins.review.judge.command import judge_command
from boundline_plugins.review.judge.guardian import GUARDIAN


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [GUARDIAN]


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="judge", command=judge_command)]
