"""The `adapter` command."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.adapters.bridge.conformance import test
from boundline_plugins.adapters.bridge.display import list_, schema, show
from boundline_plugins.adapters.bridge.scaffold import new
from boundline_plugins.adapters.bridge.selection import add, remove, set_

adapter = click.Group(
    "adapter",
    [add, show, set_, remove, list_, new, test, schema],
    help="Select the workspace's one adapter, or write and test your own.",
)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="adapter", command=adapter)]
