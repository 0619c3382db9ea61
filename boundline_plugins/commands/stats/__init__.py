"""`boundline stats`: outcomes, attempts, cost and time over all sessions, and who stops the work."""

from boundline_core.api import Command, Output, Workspace, command, hookimpl, workspace_folder
from boundline_plugins.commands.stats import queries, tables
from boundline_plugins.commands.stats.rows import read_rows


@command("stats")
def stats() -> Output:
    """Sum up all sessions: outcomes, attempts, cost and time, and which guardians stop the most."""
    rows = read_rows(Workspace(workspace_folder()))
    figures = {**queries.summarize(rows), "damaged": rows.damaged}
    return Output(figures, list(tables.lines(figures)))


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="stats", command=stats)]
