"""Memory: the source that learns fixes and recalls them, and the `memory` command."""

from boundline_core.api import Command, ContextSource, hookimpl
from boundline_plugins.context.memory import commands, learning, recalling


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="memory", gather=recalling.recall, learn=learning.learn, weight=2)]


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="memory", command=commands.memory)]
