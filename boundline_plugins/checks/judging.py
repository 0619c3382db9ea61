"""Judging a change: a step must break nothing, and the whole must pass."""

import re
from collections.abc import Iterable, Iterator, Sequence

from boundline_core.api import Change, Check, CheckResult, Checks, Evidence, Finding, Services, TestResult
from boundline_plugins._shared.results import counts, ids, within
from boundline_plugins._shared.wording import count, some, tail
from boundline_plugins.checks.baseline import baseline, inherited_debts
from boundline_plugins.checks.debts import not_run, unpaid, unpaid_from_earlier
from boundline_plugins.checks.proof import Comparison, prove, test_side

MOST_NAMED = 20


def judge(change: Change, services: Services) -> Iterator[Finding | Evidence]:
    checks, step = services.get(Checks), change.step
    compared = []
    for check in services.settings.checks:
        before = baseline(check, change, services)
        assert before, "the baseline is taken before any work"
        compared.append(Comparison(check, before, checks.run(check)))
    tests = test_side(change, compared, services)

    findings: list[Finding] = []
    for check, before, now in compared:
        if fault := _fault(before, now):
            findings.append(fault)
        elif change.final or (step and step.check == check.command):
            findings += _failures(before, now, tolerant=services.settings.allow_old_failures)
            findings += unpaid(before, now, tests_changed=bool(tests))
            findings += unpaid_from_earlier(list(inherited_debts(check, services)), before, compared)
        else:
            last = checks.recorded(check, change.accepted) or before
            findings += _regressions(last, now, tests, only_tests=tests.issuperset(change.recent))

    results = [each.now for each in compared]
    if step and step.check and all(step.check != each.check.command for each in compared):
        results.append(own := checks.run(Check(command=step.check)))
        if not own.passed:
            findings += list(_named([test for test in own.tests if test.failing], set())) or [_failed(own)]
    findings += _unmet(step.tests if step else (), results)

    yield from findings
    void = any(result.changed for result in results)  # the gate will judge the files as the checks left them
    if change.final and not void and not any(finding.severity == "blocker" for finding in findings):
        yield from prove(change, compared, tests, services)


def _fault(before: CheckResult, now: CheckResult) -> Finding | None:
    """A run that tells nothing is never a pass."""
    if now.exit_code is None or (now.report and now.report.fault):
        return _failed(now)
    if before.report and not now.report:
        return Finding(
            message=f"`{now.command}` no longer gives a test report.",
            fix="Mend whatever stops the test runner.",
            detail=tail(now.output),
        )
    return None


def _failures(before: CheckResult, now: CheckResult, *, tolerant: bool) -> Iterator[Finding]:
    old = set(ids(before, "failed", "unloadable"))
    failing = [test for test in now.tests if test.failing]
    tolerated = [test.id for test in failing if tolerant and test.id in old]
    yield from _named([test for test in failing if not (tolerant and test.id in old)], old)
    if tolerated:
        yield Finding(
            severity="warning", message=f"Tolerated, as failing before: {some(tolerated, len(tolerated))}."
        )
    if now.passed or len(failing) > len(tolerated) or (now.report and not now.tests):
        return
    # Only the exit status is left to object, and old failures explain it only if it is the old one.
    if not tolerant or now.exit_code != before.exit_code or (old and not failing):
        yield _failed(now)
    elif not failing:
        yield Finding(severity="warning", message=f"Tolerated, as failing before: `{now.command}`.")
    elif "&&" in now.command:
        yield Finding(
            severity="warning",
            message=f"Whatever follows the failing tests in `{now.command}` did not run.",
            fix="Make it a check of its own.",
        )


def _regressions(
    last: CheckResult, now: CheckResult, tests: set[str], *, only_tests: bool
) -> Iterator[Finding]:
    """Tests written ahead of their source may fail, and may even keep their own file from loading."""
    passed = {test.id: test for test in last.tests if test.outcome == "passed"}
    unloadable = [test for test in now.tests if test.outcome == "unloadable" and test.path not in tests]
    broken = [test for test in now.tests if test.outcome == "failed" and test.id in passed]
    broken += [file for file in unloadable if any(within(test, file.id) for test in passed.values())]
    yield from _named(broken, set())
    if gone := not_run(passed.values(), now.tests, last):
        yield Finding(
            severity="warning" if tests else "blocker",
            message=f"{count(len(gone), 'test')} went missing or got skipped in this step: {some(gone)}.",
            fix="Bring them back.",
        )
    if last.passed and not now.passed and not any(test.failing for test in now.tests) and not only_tests:
        yield _failed(now)


def _unmet(targets: Iterable[str], results: Sequence[CheckResult]) -> Iterator[Finding]:
    tests = [test for result in results for test in result.tests]
    for target in targets:
        matching = [test for test in tests if _answers_to(test, target)]
        if not any(result.report for result in results):
            yield Finding(
                severity="warning", message=f"No check names its tests, so {target} was not looked for."
            )
        elif failing := [test for test in matching if test.failing]:
            yield Finding(
                message=f"This step must make {some([test.id for test in failing])} pass.",
                detail=failing[0].message,
            )
        elif not any(test.outcome == "passed" for test in matching):
            yield Finding(
                message=f"This step must make {target} pass, but no such test ran.", fix="Write it."
            )


def _answers_to(test: TestResult, target: str) -> bool:
    """Plans name tests loosely: without the class, say, or in another runner's spelling."""
    wanted, parts = (re.split(r"::|\.py\b|[./[\]]", name) for name in (target, test.id))
    remaining = iter(parts)
    return within(test, target) or all(part in remaining for part in wanted if part)


def _named(failing: Sequence[TestResult], old: set[str]) -> Iterator[Finding]:
    for test in failing[:MOST_NAMED]:
        verb = "fails" if test.outcome == "failed" else "does not load"
        place = test.frames[-1] if test.frames else None
        yield Finding(
            message=f"{test.id} still {verb}." if test.id in old else f"{test.id} {verb}.",
            path=place.path if place else test.path,
            line=place.line if place else None,
            detail=test.message,
        )
    if len(failing) > MOST_NAMED:
        yield Finding(message=f"{len(failing) - MOST_NAMED:,} more tests fail.")


def _failed(result: CheckResult) -> Finding:
    return Finding(message=f"`{result.command}`: {counts(result)}.", detail=tail(result.output))
