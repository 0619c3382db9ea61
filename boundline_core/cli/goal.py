import click

from boundline_core.cli.flags import open_workspace
from boundline_core.cli.output import Line, Output, command, next_line
from boundline_core.layout import STATE_GOAL
from boundline_core.storage import read_authored

#: The click option `--brief`, for a command that takes a goal.
brief_option = click.option(
    "--brief",
    "briefs",
    metavar="FILE",
    multiple=True,
    shell_complete=click.Path().shell_complete,
    help="A text file that says more about the goal, or - for stdin.",
)


@command(
    "goal",
    examples=[
        'boundline goal "Round prices half to even" --brief docs/pricing.md',
        'boundline goal --update "And show two decimals"',
    ],
)
@click.argument("text")
@brief_option
@click.option(
    "--update", is_flag=True, help="Revise the current goal: keep what is done, and replan the rest."
)
def goal_command(text: str, briefs: tuple[str, ...], update: bool) -> Output:
    """State a goal, which starts a session. TEXT may be - for stdin."""
    workspace = open_workspace()
    status = (workspace.update_goal if update else workspace.goal)(goal_text(text), briefs)
    lines: list[str | Line] = [
        f"Goal   {status.goal}",
        *(f"Brief  {brief}" for brief in briefs),
        *(f"Done   {step['intent']}" for step in status.steps),
        next_line(status.next_command),
    ]
    return Output(status.as_json(), lines)


def goal_text(text: str) -> str:
    """Return a goal as it was typed, or stdin's text for `-`."""
    return read_authored(None, next_command=STATE_GOAL) if text == "-" else text
