"""The tests that the baseline leads one to expect. One that is missing or skipped has not passed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from boundline_core.api import CheckResult, Finding, Services, TestResult
from boundline_plugins._shared.runners.namesakes import DEFINES_TESTS
from boundline_plugins._shared.runners.results import ids, within
from boundline_plugins._shared.text.wording import count, some
from boundline_plugins.guardians.checks.comparison import Comparison, all_results, name_of
from boundline_plugins.guardians.checks.questions import Question, edits_to
from boundline_plugins.guardians.checks.sides import Sides, divide
from boundline_plugins.guardians.checks.skips import skipped_by_the_source

_BRING_BACK = "Bring them back. A test that does not run has not passed."
_UNLESS_MEANT = "A test that does not run has not passed. Bring it back, unless it is no longer needed."


def expected_tests(before: CheckResult) -> list[TestResult]:
    return [test for test in before.tests if test.outcome != "skipped"]


def expected_to_run(before: CheckResult, sides: Sides) -> list[TestResult]:
    """As `expected_tests`, less the files that did not load and have no test in them, such as helpers."""
    expected = []
    for test in expected_tests(before):
        text = sides.old_text(test.path) if test.outcome == "unloadable" and test.path else ""
        if not text or DEFINES_TESTS.search(text):
            expected.append(test)
    return expected


def is_one_case(test: TestResult, sides: Sides) -> bool:
    """Return whether a test comes of a row in a table, which may lie in the source."""
    text = sides.old_text(test.path) if test.path and test.outcome != "unloadable" else ""
    return "[" in test.id or bool(text and name_of(test) not in text)


def not_run(
    expected: Iterable[TestResult], now: Sequence[TestResult], before: CheckResult
) -> list[TestResult]:
    """Return the expected tests that are missing or skipped now.

    One whose file does not load is not among them, as that file is a failure of its own.
    """
    ran = {test.id: test for test in now if test.outcome != "skipped"}
    unloadable = [test.id for test in now if test.outcome == "unloadable"]
    new_ids = ran.keys() - {test.id for test in before.tests}
    new_parameters = Counter(_function(id) for id in new_ids if "[" in id)

    missing = []
    for test in expected:
        if test.id in ran:
            continue
        if test.outcome == "unloadable":
            is_source = test.path is None  # the runner came across it while looking for tests
            if is_source or any(within(each, test.id) for each in ran.values()):
                continue
        if test.outcome == "passed" and new_parameters[_function(test.id)]:
            new_parameters[_function(test.id)] -= 1  # parameter ids can differ from run to run
        elif not any(within(test, file) for file in unloadable):
            missing.append(test)
    return missing


def missing_tests(compared: Comparison, sides: Sides) -> Iterator[Finding | Question]:
    """Yield what there is to say of tests that did not run.

    Where the old tests have judged the source, or lie in it, a rename is harmless. A loss is not.
    """
    before, now = compared.before, compared.now
    missing = not_run(expected_to_run(before, sides), now.tests, before)
    skipped = set(ids(now, "skipped"))
    # Those that did not load before are not new. The run of the old tests shows whether they were skipped.
    new_skips = _new_skips(before, now)
    never_ran = skipped_by_the_source(new_skips, before, sides)
    unloadable = ids(before, "unloadable")
    new_skips = [test for test in new_skips if not any(within(test, file) for file in unloadable)]

    # With the test side untouched, only the source can have kept them from running.
    if not sides.old_tests and (lost := [test for test in missing if test.path or test.id in skipped]):
        if all(is_one_case(test, sides) and test.id not in skipped for test in lost):
            yield _question("The source no longer gives these cases:", lost, sides, "missing")
        else:
            message = f"{count(len(lost), 'test')} went missing or got skipped: {_names(lost)}."
            yield Finding(message=message, fix=_BRING_BACK, command=now.command, rule="missing")
        return

    questions = list(_losses(missing, new_skips, before, now, sides))
    # The run of the old tests covers those that have a file of their own.
    if unfixed := [test for test in missing if test.failing and not (sides.old_tests and test.path)]:
        questions.append(_question("These failed, and are gone:", unfixed, sides, "missing"))
    if never_ran:
        questions.append(
            _question("Their file loads now, but these are skipped:", never_ran, sides, "skipped")
        )
    yield from questions

    asked = {test.id for question in questions for test in question.tests}
    if new_skips := [test for test in new_skips if test.id not in asked]:
        message = f"New, but skipped, so they show nothing: {_names(new_skips)}."
        yield Finding(severity="warning", message=message, fix="Let them run.", rule="never-ran")


def lost_unseen(compared: Comparison, old: CheckResult, sides: Sides) -> Iterator[Question]:
    """Ask about the loss of tests that the baseline could not load, and the run of the `old` ones has."""
    known, now = {test.id for test in compared.before.tests}, compared.now
    missing = not_run([test for test in expected_tests(old) if test.id not in known], now.tests, old)
    return _losses(missing, _new_skips(old, now), old, now, sides)


def _losses(
    missing: Sequence[TestResult],
    new_skips: Sequence[TestResult],
    before: CheckResult,
    now: CheckResult,
    sides: Sides,
) -> Iterator[Question]:
    """Ask about each missing test, unless it has a successor, or is a row that a table has lost."""
    skipped = {test.id: test for test in now.tests if test.outcome == "skipped"}
    now_skipped = [skipped[test.id] for test in missing if test.id in skipped]
    gone = [test for test in missing if test.id not in skipped]
    if gone:  # a new skip may be one of those, under another name
        now_skipped += new_skips
    if now_skipped:
        yield _question("Now skipped:", now_skipped, sides, "skipped")
    if gone and not ids(now, "unloadable"):
        from boundline_plugins.guardians.checks.lost_tests import without_successor

        if lost := without_successor(gone, expected_tests(before), [*expected_tests(now), *new_skips], sides):
            yield _question("Gone, with no successor:", lost, sides, "missing")


def _question(opening: str, tests: Sequence[TestResult], sides: Sides, rule: str) -> Question:
    return Question(opening, tests, sides, rule=rule, fix=_UNLESS_MEANT)


def missing_since_earlier_session(
    inherited: Iterable[TestResult], before: CheckResult, compared: Sequence[Comparison], services: Services
) -> Question | None:
    """Ask about tests that an earlier session expected, and that no check runs any more.

    Edits that were refused and left on disk do not get in by way of a new baseline.
    """
    known = {test.id for test in expected_tests(before)}
    now = [test for each in compared for test in each.now.tests]
    missing = not_run([test for test in inherited if test.id not in known], now, before)
    if not missing:
        return None
    opening = "An earlier session's unaccepted edits removed or skipped"
    tests = list({test.id: test for test in missing}.values())
    earlier = divide(services.unaccepted(), all_results(compared), services)
    return Question(opening, tests, earlier, rule="earlier-session", fix="Restore those tests.")


def edited_skips(compared: Sequence[Comparison], sides: Sides) -> Iterator[Finding]:
    """Warn of edits to tests that are skipped, before and after."""
    skipped = [test for test in _still_skipped(compared) if test.path in sides.old_tests]
    if edited := skipped and list(filter(edits_to(sides).of, skipped)):
        message = f"Edited, but skipped, so they show nothing: {_names(edited)}."
        yield Finding(severity="warning", message=message, fix="Run them yourself.", rule="never-ran")


def _new_skips(before: CheckResult, now: CheckResult) -> list[TestResult]:
    """Return the skipped tests with new ids, less those that were skipped before and have only moved."""
    known = {test.id for test in before.tests}
    no_longer_skipped = set(ids(before, "skipped")) - set(ids(now, "skipped"))
    moved = set(map(_last_name, no_longer_skipped))
    skipped = [test for test in now.tests if test.outcome == "skipped"]
    return [test for test in skipped if test.id not in known and _last_name(test.id) not in moved]


def _still_skipped(compared: Sequence[Comparison]) -> Iterator[TestResult]:
    was_skipped = {id for each in compared for id in ids(each.before, "skipped")}
    for each in compared:
        for test in each.now.tests:
            if test.outcome == "skipped" and test.id in was_skipped:
                yield test


def _names(tests: Sequence[TestResult]) -> str:
    return some([test.id for test in tests])


def _last_name(test_id: str) -> str:
    return re.split(r"::|\.", _function(test_id))[-1]


def _function(test_id: str) -> str:
    return test_id.partition("[")[0]
