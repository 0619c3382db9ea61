"""`boundline mcp`: the operator's path, as tools for the coding agent that they already use."""

import contextlib
import sys
from typing import TYPE_CHECKING

import click

from boundline_core.api import (
    BoundlineError,
    Command,
    Output,
    command,
    echo,
    hookimpl,
    open_workspace,
    require_operator,
)
from boundline_plugins._shared import extras

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer


@command("mcp")
@click.option(
    "--worker",
    metavar="NAME[:ARGUMENT]",
    default="host",
    help="Who works in the sessions that the client starts. By default the client itself, as `host`.",
)
def mcp(worker: str) -> Output:
    """Serve the Model Context Protocol on stdin and stdout, until the client leaves."""
    extras.require("mcp", "The server")
    if sys.stdin.isatty():
        echo("This is for an agent to start: `boundline integrate HOST` sets that up. Ctrl-C ends it.")
    server = _server(worker)
    # The SDK takes the real stdout over, and diverts whatever else prints.
    with contextlib.redirect_stdout(sys.__stdout__):
        server.run("stdio")
    return Output({})


def _server(worker: str) -> "MCPServer[None]":
    """Inside a run or its checkout the server offers nothing, as its client works for that run."""
    from boundline_plugins.commands.mcp import server

    try:
        require_operator("drive a session")
        workspace = open_workspace()
        workspace.refuse_checkout()
    except BoundlineError as error:
        if error.code not in ("operator_only", "in_checkout"):
            raise
        return server.idle()
    return server.Server(workspace.root, worker)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="mcp", command=mcp)]
