"""`diff` and `undo`."""

import sys
from typing import Literal

import click

from boundline_core.api import Exit, FileChange, Line, Output, command, echo, next_line, open_workspace
from boundline_plugins._shared.diffs import diff_lines
from boundline_plugins._shared.wording import count


@command("diff")
def diff() -> Output:
    """Show what the session has changed."""
    files = open_workspace().diff()
    if not files:
        echo("The session has changed nothing.")
    listed = [
        {"path": f.path, "is_new": f.is_new, "is_deleted": f.is_deleted, "diff": f.diff()} for f in files
    ]
    return Output({"files": listed}, diff_lines(files))


@command("undo")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option(
    "--conflicts",
    type=click.Choice(["stop", "keep", "overwrite"]),
    default="stop",
    show_default=True,
    help="What to do about files that you may have edited too.",
)
def undo(yes: bool, conflicts: Literal["stop", "keep", "overwrite"]) -> Output:
    """Take back the session's changes, and keep your own."""
    workspace = open_workspace()
    preview = workspace.preview_undo()
    lines: list[str | Line] = [f"{_verb(file):<9} {file.path}" for file in preview.files]
    lines += [
        Line(f"{conflicts:<9} {path} (you may have edited it too)", "yellow") for path in preview.conflicts
    ]
    if lines and not yes and not (preview.conflicts and conflicts == "stop"):
        echo(*lines)
        if not (sys.stdin.isatty() and click.confirm("Undo this?", err=True)):
            again = "boundline undo --yes" + f" --conflicts {conflicts}" * (conflicts != "stop")
            data = {"files": [file.path for file in preview.files], "conflicts": preview.conflicts}
            advice: list[str | Line] = ["Nothing was undone.", next_line(again)]
            return Output({**data, "undone": False, "next_command": again}, advice, Exit.WAITING)
        lines = []
    done, status = workspace.undo(conflicts), workspace.status()
    paths = [file.path for file in done.files]
    lines.append(f"Undid the changes to {count(len(paths), 'file')}." if paths else "Nothing to undo.")
    data = {"files": paths, "conflicts": done.conflicts}
    return Output(
        {**data, "undone": bool(paths), "state": status.state, "next_command": status.next_command},
        [*lines, next_line(status.next_command)],
    )


def _verb(file: FileChange) -> str:
    return "delete" if file.is_deleted else "recreate" if file.is_new else "restore"
