"""A check's results before and after the work, with what fails by chance told apart."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

import attrs

from boundline_core.api import Check, CheckResult, Checks, Services, TestResult
from boundline_plugins._shared.runners.results import ids, within

T = TypeVar("T")

_MOST_SUSPECTS = 200  # when more tests fail, chance is not the cause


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


def for_each(checks: Sequence[Check], services: Services, work: Callable[[Check], T]) -> list[T]:
    """In their order, as one may build what the next needs. Those marked `parallel` run beside the rest."""
    lanes = [[check] for check in checks if check.parallel]
    if not lanes:
        return [work(check) for check in checks]
    lanes.append([check for check in checks if not check.parallel])

    def follow(lane: list[Check]) -> Callable[[Services], dict[Check, T]]:
        return lambda _: {check: work(check) for check in lane}

    done = {check: each for lane in services.together(map(follow, lanes)) for check, each in lane.items()}
    return [done[check] for check in checks]


def rerun(check: Check, tests: Sequence[TestResult], services: Services) -> dict[str, TestResult]:
    """These tests once more, by id. A run that tells nothing gives none."""
    if not tests:
        return {}
    result = services.get(Checks).run(check, only=tests)
    if result.exit_code is None or not result.report or result.report.fault:
        return {}
    found = {test.id: test for test in result.tests}
    unloadable = [test for test in result.tests if test.outcome == "unloadable"]
    results = {}
    for test in tests:
        if own := found.get(test.id):
            results[test.id] = own
        elif any(within(test, file.id) for file in unloadable):
            results[test.id] = attrs.evolve(test, outcome="unloadable", conclusive=False)
    return results


def rerun_failures(
    check: Check, failures: Sequence[TestResult], suite: Sequence[TestResult], services: Services
) -> dict[str, TestResult]:
    """As `rerun`. If one passes alone, the whole suite decides, as it may fail only beside the others."""
    results = rerun(check, failures, services)
    if passed(results.values()):
        together = rerun(check, suite, services)
        results = {id: together.get(id, test) for id, test in results.items()}
    return results


def run_steadily(
    check: Check, baseline: Baseline, services: Services, counts: Callable[[TestResult], bool]
) -> Comparison:
    """Run a check. A failure that `counts` is forgiven only if the whole check then runs without it.

    To pass alone is not enough, as a test may fail because of another.
    """
    now = services.get(Checks).run(check)
    failing = [test for test in now.tests if test.failing and counts(test)]
    suspects = [test for test in failing if test.outcome == "failed" and test.id not in baseline.confirmed]
    if now.changed or not now.report or now.report.fault or len(suspects) > _MOST_SUSPECTS:
        return Comparison(check, baseline, now, ())
    flaky = passed(rerun(check, suspects, services).values())
    if failing and len(flaky) == len(failing):
        for _ in range(2 if baseline.flaky.issuperset(flaky) else 1):
            now = services.get(Checks).run(check)
            if set(flaky).isdisjoint(ids(now, "failed")):
                break
    return Comparison(check, baseline, now, flaky)


def failing_ids(result: CheckResult) -> set[str]:
    return {test.id for test in result.tests if test.failing}


def passed(tests: Collection[TestResult]) -> list[str]:
    return [test.id for test in tests if test.outcome == "passed"]
