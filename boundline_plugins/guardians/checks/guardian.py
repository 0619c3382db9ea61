"""Judging a change: a step must break nothing, and the whole must pass."""

import re
from collections.abc import Iterable, Iterator, Sequence

from boundline_core.api import Change, Check, CheckResult, Checks, Evidence, Finding, Services, TestResult
from boundline_plugins._shared.runners.results import ids, within
from boundline_plugins._shared.wording import count, some
from boundline_plugins.guardians.checks import proof
from boundline_plugins.guardians.checks.baseline import baselines, inherited_debts
from boundline_plugins.guardians.checks.comparison import Comparison, failing_ids, for_each, run_steadily
from boundline_plugins.guardians.checks.expected_tests import not_run, thinned, unpaid, unpaid_from_earlier
from boundline_plugins.guardians.checks.failures import failed, failures, fault, flakiness, named
from boundline_plugins.guardians.checks.old_tests import (
    mended_by_documents,
    mended_earlier,
    objections,
    run_old_tests,
)
from boundline_plugins.guardians.checks.rebuild import rebuild
from boundline_plugins.guardians.checks.sides import Sides, divide
from boundline_plugins.guardians.checks.unverified import unverified


def judge(change: Change, services: Services) -> Iterator[Finding | Evidence]:
    checks, step, tolerant = services.get(Checks), change.step, services.settings.allow_old_failures
    known = baselines(change, services)

    def must_pass(check: Check) -> bool:
        return change.final or bool(step and step.check == check.command)

    def last(check: Check) -> CheckResult:
        return checks.recorded(check, change.accepted) or known[check].result

    def compare(check: Check) -> Comparison:
        if must_pass(check):
            old = failing_ids(known[check].result) if tolerant else set()
            return run_steadily(check, known[check], services, lambda test: test.id not in old)
        kept = set(ids(last(check), "passed"))
        return run_steadily(check, known[check], services, lambda test: test.id in kept)

    compared = for_each(services.settings.checks, services, compare)
    results = [each.now for each in compared]
    sides = divide(change.files, _all_results(compared), services)

    findings: list[Finding] = []
    for each in compared:
        if flaw := fault(each.before, each.now):
            findings.append(flaw)
        elif must_pass(each.check):
            findings += [*failures(each, tolerant=tolerant), *flakiness(each), *unpaid(each, sides)]
            findings += unpaid_from_earlier(inherited_debts(each.check, services), each.before, compared)
        else:
            findings += _regressions(last(each.check), each.now, change, sides)

    if step and step.check and all(step.check != each.check.command for each in compared):
        own = checks.run(Check(command=step.check))
        results.append(own)
        if not own.passed:
            findings += list(named([test for test in own.tests if test.failing], own)) or [failed(own)]
        elif own.report and not own.tests:
            findings.append(
                Finding(message=f"`{own.command}` ran no test.", fix="Write the one that it names.")
            )
    findings += _unmet(step.tests if step else (), results)

    void = any(result.changed for result in results)  # the gate will judge the files as the checks left them
    if change.final and not void and not any(finding.severity == "blocker" for finding in findings):
        yield from _integrity(change, compared, sides, services)
    yield from findings


def _integrity(
    change: Change, compared: Sequence[Comparison], sides: Sides, services: Services
) -> Iterator[Finding | Evidence]:
    """The checks pass. Would they have, unweakened, and do they show anything?"""
    gaps = unverified(change, compared, services)
    shown = [] if gaps else proof.newly_shown(compared, sides, services)
    mended = []
    for each, old in zip(compared, run_old_tests(compared, sides, services), strict=True):
        yield from objections(each, old, sides)
        if change.files and (tests := list(proof.mended(each, old))):
            yield from mended_by_documents(each.check, tests, sides, services)
            mended.append((each, tests))
    earlier = divide(services.unaccepted(), _all_results(compared), services)
    yield from mended_earlier(compared, earlier, sides, services)
    if mended and not gaps:
        shown += proof.fail_without_the_change(change, mended, services)
        yield from proof.mended_otherwise(mended, set(shown))
    if mended or (sides.old_tests and sides.old_source) or sides.old_documents or earlier.old_tests:
        rebuild(change, mended, services)
    yield from thinned(compared, sides)
    yield from gaps or [proof.evidence(compared, list(dict.fromkeys(shown)))]


def _all_results(compared: Sequence[Comparison]) -> list[CheckResult]:
    return [result for each in compared for result in (each.before, each.now)]


def _regressions(last: CheckResult, now: CheckResult, change: Change, sides: Sides) -> Iterator[Finding]:
    """Tests written ahead of their source may fail, and may even keep their own file from loading."""
    tests = set(sides.old_tests)
    passed = {test.id: test for test in last.tests if test.outcome == "passed"}
    unloadable = [test for test in now.tests if test.outcome == "unloadable" and test.path not in tests]
    broken = [test for test in now.tests if test.outcome == "failed" and test.id in passed]
    broken += [file for file in unloadable if any(within(test, file.id) for test in passed.values())]
    yield from named(broken, now)
    if gone := [test.id for test in not_run(passed.values(), now.tests, last)]:
        yield Finding(
            severity="warning" if tests else "blocker",
            message=f"{count(len(gone), 'test')} went missing or got skipped in this step: {some(gone)}.",
            fix="Bring them back.",
        )
    only_tests = tests.issuperset(change.recent)
    if last.passed and not now.passed and not any(test.failing for test in now.tests) and not only_tests:
        yield failed(now)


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
