"""Judging a change: a step must break nothing, and the whole must pass."""

import time
from collections.abc import Iterator, Sequence

from boundline_core.api import (
    Change,
    Check,
    CheckResult,
    Checks,
    CommandFinished,
    EffectError,
    Evidence,
    Finding,
    Services,
)
from boundline_plugins._shared.runners.results import ids
from boundline_plugins.guardians.checks import blindness, controls, memory, packages, steps
from boundline_plugins.guardians.checks.baseline import baselines, inherited_tests, take_anew
from boundline_plugins.guardians.checks.comparison import Comparison, all_results, failing_ids, failing_tests
from boundline_plugins.guardians.checks.doubts import is_in_doubt
from boundline_plugins.guardians.checks.expected_tests import (
    missing_since_earlier_session,
    missing_tests,
)
from boundline_plugins.guardians.checks.failures import failures, fault, flakiness
from boundline_plugins.guardians.checks.integrity import integrity
from boundline_plugins.guardians.checks.no_copy import cause_of_no_copy, nothing_tried
from boundline_plugins.guardians.checks.questions import Question, as_findings, is_blocker
from boundline_plugins.guardians.checks.retries import still_failing
from boundline_plugins.guardians.checks.runs import for_each, in_session, run_with_retries
from boundline_plugins.guardians.checks.selection import called_for
from boundline_plugins.guardians.checks.sides import divide


def applies(change: Change, services: Services) -> bool:
    return bool(services.settings.checks or (change.step and change.step.check))


def judge(change: Change, services: Services) -> list[Finding | Evidence]:
    return as_findings(_judge(change, services))


def _judge(change: Change, services: Services) -> Iterator[Finding | Evidence | Question]:
    runner, step, tolerant = services.get(Checks), change.step, services.settings.allow_old_failures
    checks = called_for(change, services)
    known, began = baselines(checks, change, services), len(services.events_after(0))

    def must_pass(check: Check) -> bool:
        return change.final or bool(step and step.check == check.line)

    for check in filter(must_pass, checks):
        if settled := still_failing(check, known[check], services):
            yield from settled
            return

    def last_accepted(check: Check) -> CheckResult:
        return runner.recorded(check, change.accepted) or known[check].result

    def compare(check: Check) -> Comparison:
        if must_pass(check):
            tolerated = failing_ids(known[check].result) if tolerant else set()
            return run_with_retries(check, known[check], runner, lambda test: test.id not in tolerated)
        passing = set(ids(last_accepted(check), "passed"))
        return run_with_retries(check, known[check], runner, lambda test: test.id in passing)

    started = time.time()
    compared = for_each(checks, services, compare)
    results = [each.now for each in compared]
    sides = divide(change.files, all_results(compared), services)
    if doubted := [each.check for each in compared if is_in_doubt(each, change, sides, services)]:
        known |= take_anew(doubted, change, services)
        compared = [each._replace(baseline=known[each.check]) for each in compared]
        sides = divide(change.files, all_results(compared), services)

    findings: list[Finding | Question] = []
    for each in compared:
        if problem := fault(each.before, each.now):
            findings.append(problem)
        elif must_pass(each.check):
            doubt = _doubt_about_old_failures(each, change, services) if tolerant else None
            findings += (failed := list(failures(each, tolerant=tolerant and not doubt)))
            if any(map(is_blocker, failed)):
                findings += blindness.unexplained_failure(each, change, services)
            inherited = inherited_tests(each.check, services)
            missing_earlier = missing_since_earlier_session(inherited, each.before, compared, services)
            missing = () if each.baseline.problem else missing_tests(each, sides)
            findings += filter(None, [doubt, flakiness(each), *missing, missing_earlier])
        else:
            findings += steps.regressions(last_accepted(each.check), each.now, change.recent, sides)

    if step and step.check and all(step.check != each.check.line for each in compared):
        results.append(runner.run(Check(command=step.check)))
        findings += steps.own_check_failures(results[-1])
    if step:
        findings += steps.unmet_targets(step.tests, results)

    has_passed = change.final and not any(map(is_blocker, findings))
    if has_passed and not _is_void(change, results, began, services):
        if not packages.differ_from_the_users(change, services):
            memory.remember({each.check: each.now for each in compared if not each.flaky}, started, services)
        yield from integrity(change, compared, sides, services)
    yield from findings


def _doubt_about_old_failures(compared: Comparison, change: Change, services: Services) -> Finding | None:
    """Return why the baseline's failures cannot be tolerated, if they were only ever seen in a copy."""
    baseline, now = compared.baseline, compared.now
    if now.passed or baseline.is_controlled:
        return None
    if baseline.problem:
        return nothing_tried(baseline.problem)
    failed = failing_ids(baseline.result)
    tests = [test for test in now.tests if test.id in failed]
    if any(test.id not in failed for test in failing_tests(now)):  # it is rejected anyway
        return None
    if doubt := packages.old_ones_missing(change, services, "no old failure is tolerated"):
        return doubt
    if services.in_copy and in_session(services):  # landing has its own control, and so has a branch
        return None
    try:
        is_alike = controls.behaves_alike(compared, tests, services)
        if is_alike and not (change.files and blindness.blind_checks([compared], change, services)):
            return None
    except EffectError as error:
        return nothing_tried(cause_of_no_copy(error))
    return controls.not_credited(compared, "no old failure is tolerated")


def _is_void(change: Change, results: Sequence[CheckResult], began: int, services: Services) -> bool:
    """Return whether files changed while the checks ran. The gate then judges them as they are now."""
    if any(result.changed for result in results):
        return True
    # Of commands that overlap, only the last to end learns what changed, and that may be a linter.
    with services.effects.trial({}, ""):  # which waits for the other guardians
        ended = CommandFinished.among(services.events_after(began))
    trees = [event.tree for event in ended if event.tree and not event.in_trial]
    return bool(trees) and trees[-1] != change.tree
