"""Running a check once more in the user's folder, where its results in the checkout lack a control."""

import time
from collections.abc import Iterator

import attrs

from boundline_core.api import Change, Checks, Finding, Services
from boundline_plugins.guardians.checks import memory, packages
from boundline_plugins.guardians.checks.baseline import recorded_baseline
from boundline_plugins.guardians.checks.blindness import has_seen_copy
from boundline_plugins.guardians.checks.comparison import (
    Baseline,
    Comparison,
    all_results,
    failing_ids,
    failing_tests,
)
from boundline_plugins.guardians.checks.controls import endings
from boundline_plugins.guardians.checks.expected_tests import missing_tests
from boundline_plugins.guardians.checks.failures import failed_tests, failures, fault
from boundline_plugins.guardians.checks.questions import is_blocker
from boundline_plugins.guardians.checks.runs import run_with_retries
from boundline_plugins.guardians.checks.selection import called_for
from boundline_plugins.guardians.checks.sides import divide


def confirm(change: Change, services: Services) -> Iterator[Finding]:
    """Yield what fails in the user's folder, which has just been given the change."""
    due = list(_due(change, services)) if change.files else []
    if not due or packages.differ_from_the_users(change, services):
        return
    findings: list[Finding] = []
    with services.effects.in_workspace():
        for each in due:
            findings += _differences(each, change, services)
    for finding in findings:
        message = f"In your own folder, though not in the checkout: {finding.message}"
        yield attrs.evolve(finding, message=message)


def _due(change: Change, services: Services) -> Iterator[Comparison]:
    """Yield the checks that need it. The journal alone says which, so no crash or merge loses one."""
    for check in called_for(change, services):
        baseline = recorded_baseline(check, change, services)
        now = services.get(Checks).recorded(check, change.tree)
        if baseline and now:
            compared = Comparison(check, baseline, now, ())
            if not (baseline.is_controlled and has_seen_copy(compared, services)):
                yield compared


def _differences(in_checkout: Comparison, change: Change, services: Services) -> list[Finding]:
    """Run the check here, and return the blockers. Only what the verdict tolerated may fail."""
    expected, tolerated = in_checkout.now, failing_ids(in_checkout.now)
    here = run_with_retries(
        in_checkout.check, Baseline(expected), services.get(Checks), lambda test: test.id not in tolerated
    )
    if problem := fault(expected, here.now):
        return [problem]
    if not here.flaky:
        memory.remember({here.check: here.now}, time.time(), services)
    findings = list(failures(here, tolerant=not expected.passed))
    findings += filter(is_blocker, missing_tests(here, divide(change.files, all_results([here]), services)))
    if not in_checkout.baseline.is_controlled:  # what failed there for want of something may be broken now
        known = endings(expected.tests)
        old = [test for test in failing_tests(here.now) if test.id in tolerated]
        findings += failed_tests([test for test in old if not endings([test]) <= known], here.now)
    return [finding for finding in findings if finding.severity == "blocker"]
