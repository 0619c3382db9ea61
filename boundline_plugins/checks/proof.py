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
    shown, weakened = list[str](), list[str]()
    for each, old, stubbed in zip(
        reporting, *_on_old_source(change, reporting, tests, services), strict=True
    ):
        shown += _shown(each, old, stubbed, tests)
        weakened += _weakened(each.before, old, stubbed)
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


def _on_old_source(
    change: Change, compared: Sequence[Comparison], tests: set[str], services: Services
) -> tuple[list[CheckResult], list[CheckResult]]:
    """The present tests on the old source: as it was, and with stand-ins for the new names."""

    def results(files: dict[str, bytes | None], notice: str) -> list[CheckResult]:
        with services.effects.trial(files, notice):
            return [services.get(Checks).run(each.check) for each in compared]

    source = [file for file in change.files if file.path not in tests]
    if not (tests and source and compared):
        known = [each.now if tests else each.before for each in compared]
        return known, known
    old = {file.path: file.old for file in source}
    stubbed = {file.path: _stubbed(file, services) for file in source}
    on_old = results(old, "Trying the new tests on the old source, in place.")
    if stubbed == old:
        return on_old, on_old
    return on_old, results(stubbed, "Trying them again, with stand-ins for the new names.")


def _shown(compared: Comparison, old: CheckResult, stubbed: CheckResult, tests: set[str]) -> Iterator[str]:
    """The passing tests that fail without the change: not for want of a name, nor because of a stand-in."""
    _, before, now = compared
    innocent = {test.id for test in before.tests if test.outcome == "passed" and test.path not in tests}
    failed = set(ids(stubbed, "failed")) - set(ids(old, "passed")) - innocent
    # That a test file does not load shows something only if the worker has not touched it.
    untouched = {test.id for test in before.tests if test.outcome == "unloadable" and test.path not in tests}
    files = untouched & set(ids(old, "unloadable"))
    for test in now.tests:
        if test.outcome == "passed" and (test.id in failed or any(within(test, file) for file in files)):
            yield test.id


def _weakened(before: CheckResult, old: CheckResult, stubbed: CheckResult) -> Iterator[str]:
    """What failed at the baseline, and no longer does on the old source."""
    yield from sorted(set(ids(before, "failed")) & set(ids(old, "passed")))
    for file in (test.id for test in before.tests if test.outcome == "unloadable" and test.path):
        if old.report and not any(test.failing and within(test, file) for test in old.tests + stubbed.tests):
            yield file


def _doubt(change: Change, compared: Sequence[Comparison]) -> str | None:
    """Why checks that raise no objection may still say nothing about this tree."""
    if not compared:
        return "no check is configured"
    for _, _, now in compared:
        if now.report and not ids(now, "passed"):
            status = f", and exited with status {now.exit_code}" if now.exit_code else ""
            return f"`{now.command}` {'passed' if ids(now, 'failed') else 'ran'} no test" + status
        for file in change.files:
            if now.report and (copy := now.report.copies.get(file.path)):
                return f"the tests ran {copy}, not the changed {file.path}"
    if not any(now.passed or now.report for _, _, now in compared):
        return "no check passes"
    return None


def _stubbed(file: FileChange, services: Services) -> bytes | None:
    return pass_through_runners(services, file.old, lambda runner, old: runner.stub(file.path, old, file.new))
