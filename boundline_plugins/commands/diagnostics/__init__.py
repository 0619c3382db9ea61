"""Commands that say what is installed and what is missing."""

from boundline_core.api import Command, hookimpl
from boundline_plugins.commands.diagnostics.plugins import plugins
from boundline_plugins.commands.diagnostics.probe import probe


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="plugins", command=plugins), Command(name="probe", command=probe)]
