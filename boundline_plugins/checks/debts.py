"""What the baseline says is owed: a test that is missing or skipped has not passed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from boundline_core.api import CheckResult, Finding, TestResult
from boundline_plugins._shared.results import ids, within
from boundline_plugins._shared.wording import count, some
from boundline_plugins.checks.proof import Comparison


def unpaid(before: CheckResult, now: CheckResult, *, tests_changed: bool) -> Iterator[Finding]:
    if gone := not_run([test for test in before.tests if test.outcome != "skipped"], now.tests, before):
        yield Finding(
            severity="risk" if tests_changed else "blocker",
            message=f"{count(len(gone), 'test')} went missing or got skipped: {some(gone)}.",
            fix="Bring them back. A test that does not run has not passed.",
        )
    files = ids(before, "unloadable")
    skipped = [test for test in now.tests if test.outcome == "skipped"]
    if names := [test.id for test in skipped if any(within(test, file) for file in files)]:
        yield Finding(severity="risk", message=f"Their file loads now, but these are skipped: {some(names)}.")


def unpaid_from_earlier(
    debts: Sequence[tuple[TestResult, bool]], before: CheckResult, compared: Sequence[Comparison]
) -> Iterator[Finding]:
    """Edits that were refused and left on disk do not get in by way of a new baseline."""
    passed = set(ids(before, "passed"))
    known = {test.id for test in before.tests if test.outcome != "skipped"}
    running = [test for each in compared for test in each.now.tests]
    lost = not_run([test for test, _ in debts if test.id not in known], running, before)
    loosened = [test.id for test, edited in debts if edited and test.failing and test.id in passed]
    if names := list(dict.fromkeys(lost + loosened)):
        yield Finding(
            severity="risk",
            message=f"An earlier session's unaccepted edits removed or changed {some(names)}.",
            fix="Restore those tests.",
        )


def not_run(owed: Iterable[TestResult], now: Sequence[TestResult], before: CheckResult) -> list[str]:
    """The owed tests with no result now, apart from those in a file that is reported as not loading."""
    ran = {test.id: test for test in now if test.outcome != "skipped"}
    unloadable = [test.id for test in now if test.outcome == "unloadable"]
    # Parameter ids can differ from run to run, so a passing test may return under a new one.
    renamed = Counter(_function(id) for id in ran.keys() - {test.id for test in before.tests} if "[" in id)
    gone = []
    for test in (test for test in owed if test.id not in ran):
        if test.outcome == "unloadable" and test.path is None:
            continue  # source that the runner came across while looking for tests
        if test.outcome == "passed" and renamed[_function(test.id)]:
            renamed[_function(test.id)] -= 1
        elif not (
            any(within(test, file) for file in unloadable)
            or (test.outcome == "unloadable" and any(within(each, test.id) for each in ran.values()))
        ):
            gone.append(test.id)
    return gone


def _function(test_id: str) -> str:
    return test_id.partition("[")[0]
