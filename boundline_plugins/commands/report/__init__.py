"""`boundline report`: one session, or the whole queue, as one offline HTML page."""

import os
from typing import Any, NamedTuple

import click

from boundline_core.api import (
    BoundlineError,
    Command,
    Output,
    Workspace,
    command,
    hookimpl,
    session_option,
    workspace_folder,
)
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins.commands.report import destination, goals, inputs
from boundline_plugins.commands.report.page import queue_page, session_page


class _Report(NamedTuple):
    name: str
    page: bytes
    facts: dict[str, Any]


@command("report")
@session_option
@click.option("--queue", "of_queue", is_flag=True, help="One page for all the goals of the queue.")
@click.option(
    "--output",
    "-o",
    type=click.Path(),
    help="The file to write, or a folder for it. By default, .boundline/reports/.",
)
def report(session: str | None, of_queue: bool, output: str | None) -> Output:
    """Write a session's verdict, plan, timeline, diff, tests and cost as one HTML file.

    With no current session, it writes the queue's page if the queue has goals.
    """
    if of_queue and session:
        raise click.UsageError("Give --queue or --session, not both.", click.get_current_context())
    workspace = Workspace(workspace_folder())
    try:
        name, page, facts = _of_queue(workspace) if of_queue else _of_session(workspace, session)
    except BoundlineError as error:
        if error.code != "goal_missing" or not Queue(workspace.root).entries():
            raise
        name, page, facts = _of_queue(workspace)
    path = destination.place_for(workspace.root, name, output)
    destination.write(path, page)
    data = {"path": str(path), **facts, "bytes": len(page)}
    shown = min(os.path.relpath(path), str(path), key=len)
    return Output(data, [f"Wrote {shown}", f"Open it in a browser: {path.as_uri()}"])


def _of_session(workspace: Workspace, name: str | None) -> _Report:
    with inputs.open_reader(workspace) as reader:
        session = reader.session(name)
    return _Report(session.name, session_page(session), {"session": session.name, "outcome": session.outcome})


def _of_queue(workspace: Workspace) -> _Report:
    queue = goals.read_queue(workspace)
    return _Report("queue", queue_page(queue), {"goals": len(queue.goals), "standings": queue.standings})


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="report", command=report)]
