"""Which of the old tests the edits to the test side can have affected. The others need not run again."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from boundline_core.api import Services, TestResult
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins.guardians.checks.comparison import Comparison
from boundline_plugins.guardians.checks.expected_tests import expected_tests, not_run
from boundline_plugins.guardians.checks.sides import Sides


def affected_tests(
    compared: Comparison, sides: Sides, others: Sequence[Comparison], services: Services
) -> list[TestResult] | None:
    """Return the baseline's tests that may end otherwise with the old test side. None stands for all."""
    before, now = compared.before, compared.now
    if not (before.report and now.report) or any(test.outcome == "unloadable" for test in before.tests):
        return None
    rewritten = set(sides.old_tests) - _only_added_to(compared)
    edited = rewritten - _of_other_packages(compared, others)
    expected = expected_tests(before)
    if any(test.path not in edited for test in not_run(expected, now.tests, before)):
        return None
    if (edited and not _run_apart(edited, compared)) or _may_be_imported(rewritten, compared, services):
        return None
    return [test for test in expected if test.path in edited]


def _only_added_to(compared: Comparison) -> set[str]:
    """Return the files whose edits are new tests, which ran after all the old ones."""
    additions = compared.now.report.additions if compared.now.report else {}
    known = {test.id for test in compared.before.tests}
    return {path for path, added in additions.items() if known.isdisjoint(added)}


def _of_other_packages(compared: Comparison, others: Sequence[Comparison]) -> set[str]:
    """Return the test files that other checks run, outside this one's folder."""
    folder = compared.check.cwd
    theirs = set().union(*map(_test_files, others)) - _test_files(compared)
    return {path for path in theirs if folder and not path.startswith(f"{folder}/")}


def _run_apart(edited: Collection[str], compared: Comparison) -> bool:
    report = compared.now.report
    return bool(
        report and report.isolated and _test_files(compared).difference(report.support).issuperset(edited)
    )


def _may_be_imported(paths: Collection[str], compared: Comparison, services: Services) -> bool:
    """Return whether any other code in the check's folder names one of these files."""
    names, folder = [PurePosixPath(path).stem for path in paths], PurePosixPath(compared.check.cwd)
    for path in services.files() if names else ():
        if is_code(path) and path not in paths and PurePosixPath(path).is_relative_to(folder):
            text = Source.on_disk(services.root, path).text
            if any(name in text for name in names):
                return True
    return False


def _test_files(compared: Comparison) -> set[str]:
    return {test.path for test in compared.before.tests + compared.now.tests if test.path}
