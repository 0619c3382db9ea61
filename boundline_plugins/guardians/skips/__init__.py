"""The guardian that reads a new `.only` or skip from the diff, so that it needs no run of the tests."""

from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl
from boundline_plugins._shared.source.changed import has_tests


def check(change: Change, services: Services) -> Iterator[Finding]:
    if change.files:
        from boundline_plugins.guardians.skips.guardian import judge

        yield from judge(change, services)


def applies(change: Change, services: Services) -> bool:
    return has_tests([file for file in change.files if not file.is_deleted], services)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("skips", check, after=("checks",), applies=applies)]
