"""The commands that show the past, go back to it and clear it away."""

import click

from boundline_core.api import Command, hookimpl
from boundline_plugins.commands.history import listing, prune, sessions, undo

checkpoint = click.Group(
    "checkpoint",
    commands=[listing.list_checkpoints, undo.restore, prune.prune_checkpoints],
    help="List, restore and prune the saved states of your files.",
)
session = click.Group(
    "session",
    commands=[sessions.list_sessions, sessions.resume, sessions.abandon, prune.prune_sessions],
    help="List, resume, abandon and prune sessions.",
)


@hookimpl
def boundline_commands() -> list[Command]:
    commands = listing.diff, undo.undo, checkpoint, session
    return [Command(name=str(each.name), command=each) for each in commands]
