"""Checkpoints: the store of file bytes, and the commands that show and take back a change."""

from boundline_core.api import Command, Service, hookimpl
from boundline_plugins.checkpoints.commands import diff, undo
from boundline_plugins.checkpoints.store import Store


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="checkpoints", build=lambda services: Store(services.root))]


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="diff", command=diff), Command(name="undo", command=undo)]
