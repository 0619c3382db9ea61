"""Guardians that only warn: of stubs, silenced linters, swallowed errors and tests that cannot fail."""

import functools
from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl


def check(name: str, change: Change, services: Services) -> Iterator[Finding]:
    if change.files:
        from boundline_plugins.guardians.shortcuts.guardian import judge

        yield from judge(name, change, services)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    names = ("stubs", "suppressions", "hollow-tests", "swallowed-errors")
    return [Guardian(name, functools.partial(check, name)) for name in names]
