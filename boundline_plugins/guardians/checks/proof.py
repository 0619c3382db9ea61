"""What passing checks show: a named test that fails without the change, or less."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from boundline_core.api import Change, Check, CheckResult, Checks, Evidence, Finding, Services, TestResult
from boundline_plugins._shared.runners.queries import pass_through_runners
from boundline_plugins._shared.runners.results import ids, within
from boundline_plugins._shared.wording import some
from boundline_plugins.guardians.checks.comparison import Comparison, passed_ids
from boundline_plugins.guardians.checks.runs import for_each, rerun, rerun_failures
from boundline_plugins.guardians.checks.sides import Sides


def evidence(compared: Sequence[Comparison], proving: Sequence[str]) -> Evidence:
    passing = (
        "every check passes" if all(each.now.passed for each in compared) else "only old failures remain"
    )
    if proving:
        verbs = (
            "fails without the change and passes" if len(proving) == 1 else "fail without the change and pass"
        )
        summary = f"{passing}, and {some(proving, 1)} {verbs} with it"
        return Evidence(proof="proven", summary=summary, tests=tuple(proving))
    if any(each.now.report for each in compared):
        return Evidence(proof="checked", summary=f"{passing}, but no test fails without the change")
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
    with services.effects.trial(original, "Trying the mended tests on the original files again."):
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


def new_tests_that_prove(compared: Sequence[Comparison], sides: Sides, services: Services) -> list[str]:
    """Return the new or edited tests that fail on the old source: twice, and not just for want of a name.

    The other tests of an edited file may be most of the suite, so they are tried only if no new one does.
    """
    new, edited = {}, {}
    for each in compared:
        new[each.check], edited[each.check] = _candidates(each, sides)
    return _proving(new, sides, services) or _proving(edited, sides, services)


def _proving(candidates: Mapping[Check, list[TestResult]], sides: Sides, services: Services) -> list[str]:
    pending = {check: tests for check, tests in candidates.items() if tests}
    if not (pending and sides.old_source):
        return []
    stubbed = {path: _stubbed(path, sides, services) for path in sides.old_source}
    failures = {check: Counter[str]() for check in pending}

    loaded = set[str]()  # in the latest trial

    def try_once(*, only_failed_once: bool = False) -> None:
        """Count the failures of one more run. A test that passes is out, whatever it did before."""

        def try_check(check: Check) -> None:
            tests = pending[check]
            wanted = [test for test in tests if failures[check][test.id] == 1 or not only_failed_once]
            results = rerun(check, wanted, services.get(Checks)).values()
            failures[check].update(test.id for test in results if test.conclusive)
            loaded.update(test.id for test in results if test.outcome != "unloadable")
            out = set(passed_ids(results))
            pending[check] = [test for test in tests if test.id not in out]

        for_each(list(pending), services, try_check)

    with services.effects.trial(sides.old_source, "Trying the new tests on the old source."):
        try_once()
        if stubbed == sides.old_source:
            try_once(only_failed_once=True)
    if stubbed != sides.old_source and any(pending.values()):
        loaded.clear()
        with services.effects.trial(stubbed, "Trying them again, with stand-ins for the new names."):
            try_once()
            if loaded:
                try_once(only_failed_once=True)
        if not loaded and any(failures.values()):  # the stand-ins do not compile, and these tests need none
            with services.effects.trial(sides.old_source, "Trying them on the old source again."):
                try_once(only_failed_once=True)
    proving = []
    for check, tests in pending.items():
        # One that needs the other tests fails without them on any source.
        failed_twice = [test for test in tests if failures[check][test.id] > 1]
        proving += passed_ids(rerun(check, failed_twice, services.get(Checks)).values())
    return proving


def _candidates(compared: Comparison, sides: Sides) -> tuple[list[TestResult], list[TestResult]]:
    """Return the new and the edited tests that pass. Another may only fail over a stand-in."""
    known, flaky = {test.id for test in compared.before.tests}, {*compared.flaky, *compared.baseline.flaky}
    only_added_to = compared.now.report.additions if compared.now.report else {}
    new, edited = [], []
    for test in compared.now.tests if sides.old_tests else ():
        if test.outcome != "passed" or test.id in flaky:
            continue
        if test.id not in known:
            new.append(test)
        elif test.path not in only_added_to and _is_edited(test, sides):
            edited.append(test)
    return new, edited


def _is_edited(test: TestResult, sides: Sides) -> bool:
    """Return whether a test's file has changed. CTest and Maven name no file, so the test's name must."""
    if test.path:
        return test.path in sides.old_tests
    names = re.split(r"::|\.", test.id)
    return any(PurePosixPath(path).stem in names for path in sides.old_tests)


def _stubbed(path: str, sides: Sides, services: Services) -> bytes | None:
    new = sides.files[path].new
    return pass_through_runners(
        services, sides.old_source[path], lambda runner, old: runner.stub(path, old, new)
    )
