"""`models list`, and `models auth login`, `status` and `logout`."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.commands.models.auth import auth
from boundline_plugins.commands.models.listing import list_


@click.group("models", commands=[auth, list_])
def models() -> None:
    """Show the models at hand, and keep their keys."""


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="models", command=models)]
