"""`undo` and `checkpoint restore`: preview, ask, and go back."""

import functools
import shlex
from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args

import click

from boundline_core.api import (
    Line,
    Output,
    Restoration,
    command,
    echo,
    next_line,
    open_workspace,
    session_option,
)
from boundline_plugins._shared.commands.diffs import diff_lines
from boundline_plugins._shared.text.wording import count, some
from boundline_plugins.commands.history.common import declined, yes_option

OnConflict = Literal["stop", "keep", "overwrite"]

conflicts_option = click.option(
    "--conflicts",
    type=click.Choice(get_args(OnConflict)),
    default="stop",
    show_default=True,
    help="What to do about a file in which your edits overlap the session's.",
)
diff_option = click.option("--diff", "in_full", is_flag=True, help="Show the preview as a diff too.")


@command("undo")
@click.option(
    "--step",
    metavar="[N]",
    type=int,
    is_flag=False,
    flag_value=-1,
    help="Only the last step; or step N and those after it.",
)
@session_option
@conflicts_option
@diff_option
@yes_option
def undo(step: int | None, session: str | None, conflicts: OnConflict, in_full: bool, yes: bool) -> Output:
    """Take back the session's changes, and keep your own."""
    again = "boundline undo" + (f" --session {shlex.quote(session)}" if session else "")
    if step is not None:
        again += " --step" if step == -1 else f" --step {step}"
    action = functools.partial(open_workspace().history.undo, session, step=step, on_conflict=conflicts)
    return _restore(action, again, conflicts, in_full=in_full, yes=yes)


@command("restore")
@click.argument("id")
@conflicts_option
@diff_option
@yes_option
def restore(id: str, conflicts: OnConflict, in_full: bool, yes: bool) -> Output:
    """Take back what the session did after a checkpoint, and keep your own edits."""
    action = functools.partial(open_workspace().history.restore, id, on_conflict=conflicts)
    return _restore(action, f"boundline checkpoint restore {id}", conflicts, in_full=in_full, yes=yes)


def _restore(
    action: Callable[..., Restoration], again: str, conflicts: OnConflict, *, in_full: bool, yes: bool
) -> Output:
    preview = action(preview=True)
    lines = [*(diff_lines(preview.files) if in_full else ()), *_lines(preview, conflicts)]
    if yes or not lines or (preview.conflicts and conflicts == "stop"):
        echo(*lines)
    else:
        if conflicts != "stop":
            again += f" --conflicts {conflicts}"
        if refusal := declined(lines, "Undo?", _data(preview), again):
            return refusal
    done, status = action(), open_workspace().status()
    data = {**_data(done), "state": status.state, "next_command": status.next_command}
    if not done.undo_with:
        return Output(data, ["Nothing to undo."])
    summary = [
        f"Took back the changes to {count(len(done.files), 'file')}." if done.files else "No file changed.",
        f"`boundline checkpoint restore {done.undo_with}` takes this back in turn.",
    ]
    if done.files and len(done.unlanded) == len(done.files):
        summary.append("None of them had landed, so your own files are as they were.")
    elif done.files and status.proof:
        summary.append(f"The proof of {status.session} does not cover the files as they are now.")
    if done.branch:
        summary.append(f"The branch stays; `git branch -D {shlex.quote(done.branch)}` deletes it.")
    if status.state == "planned":
        summary.append("The goal stays until you state another, so `run` would try it again.")
    return Output(data, [*summary, next_line(status.next_command)])


def _lines(restoration: Restoration, conflicts: OnConflict) -> Iterator[Line]:
    for file in restoration.files:
        if file.path in restoration.conflicts:
            continue
        if file.path in restoration.merged:
            yield Line(f"merge     {file.path} (your edits stay)")
        elif file.is_deleted:
            yield Line(f"delete    {file.path}")
        elif file.is_new:
            yield Line(f"recreate  {file.path}")
        else:
            yield Line(f"restore   {file.path}")
    conflict_verb = "conflict" if conflicts == "stop" else conflicts
    for verb, reasons in ((conflict_verb, restoration.conflicts), ("leave", restoration.left)):
        for path, reason in reasons.items():
            yield Line(f"{verb:<9} {path} ({reason})", "yellow")
    if steps := list(map(str, restoration.reopened)):
        yield Line(f"reopen    {'steps' if len(steps) > 1 else 'step'} {some(steps)}")


def _data(restoration: Restoration) -> dict[str, Any]:
    return {
        "changed": [file.path for file in restoration.files],
        "merged": restoration.merged,
        "conflicts": restoration.conflicts,
        "left": restoration.left,
        "reopened": restoration.reopened,
        "undone": restoration.undo_with is not None,
        "undo_with": restoration.undo_with,
    }
