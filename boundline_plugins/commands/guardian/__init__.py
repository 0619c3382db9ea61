"""`guardian list`, `enable`, `disable`, `waive` and `new`."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.commands.guardian.listing import list_
from boundline_plugins.commands.guardian.scaffold import new
from boundline_plugins.commands.guardian.switch import disable, enable
from boundline_plugins.commands.guardian.waivers import waive

guardian = click.Group(
    "guardian", [list_, enable, disable, waive, new], help="List, switch, waive or write guardians."
)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="guardian", command=guardian)]
