"""Guardians that only warn: of stubs, silenced linters, swallowed errors and tests that cannot fail."""

import functools
from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl
from boundline_plugins._shared.source.changed import has_source, has_tests
from boundline_plugins._shared.source.parsers import language_of


def check(name: str, change: Change, services: Services) -> Iterator[Finding]:
    if change.files:
        from boundline_plugins.guardians.shortcuts.guardian import judge

        yield from judge(name, change, services)


def applies(name: str, change: Change, services: Services) -> bool:
    files = [file for file in change.files if language_of(file.path) and not file.is_deleted]
    if name == "suppressions":
        return bool(files)
    return has_tests(files, services) if name == "hollow-tests" else has_source(files, services)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    names = ("stubs", "suppressions", "hollow-tests", "swallowed-errors")
    return [
        Guardian(name, functools.partial(check, name), applies=functools.partial(applies, name))
        for name in names
    ]
