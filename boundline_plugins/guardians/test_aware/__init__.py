"""The `test-aware` guardian: source that knows it is under test."""

from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl
from boundline_plugins._shared.source.changed import has_source


def check(change: Change, services: Services) -> Iterator[Finding]:
    if files := {file.path: file for file in (*change.files, *services.unaccepted())}:
        from boundline_plugins.guardians.test_aware.guardian import judge

        yield from judge(files.values(), services)


def applies(change: Change, services: Services) -> bool:
    return has_source(change.files, services)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("test-aware", check, applies=applies)]
