"""Evidence: the bundle that a completed run writes, and the commands that verify and export it."""

from boundline_core.api import Command, Service, hookimpl
from boundline_plugins.services.evidence.commands import evidence
from boundline_plugins.services.evidence.service import Composer


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="bundles", build=Composer)]


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="evidence", command=evidence)]
