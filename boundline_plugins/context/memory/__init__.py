"""Memory: the source that learns fixes and recalls them, and the `memory` command."""

from boundline_core.api import Command, ContextSource, hookimpl
from boundline_plugins.context.memory import commands, source, updates


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="memory", gather=source.recall, learn=updates.learn, weight=2)]


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="memory", command=commands.memory)]
