"""`boundline report`: one session as one offline HTML page."""

import os

import click

from boundline_core.api import Command, Output, Workspace, command, hookimpl, session_option, workspace_folder
from boundline_plugins.commands.report import destination, inputs
from boundline_plugins.commands.report.page import page_of


@command("report")
@session_option
@click.option(
    "--output",
    "-o",
    type=click.Path(),
    help="The file to write, or a folder for it. By default, .boundline/reports/.",
)
def report(session: str | None, output: str | None) -> Output:
    """Write a session's verdict, plan, timeline, diff, tests and cost as one HTML file."""
    chosen = inputs.read(Workspace(workspace_folder()), session)
    path = destination.place_for(chosen.root, chosen.name, output)
    page = page_of(chosen)
    destination.write(path, page)
    data = {"path": str(path), "session": chosen.name, "outcome": chosen.outcome, "bytes": len(page)}
    shown = min(os.path.relpath(path), str(path), key=len)
    return Output(data, [f"Wrote {shown}", f"Open it in a browser: {path.as_uri()}"])


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="report", command=report)]
