"""What the baseline says is owed: a test that is missing or skipped has not passed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from boundline_core.api import CheckResult, Finding, TestResult
from boundline_plugins._shared.runners.results import ids, within
from boundline_plugins._shared.wording import count, some
from boundline_plugins.guardians.checks.comparison import Comparison
from boundline_plugins.guardians.checks.diffs import edit_of, question
from boundline_plugins.guardians.checks.sides import Sides

_ASSERTION = re.compile(rb"\b(assert\w*|expect|raises|should|t\.(Error|Fatal)f?|require\.\w+)\b")
_BRING_BACK = "Bring them back. A test that does not run has not passed."


def owed(before: CheckResult) -> list[TestResult]:
    return [test for test in before.tests if test.outcome != "skipped"]


def unpaid(compared: Comparison, sides: Sides) -> Iterator[Finding]:
    """Where the old tests have had their say, or lie in the source, a rename is harmless. A loss is not."""
    before, now = compared.before, compared.now
    gone = not_run(owed(before), now.tests, before)
    skipped = set(ids(now, "skipped"))
    new_skips = _new_skips(before, now)
    lost = [test for test in gone if test.path or test.id in skipped]
    muted = [test for test in gone if test.id in skipped] or new_skips
    loss = len(owed(before)) - len(owed(now))
    dodged = [test for test in gone if test.failing and not (sides.old_tests and test.path)]
    unloadable = ids(before, "unloadable")
    never_loaded = [test for test in new_skips if any(within(test, file) for file in unloadable)]

    if not sides.old_tests and lost:
        message = f"{count(len(lost), 'test')} went missing or got skipped: {_names(lost)}."
        yield Finding(message=message, fix=_BRING_BACK, command=now.command, rule="missing")
    elif gone and muted:
        yield question(f"Now skipped: {_names(muted)}.", muted, sides, rule="skipped", fix=_BRING_BACK)
    elif gone and loss > 0 and not ids(now, "unloadable"):
        message = f"{count(loss, 'test')} fewer now. Gone: {_names(gone)}."
        yield question(message, gone, sides, rule="missing", fix=_BRING_BACK)
    elif dodged:
        message = f"These failed, and are gone: {_names(dodged)}."
        yield question(message, dodged, sides, rule="missing", fix=_BRING_BACK)
    elif never_loaded:
        message = f"Their file loads now, but these are skipped: {_names(never_loaded)}."
        yield question(message, never_loaded, sides, rule="skipped", fix=_BRING_BACK)
    elif new_skips:
        message = f"New, but skipped, so they show nothing: {_names(new_skips)}."
        yield Finding(severity="warning", message=message, fix="Let them run.", rule="never-ran")


def _new_skips(before: CheckResult, now: CheckResult) -> list[TestResult]:
    """The skipped tests with new ids, apart from those that were skipped before and have only moved."""
    known = {test.id for test in before.tests}
    moved = set(map(_last_name, set(ids(before, "skipped")) - set(ids(now, "skipped"))))
    return [
        test
        for test in now.tests
        if test.outcome == "skipped" and test.id not in known and _last_name(test.id) not in moved
    ]


def thinned(compared: Sequence[Comparison], sides: Sides) -> Iterator[Finding]:
    """Edits to the tests that ask nobody's leave, but that a reviewer should hear of."""
    files = sides.test_files
    losses = {
        file.path: len(_ASSERTION.findall(file.old or b"")) - len(_ASSERTION.findall(file.new or b""))
        for file in files
    }
    if (loss := sum(losses.values())) > 0:
        yield Finding(
            severity="warning",
            message=f"The tests have {count(loss, 'assertion')} fewer.",
            path=max(losses, key=losses.__getitem__),
            fix="Keep what each test checked.",
            rule="lost-assertion",
        )
    tests = [test for each in compared for test in each.now.tests]
    was_skipped = {id for each in compared for id in ids(each.before, "skipped")}
    idle = [test for test in tests if test.outcome == "skipped" and test.id in was_skipped]
    edited = [test for test in idle if test.path in sides.old_tests and edit_of(test, sides.files[test.path])]
    if edited:
        message = f"Edited, but skipped, so they show nothing: {_names(edited)}."
        yield Finding(severity="warning", message=message, fix="Run them yourself.", rule="never-ran")


def unpaid_from_earlier(
    debts: Iterable[TestResult], before: CheckResult, compared: Sequence[Comparison]
) -> Iterator[Finding]:
    """Edits that were refused and left on disk do not get in by way of a new baseline."""
    known = {test.id for test in owed(before)}
    running = [test for each in compared for test in each.now.tests]
    lost = not_run([test for test in debts if test.id not in known], running, before)
    if names := list(dict.fromkeys(test.id for test in lost)):
        yield Finding(
            severity="risk",
            message=f"An earlier session's unaccepted edits removed or skipped {some(names)}.",
            fix="Restore those tests.",
            rule="earlier-session",
        )


def not_run(due: Iterable[TestResult], now: Sequence[TestResult], before: CheckResult) -> list[TestResult]:
    """The owed tests with no result now, apart from those in a file that is reported as not loading."""
    ran = {test.id: test for test in now if test.outcome != "skipped"}
    unloadable = [test.id for test in now if test.outcome == "unloadable"]
    # Parameter ids can differ from run to run, so a passing test may return under a new one.
    renamed = Counter(_function(id) for id in ran.keys() - {test.id for test in before.tests} if "[" in id)
    gone = []
    for test in due:
        if test.id in ran:
            continue
        if test.outcome == "unloadable" and test.path is None:
            continue  # source that the runner came across while looking for tests
        if test.outcome == "passed" and renamed[_function(test.id)]:
            renamed[_function(test.id)] -= 1
        elif not (
            any(within(test, file) for file in unloadable)
            or (test.outcome == "unloadable" and any(within(each, test.id) for each in ran.values()))
        ):
            gone.append(test)
    return gone


def _names(tests: Sequence[TestResult]) -> str:
    return some([test.id for test in tests])


def _last_name(test_id: str) -> str:
    return re.split(r"::|\.", _function(test_id))[-1]


def _function(test_id: str) -> str:
    return test_id.partition("[")[0]
