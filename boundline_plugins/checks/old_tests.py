"""The old tests judge the new source, whatever the change has done to them."""

from collections.abc import Iterator, Sequence

from boundline_core.api import Check, CheckResult, Finding, Services, TestResult
from boundline_plugins._shared.kinds import is_code
from boundline_plugins._shared.results import counts, ids, within
from boundline_plugins._shared.wording import some
from boundline_plugins.checks.comparing import Comparison, for_each, run_steadily
from boundline_plugins.checks.debts import not_run, owed
from boundline_plugins.checks.showing import question
from boundline_plugins.checks.sides import Sides

_FIX = "Restore the tests and their settings, and change the source. If a test is wrong, give up and say why."


def run_old_tests(compared: Sequence[Comparison], sides: Sides, services: Services) -> list[CheckResult]:
    """For each check, what the old test side makes of the new source."""
    if not (sides.old_tests and sides.old_source and compared):
        return [each.before if sides.old_tests else each.now for each in compared]
    by_check = {each.check: each for each in compared}

    def run(check: Check) -> CheckResult:
        each = by_check[check]
        tolerated = set(ids(each.now, "failed", "unloadable"))
        return run_steadily(check, each.baseline, services, lambda test: test.id not in tolerated).now

    with services.effects.trial(sides.old_tests, "Trying the old tests on the new source."):
        return for_each([each.check for each in compared], services, run)


def objections(compared: Comparison, old: CheckResult, sides: Sides) -> Iterator[Finding]:
    """What passes only because the test side changed."""
    if old is compared.now:
        return
    if unmet := _unmet(compared, old, excused=frozenset() if sides.old_source else compared.baseline.flaky):
        names = some([test.id for test in unmet])
        told = "The new source does not pass the old" if sides.old_source else "Only edits to the tests mend"
        yield question(f"{told} {names}.", unmet, sides, rule="old-tests", fix=_FIX)
    elif _still_objects(compared, old, sides):
        paths = some(list(sides.old_tests))
        message = f"`{old.command}` depends on the edits to {paths}. Without them: {counts(old)}."
        yield question(message, (), sides, rule="old-tests", fix=_FIX)


def _unmet(compared: Comparison, old: CheckResult, excused: frozenset[str]) -> list[TestResult]:
    before, tolerated = compared.before, set(ids(compared.now, "failed", "unloadable"))
    failing = [test for test in old.tests if test.failing and test.id not in tolerated | excused]
    # A test inside the source, such as a doctest, may be new or renamed. Those are only counted.
    missing = [test for test in not_run(owed(before), old.tests, before) if test.path]
    files, skipped = ids(before, "unloadable"), [test for test in old.tests if test.outcome == "skipped"]
    muted = [test for test in skipped if any(within(test, file) for file in files)]
    return [*failing, *missing, *muted]


def _still_objects(compared: Comparison, old: CheckResult, sides: Sides) -> bool:
    """Whether the exit status or the report objects, though no test does."""
    before, now = compared.before, compared.now
    if before.report and (not old.report or old.report.fault or old.exit_code is None):
        return True
    if old.passed or not now.passed or any(test.failing for test in old.tests):
        return False
    if not before.report:
        return True
    # New source without its new tests may well miss a coverage target. That is no one's doing.
    reported = {test.path for test in before.tests + now.tests}
    settings = [path for path in sides.old_tests if path not in reported]
    return bool(old.tests) and any(not is_code(path) or path.endswith("sh") for path in settings)
