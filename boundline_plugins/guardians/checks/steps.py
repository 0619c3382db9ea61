"""What one step of a plan is held to: it breaks nothing, and passes the tests that it names."""

import re
from collections.abc import Iterable, Iterator, Sequence

from boundline_core.api import CheckResult, Finding, TestResult
from boundline_plugins._shared.runners.results import within
from boundline_plugins._shared.text.wording import count, some
from boundline_plugins.guardians.checks.comparison import failing_tests
from boundline_plugins.guardians.checks.expected_tests import is_one_case, not_run
from boundline_plugins.guardians.checks.failures import failed_command, failed_tests
from boundline_plugins.guardians.checks.sides import Sides


def regressions(
    last: CheckResult, now: CheckResult, edited: Iterable[str], sides: Sides
) -> Iterator[Finding]:
    """Yield what the step broke, which `edited` these paths since the `last` result.

    Tests written ahead of their source may fail, and may even keep their own file from loading.
    """
    test_side = set(sides.old_tests)
    passed = {test.id: test for test in last.tests if test.outcome == "passed"}
    broken = [test for test in now.tests if test.outcome == "failed" and test.id in passed]
    for file in now.tests:
        no_longer_loads = file.outcome == "unloadable" and file.path not in test_side
        if no_longer_loads and any(within(test, file.id) for test in passed.values()):
            broken.append(file)
    yield from failed_tests(broken, now)

    if missing := not_run(passed.values(), now.tests, last):
        gone = [test.id for test in missing]
        is_asked_later = test_side or all(is_one_case(test, sides) for test in missing)
        yield Finding(
            severity="warning" if is_asked_later else "blocker",
            rule="missing",
            message=f"{count(len(gone), 'test')} went missing or got skipped in this step: {some(gone)}.",
            fix="Bring them back.",
        )
    if last.passed and not now.passed and not failing_tests(now) and not test_side.issuperset(edited):
        yield failed_command(now)


def own_check_failures(result: CheckResult) -> list[Finding]:
    """Return what is wrong with the result of a check that only this step has."""
    if not result.passed:
        return list(failed_tests(failing_tests(result), result)) or [failed_command(result)]
    if result.report and not result.tests:
        return [
            Finding(
                rule="no-test", message=f"`{result.command}` ran no test.", fix="Write the one that it names."
            )
        ]
    return []


def unmet_targets(targets: Iterable[str], results: Sequence[CheckResult]) -> Iterator[Finding]:
    """Yield a finding for each test that the step must make pass, and has not."""
    tests = [test for result in results for test in result.tests]
    for target in targets:
        matching = [test for test in tests if _matches(test, target)]
        if not any(result.report for result in results):
            yield Finding(
                severity="warning",
                rule="not-looked-for",
                message=f"No check names its tests, so {target} was not looked for.",
            )
        elif failing := [test for test in matching if test.failing]:
            yield Finding(
                rule="step-target",
                message=f"This step must make {some([test.id for test in failing])} pass.",
                detail=failing[0].message,
            )
        elif not any(test.outcome == "passed" for test in matching):
            yield Finding(
                rule="step-target",
                message=f"This step must make {target} pass, but no such test ran.",
                fix="Write it.",
            )


def _matches(test: TestResult, target: str) -> bool:
    """Return whether a plan means this test. It may leave out the class, or use another runner's spelling."""
    wanted, parts = (re.split(r"::|\.py\b|[./[\]]", name) for name in (target, test.id))
    remaining = iter(parts)
    return within(test, target) or all(part in remaining for part in wanted if part)
