import contextlib
import io
import sys

import click

from boundline_core.cli.flags import open_workspace
from boundline_core.cli.output import Line, Output, command, echo, next_line
from boundline_core.errors import BoundlineError
from boundline_core.storage import MAX_AUTHORED_BYTES
from boundline_core.workspace import Workspace

brief_option = click.option(
    "--brief", "briefs", metavar="FILE", multiple=True, help="A text file that says more about the goal."
)


@command("goal")
@click.argument("text")
@brief_option
def goal_command(text: str, briefs: tuple[str, ...]) -> Output:
    """State a goal, which starts a session. TEXT may be - for stdin."""
    workspace = open_workspace()
    notice = set_aside_notice(workspace)
    status = workspace.goal(goal_text(text), briefs)
    echo(*notice)
    lines: list[str | Line] = [
        f"Goal   {status.goal}",
        *(f"Brief  {brief}" for brief in briefs),
        next_line(status.next_command),
    ]
    return Output(status.as_json(), lines)


def goal_text(text: str) -> str:
    if text != "-":
        return text
    return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace").read(
        MAX_AUTHORED_BYTES + 1
    )


def set_aside_notice(workspace: Workspace) -> list[Line]:
    """What a new goal does to an unfinished session."""
    with contextlib.suppress(BoundlineError):
        status = workspace.status()
        if status.session and status.state != "completed":
            edits = f" Its edits stay on disk: {', '.join(status.changed)}." if status.changed else ""
            return [Line(f"A new goal sets aside the unfinished session {status.session}.{edits}", "yellow")]
    return []
