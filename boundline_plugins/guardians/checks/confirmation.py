"""Running a check once more in the user's folder, where its results in the checkout lack a control."""

from collections.abc import Iterator

import attrs

from boundline_core.api import Change, Checks, Finding, Services
from boundline_plugins.guardians.checks.baseline import recorded_baseline
from boundline_plugins.guardians.checks.blindness import has_seen_copy
from boundline_plugins.guardians.checks.comparison import Baseline, Comparison, failing_ids
from boundline_plugins.guardians.checks.failures import failures, fault
from boundline_plugins.guardians.checks.runs import run_with_retries


def confirm(change: Change, services: Services) -> Iterator[Finding]:
    """Yield what fails in the user's folder, which has just been given the change."""
    due = list(_due(change, services)) if change.files else []
    if not due:
        return
    findings: list[Finding] = []
    with services.effects.in_workspace():
        for each in due:
            findings += _differences(each, services)
    for finding in findings:
        message = f"In your own folder, though not in the checkout: {finding.message}"
        yield attrs.evolve(finding, message=message)


def _due(change: Change, services: Services) -> Iterator[Comparison]:
    """Yield the checks that need it. The journal alone says which, so no crash or merge loses one."""
    for check in services.settings.checks:
        baseline = recorded_baseline(check, change, services)
        now = services.get(Checks).recorded(check, change.tree)
        if baseline and now:
            compared = Comparison(check, baseline, now, ())
            if not (baseline.is_controlled and has_seen_copy(compared, services)):
                yield compared


def _differences(in_checkout: Comparison, services: Services) -> list[Finding]:
    """Run the check here. Only what the verdict tolerated may fail."""
    expected, tolerated = in_checkout.now, failing_ids(in_checkout.now)
    here = run_with_retries(
        in_checkout.check, Baseline(expected), services.get(Checks), lambda test: test.id not in tolerated
    )
    problem = fault(expected, here.now)
    return [problem] if problem else list(failures(here, tolerant=not expected.passed))
