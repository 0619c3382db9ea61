"""The `weakened-tests` guardian: old assertions, rows and tests that are gone, or no longer exact."""

from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl
from boundline_plugins._shared.source.changed import has_tests
from boundline_plugins._shared.source.parsers import language_of


def check(change: Change, services: Services) -> Iterator[Finding]:
    if not all(file.is_new for file in change.files):
        from boundline_plugins.guardians.weakened.guardian import judge

        yield from judge(change, services)


def applies(change: Change, services: Services) -> bool:
    return has_tests([file for file in change.files if language_of(file.path) and not file.is_new], services)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("weakened-tests", check, applies=applies)]
