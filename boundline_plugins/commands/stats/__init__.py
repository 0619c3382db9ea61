"""`boundline stats`: outcomes, cost and time over sessions, and findings by repository and guardian."""

from pathlib import Path

import click

from boundline_core.api import Command, Output, Workspace, command, hookimpl, workspace_folder
from boundline_plugins._shared.secrets.scrubber import Scrubber
from boundline_plugins.commands.stats import queries, tables
from boundline_plugins.commands.stats.findings import Unreadable, saved_result
from boundline_plugins.commands.stats.rows import Rows, add_workspace
from boundline_plugins.commands.stats.sources import find_sources, refusal


@command(
    "stats", examples=["boundline stats", "boundline stats ~/src/shop ~/src/site", "boundline stats results/"]
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, shell_complete=click.Path().shell_complete)
@click.option("--queue", "of_queue", is_flag=True, help="Sum up only the goals of the queue.")
def stats(paths: tuple[str, ...], of_queue: bool) -> Output:
    """Sum up all sessions and checks: outcomes, cost and time, and each guardian's findings.

    A PATH is a workspace, a file that `check --json` wrote, or a folder of either.
    """
    if paths:
        rows = _rows_of(paths, of_queue=of_queue)
    else:
        workspace = Workspace(workspace_folder())
        rows = Rows(Scrubber(workspace.root))
        add_workspace(rows, workspace, of_queue=of_queue, alone=True)
    figures = {**queries.summarize(rows), "damaged": rows.damaged, "left_out": rows.left_out}
    return Output(figures, list(tables.lines(figures, of_queue=of_queue, here=not paths)))


def _rows_of(paths: tuple[str, ...], *, of_queue: bool) -> Rows:
    if workspace_folder():
        raise click.UsageError("Give the workspace as one more PATH.", click.get_current_context())
    sources, rows = find_sources(paths), Rows(Scrubber(Path.cwd()))
    if of_queue and not sources.workspaces:
        raise click.UsageError("--queue needs a workspace.", click.get_current_context())
    for folder in sources.workspaces:
        add_workspace(rows, Workspace(folder), of_queue=of_queue, alone=False)
    for file in () if of_queue else sources.files.values():
        try:
            rows.add_check(saved_result(file))
        except Unreadable as problem:
            if file in sources.named:
                raise refusal(f"Cannot read {file}: {problem}.") from None
            rows.leave_out(file, problem)
    return rows


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="stats", command=stats)]
