"""`revise`: feedback on a result, and another round on the same goal."""

from typing import Any

import click

from boundline_core.api import (
    Command,
    Output,
    SessionCommand,
    command,
    goal_text,
    hookimpl,
    next_line,
    open_workspace,
    session_option,
    tell_ending,
)


@command(
    "revise",
    cls=SessionCommand,
    examples=[
        'boundline revise "Keep the old name as an alias"',
        'boundline revise "Use Decimal" --session 4 --worker codex',
    ],
)
@click.argument("text")
@session_option
def revise_command(text: str, session: str | None, flags: dict[str, Any]) -> Output:
    """Give feedback on completed, failed or waiting work, and have the worker take it up.

    The goal stays, and so does the baseline that proof is measured from. TEXT may be - for stdin.
    """
    workspace, feedback = open_workspace(), goal_text(text)
    if workspace.status(session).repository:
        status = workspace.revise(feedback, session=session, later=True, **flags)
        return Output(
            status.as_json(), ["The queue takes this up when it next runs.", next_line(status.next_command)]
        )
    return tell_ending(workspace, lambda: workspace.revise(feedback, session=session, **flags), session)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="revise", command=revise_command)]
