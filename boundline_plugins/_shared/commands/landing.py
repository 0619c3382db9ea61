"""Landing several results from the command line, and offering to send back those that do not fit."""

from collections.abc import Iterator, Sequence

import click

from boundline_core.api import (
    MAKE_IT_FIT,
    Exit,
    Line,
    Output,
    Status,
    Workspace,
    can_prompt,
    echo,
    ending_lines,
    next_line,
    tell_ending,
)
from boundline_plugins._shared.text.wording import gist


def land_together(workspace: Workspace, sessions: Sequence[str], **flags: str | None) -> Output:
    """It exits as its session has ended or, if that has left a result out, as one that waits."""
    landed = workspace.land_together(sessions, **flags)
    misfits = [workspace.status(part["session"]) for part in landed.parts if part["fits"] is False]
    if not (landed.state == "completed" or landed.reason == "nothing_fits"):
        return tell_ending(workspace, lambda: landed)

    lines = ["", *ending_lines(workspace, landed), *_part_lines(landed)]
    if misfits and can_prompt() and not flags.get("branch"):
        echo(*lines)
        lines, misfits = [], [_offer(workspace, misfit) for misfit in misfits]
        misfits = [misfit for misfit in misfits if misfit.exit_code]
    exit_code, command = Exit.DONE, landed.next_command
    if misfits:
        exit_code = Exit(misfits[0].exit_code or Exit.WAITING)
        command = misfits[0].next_command if misfits[0].exit_code else command
    data = {**landed.as_json(), "next_command": command, "exit_code": exit_code}
    return Output(data, [*lines, next_line(command)], exit_code)


def _part_lines(status: Status) -> Iterator[str | Line]:
    for part in status.parts:
        name = f"{part['number']} {gist(part['title'], 80)}"
        if part["fits"]:
            yield f"{'Included' if status.branch else 'Landed':<8} {name}"
        else:
            yield Line(f"Left out {name}", "yellow")
            yield from (f"         {finding['message']}" for finding in part["findings"][:5])


def _offer(workspace: Workspace, misfit: Status) -> Status:
    """Return how the session stands afterwards."""
    try:
        if not click.confirm(
            f"\nSend session {misfit.number} back to its worker now?", default=None, err=True
        ):
            return misfit
    except click.Abort:
        return misfit
    revised = workspace.revise(MAKE_IT_FIT, session=misfit.session)
    echo("", *ending_lines(workspace, revised))
    return revised
