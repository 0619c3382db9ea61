"""`diff` and `checkpoint list`."""

import click

from boundline_core.api import Line, Output, command, echo, next_line, open_workspace, session_option
from boundline_plugins._shared.commands.diffs import diff_lines
from boundline_plugins._shared.text.wording import some
from boundline_plugins.commands.history.common import local_time


@command("diff")
@click.argument("start", metavar="[FROM]", required=False)
@click.argument("end", metavar="[TO]", required=False)
@session_option
@click.option("--racer", metavar="N", type=int, help="The work of this worker in the session's race.")
def diff(start: str | None, end: str | None, session: str | None, racer: int | None) -> Output:
    """Show what the session has changed, or what changed between two checkpoints."""
    if start and (session or racer):
        raise click.UsageError("A checkpoint's id names its session.", click.get_current_context())
    workspace = open_workspace()
    if racer is not None:
        files = workspace.history.diff_of_racer(racer, session)
    else:
        files = workspace.history.diff_between(start, end) if start else workspace.history.diff(session)
    if not (start or session) and workspace.status().task:
        echo("It is the host's turn. Its edits are shown here once `run` has taken them in.")
    elif not files:
        echo("Nothing differs." if start else "The session has changed nothing.")
    listed = [
        {"path": f.path, "is_new": f.is_new, "is_deleted": f.is_deleted, "diff": f.diff()} for f in files
    ]
    return Output({"files": listed}, diff_lines(files))


@command("list")
@session_option
def list_checkpoints(session: str | None) -> Output:
    """List the session's checkpoints, and what they do not protect."""
    history = open_workspace().history
    checkpoints, unprotected = history.checkpoints(session), history.unprotected(session)
    rows, lines = [], list[str | Line]()
    for each in checkpoints:
        rows.append(
            {"id": each.id, "time": each.time, "label": each.label, "steps_passed": each.steps_passed}
        )
        lines.append(f"{each.id:<7} {local_time(each.time)}  {each.label:.100}")
    if unprotected:
        lines.append(Line(f"Unprotected, as too large or ignored: {some(unprotected, 10)}", "yellow"))
    if not lines:
        lines.append("There is no checkpoint yet.")
    lines.append(next_line("boundline checkpoint restore ID" if checkpoints else "boundline run"))
    return Output({"checkpoints": rows, "unprotected": unprotected}, lines)
