"""The guardian that reads a new `.only` or skip from the diff, so that it needs no run of the tests."""

from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl


def check(change: Change, services: Services) -> Iterator[Finding]:
    if change.files:
        from boundline_plugins.guardians.skips.guardian import judge

        yield from judge(change, services)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("skips", check, after=("checks",))]
