"""`queue`: many goals at once, in this repository or in many. Each is a session that ends as a branch."""

import importlib

import click

from boundline_core.api import Command, hookimpl

#: Each subcommand's module here, and its name in that.
_SUBCOMMANDS = {
    "add": ("add", "add"),
    "list": ("listing", "list_goals"),
    "remove": ("listing", "remove"),
    "review": ("review", "review"),
    "run": ("run", "run"),
}


class _Subcommands(click.Group):
    """It imports only the one that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for name in [cmd_name] if cmd_name in _SUBCOMMANDS else _SUBCOMMANDS:  # click matches a typo with all
            module, attribute = _SUBCOMMANDS[name]
            self.add_command(getattr(importlib.import_module(f"{__name__}.{module}"), attribute))
        return super().get_command(ctx, cmd_name)


queue = _Subcommands("queue", help="Work through many goals at once, in one repository or many.")


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="queue", command=queue)]
