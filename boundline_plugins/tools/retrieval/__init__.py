"""What uses the `retriever` service: the `index` commands, two tools and a context source."""

from boundline_core.api import Command, ContextSource, Tool, hookimpl
from boundline_plugins._shared.schemas import table, text
from boundline_plugins.tools.retrieval import excerpts


@hookimpl
def boundline_commands() -> list[Command]:
    from boundline_plugins.tools.retrieval.commands import index

    return [Command(name="index", command=index)]


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="code", gather=excerpts.code, weight=3)]


@hookimpl
def boundline_tools() -> list[Tool]:
    return [
        Tool(
            name="find_code",
            description="Find the code that is about something, when you do not know its exact text.",
            parameters=table({"query": {**text("What it does, in words or identifiers."), "minLength": 1}}),
            call=excerpts.find_code,
        ),
        Tool(
            name="related",
            description="List the definitions, callers, callees and tests of a function or class.",
            parameters=table({"symbol": {**text("Such as total, or Cart.total."), "minLength": 1}}),
            call=excerpts.related,
        ),
    ]
