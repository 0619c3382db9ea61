"""`boundline mcp`: the operator's path, as tools for the coding agent that they already use."""

import contextlib
import importlib.util
import sys

import click

from boundline_core.api import BoundlineError, Command, Output, command, echo, hookimpl, open_workspace


@command("mcp")
@click.option(
    "--worker",
    metavar="NAME[:ARGUMENT]",
    default="host",
    help="Who works in the sessions that the client starts. By default the client itself, as `host`.",
)
def mcp(worker: str) -> Output:
    """Serve the Model Context Protocol on stdin and stdout, until the client leaves."""
    if not importlib.util.find_spec("mcp"):
        message = "The server needs the protocol's SDK, which is not installed."
        raise BoundlineError(message, code="extra_missing", next_command="pip install 'boundline[mcp]'")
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
