"""`queue`: many goals at once, in this repository or in many. Each is a session that ends as a branch."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.commands.queue import add, listing, review, run

queue = click.Group(
    "queue",
    commands=[add.add, run.run, listing.list_goals, review.review, listing.remove],
    help="Work through many goals at once, in one repository or many.",
)


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="queue", command=queue)]
