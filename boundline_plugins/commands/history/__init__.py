"""The commands that show the past, go back to it and clear it away."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.commands.history import listing, pruning, sessions, undoing

checkpoint = click.Group(
    "checkpoint",
    commands=[listing.list_checkpoints, undoing.restore, pruning.prune_checkpoints],
    help="List, restore and prune the saved states of your files.",
)
session = click.Group(
    "session",
    commands=[sessions.list_sessions, sessions.resume, sessions.abandon, pruning.prune_sessions],
    help="List, resume, abandon and prune sessions.",
)


@hookimpl
def boundline_commands() -> list[Command]:
    commands = listing.diff, undoing.undo, checkpoint, session
    return [Command(name=str(each.name), command=each) for each in commands]
