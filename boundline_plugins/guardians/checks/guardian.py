"""Judging a change: a step must break nothing, and the whole must pass."""

from collections.abc import Iterator, Sequence

from boundline_core.api import (
    Change,
    Check,
    CheckResult,
    Checks,
    CommandFinished,
    Evidence,
    Finding,
    Services,
)
from boundline_plugins._shared.runners.results import ids
from boundline_plugins.guardians.checks import old_tests, proof, steps
from boundline_plugins.guardians.checks.baseline import baselines, in_session, inherited_tests
from boundline_plugins.guardians.checks.comparison import Comparison, failing_ids
from boundline_plugins.guardians.checks.expected_tests import (
    missing_since_earlier_session,
    missing_tests,
    weakened_tests,
)
from boundline_plugins.guardians.checks.failures import failures, fault, flakiness
from boundline_plugins.guardians.checks.runs import for_each, run_with_retries
from boundline_plugins.guardians.checks.sides import Sides, divide
from boundline_plugins.guardians.checks.unverified import unverified


def judge(change: Change, services: Services) -> Iterator[Finding | Evidence]:
    runner, step, tolerant = services.get(Checks), change.step, services.settings.allow_old_failures
    known, began = baselines(change, services), len(services.events_after(0))

    def must_pass(check: Check) -> bool:
        return change.final or bool(step and step.check == check.command)

    def last_accepted(check: Check) -> CheckResult:
        return runner.recorded(check, change.accepted) or known[check].result

    def compare(check: Check) -> Comparison:
        if must_pass(check):
            tolerated = failing_ids(known[check].result) if tolerant else set()
            return run_with_retries(check, known[check], runner, lambda test: test.id not in tolerated)
        passing = set(ids(last_accepted(check), "passed"))
        return run_with_retries(check, known[check], runner, lambda test: test.id in passing)

    compared = for_each(services.settings.checks, services, compare)
    results = [each.now for each in compared]
    sides = divide(change.files, _all_results(compared), services)

    findings: list[Finding] = []
    for each in compared:
        if problem := fault(each.before, each.now):
            findings.append(problem)
        elif must_pass(each.check):
            findings += failures(each, tolerant=tolerant)
            inherited = inherited_tests(each.check, services)
            missing_earlier = missing_since_earlier_session(inherited, each.before, compared)
            findings += filter(None, [flakiness(each), missing_tests(each, sides), missing_earlier])
        else:
            findings += steps.regressions(last_accepted(each.check), each.now, change.recent, sides)

    if step and step.check and all(step.check != each.check.command for each in compared):
        results.append(runner.run(Check(command=step.check)))
        findings += steps.own_check_failures(results[-1])
    if step:
        findings += steps.unmet_targets(step.tests, results)

    has_passed = change.final and not any(finding.severity == "blocker" for finding in findings)
    if has_passed and not _is_void(change, results, began, services):
        yield from _integrity(change, compared, sides, services)
    yield from findings


def _is_void(change: Change, results: Sequence[CheckResult], began: int, services: Services) -> bool:
    """Return whether files changed while the checks ran. The gate then judges them as they are now."""
    if any(result.changed for result in results):
        return True
    # Of commands that overlap, only the last to end learns what changed, and that may be a linter.
    with services.effects.trial({}, ""):  # which waits for the other guardians
        ended = CommandFinished.among(services.events_after(began))
    trees = [event.tree for event in ended if event.tree and not event.in_trial]
    return bool(trees) and trees[-1] != change.tree


def _integrity(
    change: Change, compared: Sequence[Comparison], sides: Sides, services: Services
) -> Iterator[Finding | Evidence]:
    """Find out whether checks that pass would have done so unweakened, and what they prove."""
    gaps = unverified(change.files, compared, services.root, in_session=in_session(services))
    proving = [] if gaps else proof.new_tests_that_prove(compared, sides, services)

    fixed = []
    for each, old in zip(compared, old_tests.run(compared, sides, services), strict=True):
        yield from old_tests.objections(each, old, sides)
        if change.files and (tests := proof.fixed_tests(each, old)):
            yield from old_tests.fixed_by_documents(each.check, tests, sides, services)
            fixed.append((each, tests))
    earlier = divide(services.unaccepted(), _all_results(compared), services)
    yield from old_tests.fixed_by_earlier_session(compared, earlier, sides, services)

    if fixed and not gaps:
        proving += proof.fail_without_the_change(change, fixed, services)
        yield from proof.fixed_by_something_else(fixed, set(proving))
    yield from weakened_tests(compared, sides)
    yield from gaps or [proof.evidence(compared, list(dict.fromkeys(proving)))]


def _all_results(compared: Sequence[Comparison]) -> list[CheckResult]:
    return [result for each in compared for result in (each.before, each.now)]
