"""What fails before any work: by chance, always, or only in the copy."""

from collections.abc import Sequence
from typing import NamedTuple

from boundline_core.api import (
    Check,
    CheckResult,
    Checks,
    Services,
    TestResult,
)
from boundline_plugins.guardians.checks import controls
from boundline_plugins.guardians.checks.comparison import failing_tests, passed_ids
from boundline_plugins.guardians.checks.runs import rerun


class OldFailures(NamedTuple):
    result: CheckResult
    are_controlled: bool  # each is flaky, or has failed in the user's folder too
    fails_only_here: bool = False  # it passed in the user's folder, and then failed in the copy again
    only_here: Sequence[TestResult] = ()  # the tests that did so
    flaky: Sequence[str] = ()
    confirmed: Sequence[str] = ()


def study_failures(
    check: Check, result: CheckResult, in_workspace: CheckResult | None, services: Services
) -> OldFailures:
    """Tell apart what fails by chance, what always does, and what only does in the copy."""
    runner, failing = services.get(Checks), failing_tests(result)
    if not failing:
        if not (in_workspace and in_workspace.passed):
            return OldFailures(result, are_controlled=result.passed or in_workspace is not None)
        again = runner.run(check)
        return OldFailures(again, are_controlled=again.passed, fails_only_here=not again.passed)

    everywhere = controls.failing_in(in_workspace, failing) if in_workspace else set()
    suspects = controls.passing_in(in_workspace, failing) if in_workspace else []
    failed = [test for test in failing if test.outcome == "failed"]
    unloadable = [test for test in suspects if test.outcome == "unloadable"]
    results = rerun(check, [test for test in failed if test.id not in everywhere] + unloadable, runner)
    only_here = [test for test in suspects if test.id in results and results[test.id].failing]
    if passed_ids(results.values()):  # it may fail only beside the others, so the whole suite decides
        together = rerun(check, result.tests, runner)
        results = {id: together.get(id, test) for id, test in results.items()}

    flaky = passed_ids(results.values())
    twice = everywhere | {id for id, test in results.items() if test.failing}
    return OldFailures(
        result,
        are_controlled=all(test.id in everywhere or test.id in flaky for test in failing),
        fails_only_here=bool(only_here),
        only_here=only_here,
        flaky=flaky,
        confirmed=[test.id for test in failed if test.id in twice],
    )
