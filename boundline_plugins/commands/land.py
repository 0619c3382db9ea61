"""`land`: taking a session's result to the working tree, or to a branch."""

import functools
import shlex

import click

from boundline_core.api import (
    Command,
    Line,
    Output,
    Status,
    command,
    echo,
    hookimpl,
    next_line,
    open_workspace,
    tell_ending,
)
from boundline_plugins._shared.commands.landing import land_together
from boundline_plugins._shared.text.wording import some


@command(
    "land",
    examples=[
        "boundline land",
        "boundline land 3 4 7",
        "boundline land --branch fix/rounding",
        "boundline land --unverified",
    ],
)
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option(
    "--unverified", is_flag=True, help="Take unfinished or rejected work as it is. It completes nothing."
)
@click.option(
    "--branch", metavar="NAME", help="Commit it on this new branch, and leave your files as they are."
)
@click.option("--message", metavar="TEXT", help="The commit's message.")
def land_command(
    sessions: tuple[str, ...], unverified: bool, branch: str | None, message: str | None
) -> Output:
    """Merge a result with your edits, verify that, and write it in your folder.

    `run` does so itself, so this is for queued goals and for work that had to wait. Several results are
    verified together, once. One that does not fit is left out, and can go back to its worker.
    """
    workspace = open_workspace()
    if len(sessions) > 1 and not unverified:
        return land_together(workspace, sessions, branch=branch, message=message)
    if len(sessions) > 1 and branch:
        raise click.UsageError("--unverified makes a branch of one session.", click.get_current_context())
    land = functools.partial(workspace.land, unverified=unverified, branch=branch, message=message)
    if not unverified:
        return tell_ending(workspace, lambda: land(*sessions), *sessions)
    *earlier, last = sessions or [None]
    for session in earlier:  # each is told at once, as a later one may be refused
        echo(f"Session {session}:", *list(_unverified(land(session), branch).lines)[:-1])
    if earlier:
        echo(f"Session {last}:")
    return _unverified(land(last), branch)


def _unverified(status: Status, branch: str | None) -> Output:
    place = f"on the branch {branch}" if branch else "in your folder"
    lines: list[str | Line] = [
        Line(f"The edits are {place}, unverified.", "yellow", bold=True),
        f"Changed  {some(status.changed, 10)}",
        next_line(f"git show {shlex.quote(branch)}" if branch else status.command("boundline diff")),
    ]
    return Output(status.as_json() | {"branch": branch}, lines)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="land", command=land_command)]
