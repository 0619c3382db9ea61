"""`boundline stats`: outcomes, attempts, cost and time over all sessions, and who stops the work."""

import click

from boundline_core.api import Command, Output, Workspace, command, hookimpl, workspace_folder
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins.commands.stats import queries, tables
from boundline_plugins.commands.stats.rows import read_rows


@command("stats")
@click.option("--queue", "of_queue", is_flag=True, help="Sum up only the goals of the queue.")
def stats(of_queue: bool) -> Output:
    """Sum up all sessions: outcomes, attempts, cost and time, and which guardians stop the most."""
    workspace = Workspace(workspace_folder())
    only = {entry.session for entry in Queue(workspace.root).entries()} if of_queue else None
    rows = read_rows(workspace, only)
    figures = {**queries.summarize(rows), "damaged": rows.damaged}
    return Output(figures, list(tables.lines(figures, of_queue=of_queue)))


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="stats", command=stats)]
