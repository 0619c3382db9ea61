"""What passing checks show: a named test that fails without the change, or less."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from boundline_core.api import (
    Change,
    Check,
    CheckResult,
    Checks,
    Evidence,
    FileChange,
    Finding,
    Services,
)
from boundline_plugins._shared.results import ids, within
from boundline_plugins._shared.runners import pass_through_runners, test_paths
from boundline_plugins._shared.wording import some


class Comparison(NamedTuple):
    check: Check
    before: CheckResult
    now: CheckResult


def test_side(change: Change, compared: Sequence[Comparison], services: Services) -> set[str]:
    """The changed paths that are tests, or serve them."""
    reported = {test.path for each in compared for test in each.before.tests + each.now.tests}
    paths = {file.path for file in change.files}
    return paths & reported | test_paths(services, paths)


def prove(
    change: Change, compared: Sequence[Comparison], tests: set[str], services: Services
) -> Iterator[Finding | Evidence]:
    if doubt := _doubt(change, compared):
        yield Evidence(proof="unverified", summary=doubt)
        return

    reporting = [each for each in compared if each.now.report]
    source = [file for file in change.files if file.path not in tests]
    if not tests or not reporting:
        without = [each.before for each in reporting]
    elif not source:
        without = [each.now for each in reporting]
    else:
        old = {file.path: _stubbed(file, services) for file in source}
        with services.effects.trial(old, "Trying the new tests on the old source, in place."):
            without = [services.get(Checks).run(each.check) for each in reporting]

    shown, weakened = list[str](), list[str]()
    for (_, before, now), old_source in zip(reporting, without, strict=True):
        failed = set(ids(old_source, "failed"))
        # That a test file does not load shows something only if the worker has not touched it.
        unloadable = [t.id for t in before.tests if t.outcome == "unloadable" and t.path not in tests]
        unloadable = [file for file in unloadable if not tests or _fails_within(old_source, file)]
        shown += [
            test.id
            for test in now.tests
            if test.outcome == "passed"
            and (test.id in failed or any(within(test, file) for file in unloadable))
        ]
        weakened += sorted(set(ids(before, "failed")) & set(ids(old_source, "passed")))
    if weakened:
        yield Finding(
            severity="risk",
            message=f"Edits to the tests alone make {some(weakened)} pass.",
            fix="Restore the tests, and change the source instead.",
        )

    passing = (
        "every check passes" if all(each.now.passed for each in compared) else "only old failures remain"
    )
    if shown and change.files:
        verbs = (
            "fails without the change and passes" if len(shown) == 1 else "fail without the change and pass"
        )
        yield Evidence(
            proof="proven", summary=f"{passing}, and {some(shown, 1)} {verbs} with it", tests=tuple(shown)
        )
    elif reporting:
        yield Evidence(proof="checked", summary=f"{passing}, but no test fails without the change")
    else:
        yield Evidence(proof="checked", summary=f"{passing}, but by exit status alone, which names no test")


def _doubt(change: Change, compared: Sequence[Comparison]) -> str | None:
    """Why checks that raise no objection may still say nothing about this tree."""
    if not compared:
        return "no check is configured"
    for _, _, now in compared:
        if now.report and not ids(now, "passed"):
            return f"`{now.command}` {'passed' if ids(now, 'failed') else 'ran'} no test"
        for file in change.files:
            if now.report and (copy := now.report.copies.get(file.path)):
                return f"the tests ran {copy}, not the changed {file.path}"
    if not any(now.passed or now.report for _, _, now in compared):
        return "no check passes"
    return None


def _fails_within(result: CheckResult, file: str) -> bool:
    return any(test.failing and within(test, file) for test in result.tests)


def _stubbed(file: FileChange, services: Services) -> bytes | None:
    return pass_through_runners(services, file.old, lambda runner, old: runner.stub(file.path, old, file.new))
