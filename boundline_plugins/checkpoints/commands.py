"""`diff` and `undo`."""

import sys

import click

from boundline_core.api import Exit, FileChange, Line, Output, command, echo, open_workspace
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
@click.option("--skip-conflicts", is_flag=True, help="Leave the files that you have edited too.")
def undo(yes: bool, skip_conflicts: bool) -> Output:
    """Take back the session's changes, and keep your own."""
    workspace = open_workspace()
    preview = workspace.preview_undo()
    lines: list[str | Line] = [f"{_verb(file):<8} {file.path}" for file in preview.files]
    lines += [Line(f"keep     {path} (you have edited it too)", "yellow") for path in preview.conflicts]
    data = {"files": [file.path for file in preview.files], "conflicts": list(preview.conflicts)}
    if lines and not yes and (skip_conflicts or not preview.conflicts):
        echo(*lines)
        if not (sys.stdin.isatty() and click.confirm("Undo this?", err=True)):
            again = "boundline undo --yes" + " --skip-conflicts" * skip_conflicts
            advice: list[str | Line] = ["Nothing was undone.", Line(f"Next: {again}", bold=True)]
            return Output({**data, "undone": False, "next_command": again}, advice, Exit.WAITING)
        lines = []
    undone = workspace.undo(skip_conflicts=skip_conflicts)
    status = workspace.status()
    lines.append(
        f"Undid the changes to {count(len(undone.files), 'file')}." if undone.files else "Nothing to undo."
    )
    return Output(
        {**data, "undone": bool(undone.files), "state": status.state, "next_command": status.next_command},
        [*lines, Line(f"Next: {status.next_command}", bold=True)],
    )


def _verb(file: FileChange) -> str:
    return "delete" if file.is_deleted else "recreate" if file.is_new else "restore"
