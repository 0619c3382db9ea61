"""`guardian list`, `enable`, `disable`, `waive` and `new`."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.guardian_command.listing import list_
from boundline_plugins.guardian_command.scaffolding import new
from boundline_plugins.guardian_command.switching import disable, enable
from boundline_plugins.guardian_command.waiving import waive

guardian = click.Group(
    "guardian", [list_, enable, disable, waive, new], help="List, switch, waive or write guardians."
)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="guardian", command=guardian)]
