"""On a retry, the tests that last failed run first. While they still fail, the rest need not."""

import re
from collections.abc import Sequence

from boundline_core.api import Check, CheckRan, Checks, Finding, Services, TestResult, VerdictReached
from boundline_plugins.guardians.checks.comparison import Baseline, failing_ids, failing_tests
from boundline_plugins.guardians.checks.controls import endings
from boundline_plugins.guardians.checks.failures import failed_tests
from boundline_plugins.guardians.checks.runs import rerun
from boundline_plugins.guardians.checks.service import identity


def still_failing(check: Check, baseline: Baseline, services: Services) -> list[Finding]:
    """Run what failed when the work was last rejected, and return the findings if that settles it."""
    verdicts = services.events_of(VerdictReached)
    if not (verdicts and verdicts[-1].verdict.rejected):
        return []
    runs = [ran for ran in services.events_of(CheckRan) if ran.check == identity(check)]
    whole = [ran for ran in runs if not (ran.partial or ran.is_control or ran.in_trial)]
    if not whole or whole[-1].passed:
        return []
    last, old = whole[-1].result, failing_ids(baseline.result)
    excused = baseline.flaky | (old if services.settings.allow_old_failures else set())
    telling = _failing_alike_alone(runs) - excused
    tests = [test for test in failing_tests(last) if test.id in telling]

    results = rerun(check, tests, services.get(Checks)).values()
    failing = [test for test in results if test.failing and endings([test]) <= endings(tests)]
    as_before = set(map(_failure, failing_tests(baseline.result)))
    if as_before.issuperset(map(_failure, failing)):  # only the whole check can tell that nothing else fails
        return []
    note = Finding(
        severity="observation",
        message=f"`{check.line}` ran only what last failed. All tests run once that passes.",
        rule="failed-first",
    )
    return [*failed_tests(failing, last, old), note]


def _failing_alike_alone(runs: Sequence[CheckRan]) -> set[str]:
    """Return the tests that have failed in the same words among a few as among all, and so need no other."""
    sizes = {ran.tree: len(ran.result.tests) for ran in runs if not ran.partial}
    among_all, among_few = set(), set()
    for ran in runs:
        failures = {(ran.tree, _failure(test)) for test in failing_tests(ran.result)}
        if not ran.partial:
            among_all |= failures
        elif len(ran.result.tests) < sizes.get(ran.tree, 0):  # or else the runner cannot narrow
            among_few |= failures
    return {id for _, (id, _) in among_all & among_few}


def _failure(test: TestResult) -> tuple[str, str]:
    return test.id, re.sub(r"0x[\da-f]+|/\S+", "", test.message)  # the values stay, unlike in `without_noise`
