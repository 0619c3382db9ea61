"""Landing several results from the command line, and offering to send back those that do not fit."""

import functools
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
    next_line,
    tell_ending,
)
from boundline_plugins._shared.wording import gist

_FEEDBACK = MAKE_IT_FIT.split('"')[1]


def land_together(workspace: Workspace, sessions: Sequence[str], **flags: str | None) -> Output:
    landed = workspace.land_together(sessions, **flags)
    output = tell_ending(workspace, lambda: landed)
    if not landed.parts:
        return output
    *lines, last = output.lines
    lines += _part_lines(landed)
    misfits = [workspace.status(part["session"]) for part in landed.parts if part["fits"] is False]
    waiting = [status for status in misfits if status.state == "blocked"]
    if not waiting:
        return Output(
            output.data, [*lines, last], output.exit_code or (Exit.WAITING if misfits else Exit.DONE)
        )

    if can_prompt():
        echo(*lines)
        lines, waiting = (
            [],
            [status for status in map(functools.partial(_offer, workspace), waiting) if status.exit_code],
        )
    command = waiting[0].next_command if waiting else "boundline diff"
    exit_code = waiting[0].exit_code if waiting else Exit.DONE
    data = {**output.data, "next_command": command, "exit_code": exit_code}
    return Output(data, [*lines, next_line(command if waiting else "git diff")], exit_code)


def _part_lines(status: Status) -> Iterator[str | Line]:
    for part in status.parts:
        name = f"{part['number']} {gist(part['title'], 80)}"
        if part["fits"] is False:
            yield Line(f"Left out {name}", "yellow")
            yield from (f"         {finding['message']}" for finding in part["findings"][:5])
        elif status.state == "completed":
            yield f"{'Included' if status.branch else 'Landed':<8} {name}"


def _offer(workspace: Workspace, misfit: Status) -> Status:
    try:
        is_wanted = click.confirm(
            f"\nSend session {misfit.number} back to its worker now?", default=None, err=True
        )
    except click.Abort:
        is_wanted = False
    if not is_wanted:
        return misfit
    revise = functools.partial(workspace.revise, _FEEDBACK, session=misfit.session)
    *lines, _ = tell_ending(workspace, revise, misfit.session).lines
    echo(*lines)
    return workspace.status(misfit.session)
