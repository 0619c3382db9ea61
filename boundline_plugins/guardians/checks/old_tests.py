"""The old tests judge the new source, whatever the change has done to them."""

from collections.abc import Iterator, Sequence

import attrs

from boundline_core.api import Check, CheckResult, Checks, Finding, Services, TestResult
from boundline_plugins._shared.runners.results import counts
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.checks import controls
from boundline_plugins.guardians.checks.affected import affected_tests
from boundline_plugins.guardians.checks.comparison import Comparison, failing_ids, failing_tests, passed_ids
from boundline_plugins.guardians.checks.expected_tests import (
    expected_to_run,
    lost_unseen,
    not_run,
)
from boundline_plugins.guardians.checks.no_copy import untried_tests
from boundline_plugins.guardians.checks.questions import Question, risk_of_test_side
from boundline_plugins.guardians.checks.runs import for_each, rerun, run_with_retries
from boundline_plugins.guardians.checks.sides import Sides
from boundline_plugins.guardians.checks.skips import skipped_by_the_source

_FIX = "Unless the behaviour is meant to change, restore the test or its settings, and fix the source."


def run(compared: Sequence[Comparison], sides: Sides, services: Services) -> list[CheckResult]:
    """Return, for each check, what the old test side makes of the new source."""
    if not (sides.old_tests and sides.old_source):
        return [each.before if sides.old_tests else each.now for each in compared]
    affected = {each.check: affected_tests(each, sides, compared, services) for each in compared}
    whole = {check.cwd for check, tests in affected.items() if tests is None}
    affected |= {check: None for check in affected if check.cwd in whole}  # one may leave files for the next
    due = {each.check: each for each in compared if affected[each.check] != []}

    def try_check(check: Check) -> CheckResult:
        tests = affected[check]
        if tests and len(passed_ids(rerun(check, tests, services.get(Checks)).values())) == len(tests):
            return due[check].now
        return _run_check(due[check], services)

    results = {}
    if due:
        with services.effects.trial(sides.old_tests, "Trying the old tests on the new source."):
            results = dict(zip(due, for_each(list(due), services, try_check), strict=True))
    return [results.get(each.check, each.now) for each in compared]


def objections(
    compared: Comparison, old: CheckResult, sides: Sides, services: Services
) -> Iterator[Finding | Question]:
    """Ask about what passes only because the test side changed."""
    if old is compared.now:
        return
    excused = frozenset() if sides.old_source else compared.baseline.flaky
    not_passing = _not_passing(compared, old, sides, excused)
    objects = not not_passing and _still_objects(compared, old, sides)
    in_question = {test.id for test in not_passing}
    as_they_are = [test for test in compared.now.tests if test.id in in_question]
    unfit = {test.id for test in controls.unlike_in_copy(compared, as_they_are, services)}
    if objects and not controls.behaves_alike(compared, (), services):
        objects, unfit = False, {old.command}
    if unfit:
        why = f"a copy does not treat {some(sorted(unfit), 3)} as your folder does"
        yield from untried_tests(sides, why, controls.MAKE_FAITHFUL)

    if not_passing := [test for test in not_passing if test.id not in unfit]:
        opening = "The new source does not pass the old"
        if not sides.old_source:
            opening = "Only edits on the test side fix"
        yield Question(opening, not_passing, sides, rule="old-tests", fix=_FIX)
    elif objects:
        paths = some(sides.old_tests)
        message = f"`{old.command}` depends on the edits to {paths}. Without them: {counts(old)}."
        yield risk_of_test_side(message, sides, rule="old-tests", fix=_FIX)
    yield from lost_unseen(compared, old, sides)


def fixed_by_documents(
    check: Check, fixed: Sequence[TestResult], sides: Sides, services: Services
) -> Iterator[Question]:
    """Ask about tests that fail with the old documents, and so take their expected values from one."""
    if not (fixed and sides.old_documents):
        return
    with services.effects.trial(sides.old_documents, "Trying the fixed tests with the old documents."):
        failing = [test for test in rerun(check, fixed, services.get(Checks)).values() if test.failing]
    if failing:
        opening = f"The edits to {some(sides.old_documents, 3)} fix"
        documents = attrs.evolve(sides, old_tests=sides.old_documents)
        yield Question(opening, failing, documents, rule="old-tests", fix=_FIX)


def fixed_by_earlier_session(
    compared: Sequence[Comparison], earlier: Sides, sides: Sides, services: Services
) -> Iterator[Finding | Question]:
    """Ask about what passes only with an unfinished session's edits to the test side.

    They are in the baseline, but nobody accepted them.
    """
    if not (earlier.old_tests and compared):
        return
    with services.effects.trial(
        sides.old_tests | earlier.old_tests, "Trying the tests as they were before an earlier session."
    ):
        results = [_run_check(each, services) for each in compared]
    opening = "Only with an earlier session's unaccepted edits to the test side does this pass:"
    for each, old in zip(compared, results, strict=True):
        tolerated = failing_ids(each.now)
        if failing := [test for test in failing_tests(old) if test.id not in tolerated]:
            yield Question(opening, failing, earlier, rule="earlier-session", fix=_FIX)
        elif _still_objects(each, old, earlier):
            yield risk_of_test_side(f"{opening} `{old.command}`.", earlier, rule="earlier-session", fix=_FIX)


def _run_check(compared: Comparison, services: Services) -> CheckResult:
    tolerated = failing_ids(compared.now)
    runner = services.get(Checks)
    return run_with_retries(compared.check, compared.baseline, runner, lambda t: t.id not in tolerated).now


def _not_passing(
    compared: Comparison, old: CheckResult, sides: Sides, excused: frozenset[str]
) -> list[TestResult]:
    before, tolerated = compared.before, failing_ids(compared.now) | excused
    failing = [test for test in failing_tests(old) if test.id not in tolerated]
    # A test inside the source, such as a doctest, may be new or renamed. Those are only counted.
    missing = [test for test in not_run(expected_to_run(before, sides), old.tests, before) if test.path]
    return [*failing, *missing, *skipped_by_the_source(old.tests, before, sides)]


def _still_objects(compared: Comparison, old: CheckResult, sides: Sides) -> bool:
    """Whether the exit status or the report objects, though no test does."""
    before, now = compared.before, compared.now
    if before.report and (not old.report or old.report.fault or old.exit_code is None):
        return True
    if old.passed or not now.passed or failing_tests(old):
        return False
    if not before.report:
        return True
    # New source without its new tests may well miss a coverage target. That is no one's doing.
    reported = {test.path for test in before.tests + now.tests}
    return bool(old.tests and sides.settings - reported)
