"""A check's results before and after the work, with what fails by chance told apart."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boundline_core.api import Check, CheckResult, TestResult


class Baseline(NamedTuple):
    result: CheckResult
    flaky: frozenset[str] = frozenset()  # they failed, and then passed
    confirmed: frozenset[str] = frozenset()  # they failed twice
    in_copy: bool = False
    is_controlled: bool = True  # whatever fails in it is known to fail in the user's folder too
    comparable_after: int = 0  # the event since which the user's folder has stayed the same
    problem: str = ""  # why it could not be taken. Its `result` then says nothing
    is_remembered: bool = False  # it is a pass from an earlier command


class Comparison(NamedTuple):
    check: Check
    baseline: Baseline
    now: CheckResult
    flaky: Sequence[str]  # they failed on this tree, and then passed

    @property
    def before(self) -> CheckResult:
        return self.baseline.result


def all_results(compared: Sequence[Comparison]) -> list[CheckResult]:
    return [result for each in compared for result in (each.before, each.now)]


def failing_tests(result: CheckResult) -> list[TestResult]:
    return [test for test in result.tests if test.failing]


def failing_ids(result: CheckResult) -> set[str]:
    return {test.id for test in result.tests if test.failing}


def passed_ids(tests: Iterable[TestResult]) -> list[str]:
    return [test.id for test in tests if test.outcome == "passed"]


def name_of(test: TestResult) -> str:
    """Return a test's own name, without what holds it and without its parameters."""
    whole = test.id.partition("[")[0]
    return whole.rpartition("::")[2] if "::" in whole else whole.rpartition(".")[2]
