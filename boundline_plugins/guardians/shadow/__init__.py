"""The `shadow` guardian: what a worker must ask for first, and what it may not do at all."""

from collections.abc import Iterable

from boundline_core.api import Action, Change, Finding, Guardian, Services, hookimpl
from boundline_plugins.guardians.shadow import commands, file_changes, files, private, repository


def check(subject: Action | Change, services: Services) -> Iterable[Finding]:
    if isinstance(subject, Change):
        if not subject.plan:
            return ()
        return [*file_changes.judge(subject, services), *repository.judge(subject, services)]
    if subject.kind == "attempt":
        repository.mark(services)
        file_changes.mark(services)
    if subject.kind == "run" and not subject.trusted:
        command = str(subject.command)
        return [*commands.judge(command, services), *private.judge(command, services)]
    if subject.kind == "tool" and services.settings.shadow != "off":
        message = f"It would {subject.summary}, and Boundline cannot tell what that does."
        return [Finding(severity="risk", rule="tool", message=message, always=subject.summary)]
    return files.judge(subject, services) if subject.path else ()


def applies(change: Change, services: Services) -> bool:
    return bool(change.plan and change.files)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("shadow", check, on=("action", "change"), after=("checks",), applies=applies)]
