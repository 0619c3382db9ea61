"""The `adapter` command."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.adapters.bridge.conformance import test
from boundline_plugins.adapters.bridge.scaffolding import new
from boundline_plugins.adapters.bridge.selecting import add, remove, set_
from boundline_plugins.adapters.bridge.showing import list_, schema, show

adapter = click.Group(
    "adapter",
    [add, show, set_, remove, list_, new, test, schema],
    help="Select the workspace's one adapter, or write and test your own.",
)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="adapter", command=adapter)]
