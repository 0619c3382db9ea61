"""The `scratch-files` guardian: what was written to try something out, and left behind."""

from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl


def check(change: Change, services: Services) -> Iterator[Finding]:
    if applies(change, services):
        from boundline_plugins.guardians.scratch.guardian import judge

        yield from judge(change, services)


def applies(change: Change, services: Services) -> bool:
    return any(file.is_new for file in change.files)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("scratch-files", check, after=("checks",), applies=applies)]
