"""What passing checks show: a named test that fails without the change, or less."""

from collections.abc import Collection, Iterator, Sequence

from boundline_core.api import Change, CheckResult, Checks, Evidence, Finding, Services, TestResult
from boundline_plugins._shared.runners.results import ids, within
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.checks.comparison import Comparison
from boundline_plugins.guardians.checks.runs import rerun_failures

_A_TEST = "Add one that shows the goal is met."


def evidence(
    compared: Sequence[Comparison],
    proving: Sequence[str],
    unable: Sequence[str] = (),
    *,
    wants_test: bool = False,
) -> Evidence:
    """Return the proof. It says what is missing only if it `wants_test`, as a change to code does."""
    passing = (
        "every check passes" if all(each.now.passed for each in compared) else "only old failures remain"
    )
    if proving:
        verbs = (
            "fails without the change and passes" if len(proving) == 1 else "fail without the change and pass"
        )
        summary = f"{passing}, and {some(proving, 1)} {verbs} with it"
        return Evidence(proof="proven", summary=summary, tests=tuple(proving))
    if unable:
        summary = (
            f"{passing}, but {some(unable, 1)} cannot run on the old source, so no failure there is shown"
        )
        return Evidence(proof="checked", summary=summary)
    if any(each.now.report for each in compared):
        summary = f"{passing}, but no test fails without the change"
        return Evidence(proof="checked", summary=summary, missing=_A_TEST if wants_test else "")
    return Evidence(proof="checked", summary=f"{passing}, but by exit status alone, which names no test")


def fixed_tests(compared: Comparison, old_tests: CheckResult) -> list[TestResult]:
    """Return the tests that failed twice at the baseline, or did not load, and now pass, edited or not."""
    files = ids(compared.before, "unloadable")
    passed_unedited = set(ids(old_tests, "passed")) - set(compared.flaky)
    fixed = []
    for test in compared.now.tests:
        failed = test.id in compared.baseline.confirmed or any(within(test, file) for file in files)
        if failed and test.outcome == "passed" and test.id in passed_unedited:
            fixed.append(test)
    return fixed


def fail_without_the_change(
    change: Change, candidates: Sequence[tuple[Comparison, list[TestResult]]], services: Services
) -> list[str]:
    """Run tests that failed at the baseline on the original files again, and return those that still fail.

    Since the baseline, ignored data may have changed or a service may have come up.
    """
    original = {file.path: file.old for file in change.files}
    failing = []
    with services.effects.trial(original, "Trying the fixed tests on the original files again."):
        for each, tests in candidates:
            results = rerun_failures(each.check, tests, each.now.tests, services.get(Checks))
            failing += [id for id, test in results.items() if test.failing and not test.flaky]
    return failing


def fixed_by_something_else(
    candidates: Sequence[tuple[Comparison, list[TestResult]]], proving: Collection[str]
) -> Iterator[Finding]:
    """Warn of the tests that failed at the baseline, and now pass with or without the change."""
    names = [test.id for _, tests in candidates for test in tests if test.id not in proving]
    if names:
        yield Finding(
            severity="warning",
            message=f"Failing at the baseline, but now passing without the change too: {some(names)}.",
            fix="Find what else has changed, such as an ignored file or a service.",
            rule="not-the-change",
        )
