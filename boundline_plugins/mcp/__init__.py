"""`boundline mcp`: the operator's path, as tools for the coding agent that they already use."""

import contextlib
import sys

import click

from boundline_core.api import Command, Output, command, echo, hookimpl, open_workspace
from boundline_plugins._shared import extras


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
    from boundline_plugins.mcp.server import Server

    if sys.stdin.isatty():
        echo("This is for an agent to start: `boundline integrate HOST` sets that up. Ctrl-C ends it.")
    server = Server(open_workspace().root, worker)
    # The SDK takes the real stdout over, and diverts whatever else prints.
    with contextlib.redirect_stdout(sys.__stdout__):
        server.run("stdio")
    return Output({})


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="mcp", command=mcp)]
