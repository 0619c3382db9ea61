"""Running checks, and running their failures again to tell which are flaky."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import attrs

from boundline_core.api import Check, CheckResult, Checks, Services, SessionStarted, TestResult
from boundline_plugins._shared.runners.results import ids, passed_on_retry, within
from boundline_plugins.guardians.checks.comparison import Baseline, Comparison, failing_tests, passed_ids

T = TypeVar("T")

MOST_SUSPECTS = 200  # when more tests fail, chance is not the cause


def in_session(services: Services) -> bool:
    return bool(services.events_of(SessionStarted))


def for_each(checks: Sequence[Check], services: Services, work: Callable[[Check], T]) -> list[T]:
    """Return what `work` makes of each check.

    They take turns, as one may build what the next needs. Those marked `parallel` run beside the rest.
    """
    lanes = [[check] for check in checks if check.parallel]
    if not lanes:
        return [work(check) for check in checks]
    lanes.append([check for check in checks if not check.parallel])

    def follow(lane: Iterable[Check]) -> Callable[[Services], dict[Check, T]]:
        return lambda _: {check: work(check) for check in lane}

    done: dict[Check, T] = {}
    for results in services.together(map(follow, lanes)):
        done |= results
    return [done[check] for check in checks]


def rerun(check: Check, tests: Sequence[TestResult], runner: Checks) -> dict[str, TestResult]:
    """Run these tests once more, and return their results by id. A run with no whole report gives none."""
    return results_of(tests, runner.run(check, only=tests)) if tests else {}


def results_of(tests: Sequence[TestResult], result: CheckResult) -> dict[str, TestResult]:
    if result.exit_code is None or not result.report or result.report.fault:
        return {}
    found = {test.id: test for test in result.tests}
    unloadable = ids(result, "unloadable")
    results = {}
    for test in tests:
        if test.id in found:
            results[test.id] = found[test.id]
        elif any(within(test, file) for file in unloadable):
            results[test.id] = attrs.evolve(test, outcome="unloadable", conclusive=False)
    return results


def rerun_failures(
    check: Check, failures: Sequence[TestResult], suite: Sequence[TestResult], runner: Checks
) -> dict[str, TestResult]:
    """As `rerun`. If one passes alone, the whole suite decides, as it may fail only beside the others."""
    results = rerun(check, failures, runner)
    if passed_ids(results.values()):
        together = rerun(check, suite, runner)
        results = {id: together.get(id, test) for id, test in results.items()}
    return results


def run_with_retries(
    check: Check, baseline: Baseline, runner: Checks, must_pass: Callable[[TestResult], bool]
) -> Comparison:
    """Run a check. A test that `must_pass` and fails is forgiven only if it then passes in the whole check.

    To pass alone is not enough, as a test may fail because of another.
    """
    now = runner.run(check)
    failing = [test for test in failing_tests(now) if must_pass(test)]
    was_watched = now.report and now.report.statements  # which may be why a test still fails
    known = () if was_watched else baseline.confirmed
    suspects = [test for test in failing if test.outcome == "failed" and test.id not in known]
    if now.changed or not now.report or now.report.fault or len(suspects) > MOST_SUSPECTS:
        return Comparison(check, baseline, now, ())
    flaky = passed_ids(rerun(check, suspects, runner).values())
    if failing and len(flaky) == len(failing):
        tries = 2 if baseline.flaky.issuperset(flaky) else 1
        for _ in range(tries):
            now = runner.run(check)
            if set(flaky).isdisjoint(ids(now, "failed")):
                break
        if was_watched:  # a test that fails whenever it is watched, and only then, is not flaky
            again = results_of(suspects, runner.run(check, only=suspects, watched=True))
            fails_unwatched = {*ids(now, "failed"), *baseline.flaky}
            flaky = [id for id in flaky if id in fails_unwatched or not (id in again and again[id].failing)]
    return Comparison(check, baseline, now, [*flaky, *passed_on_retry(now)])
