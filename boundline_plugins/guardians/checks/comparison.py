"""A check's results before and after the work, with what fails by chance told apart."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boundline_core.api import Check, CheckResult, TestResult


class Baseline(NamedTuple):
    result: CheckResult
    flaky: frozenset[str]  # they failed, and then passed
    confirmed: frozenset[str]  # they failed twice


class Comparison(NamedTuple):
    check: Check
    baseline: Baseline
    now: CheckResult
    flaky: Sequence[str]  # they failed on this tree, and then passed

    @property
    def before(self) -> CheckResult:
        return self.baseline.result


def failing_tests(result: CheckResult) -> list[TestResult]:
    return [test for test in result.tests if test.failing]


def failing_ids(result: CheckResult) -> set[str]:
    return {test.id for test in result.tests if test.failing}


def passed_ids(tests: Iterable[TestResult]) -> list[str]:
    return [test.id for test in tests if test.outcome == "passed"]
