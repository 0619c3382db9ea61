"""`boundline integrate`: a coding agent's MCP settings, and its Stop hook."""

from boundline_core.api import Command, hookimpl
from boundline_plugins.commands.integrate.command import integrate


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="integrate", command=integrate)]
