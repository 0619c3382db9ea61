"""What the `checks` guardian has seen of the same tests, so that one cause gives one finding."""

import re

from boundline_core.api import Change, Checks, Services, TestResult
from boundline_plugins._shared.sessions.check_events import BaselineRecorded
from boundline_plugins.guardians.skips.outline import Mark


class Reported:
    """The results of the checks on the changed tree. There are none if those did not judge it."""

    def __init__(self, change: Change, services: Services) -> None:
        settings = services.settings
        self._runs: list[tuple[TestResult, ...]] = []
        self._expected: dict[str, str | None] = {}  # the path of each test, by its id
        if not settings.checks or "checks" in settings.advisory or not change.final:
            return
        for baseline in services.events_of(BaselineRecorded):
            if baseline.base == change.base:
                self._expected |= {test.id: test.path for test in baseline.expected_tests}
        for check in settings.checks if self._expected else ():
            if result := services.get(Checks).recorded(check, change.tree):
                self._runs.append(result.tests)

    def knows(self, path: str, mark: Mark) -> bool:
        """Return whether a check names the marked test. It then ran, or a warning says that it did not."""
        return any(_is_marked(test, path, mark) for tests in self._runs for test in tests)

    def asks_about(self, path: str, mark: Mark) -> bool:
        """Return whether a check has lost a test to this mark, which is a question already."""
        for tests in self._runs:
            lost = self._lost(tests)
            if any(_is_marked(test, path, mark) for test in lost):
                return True
            if mark.kind == "focus" and lost and any(test.path == path for test in tests):
                return True
        return False

    def takes_for_renamed(self, path: str, mark: Mark) -> bool:
        """Return whether a check asks about a new, skipped test, as its file has lost one."""
        tests = [test for run in self._runs for test in run]
        if any(test.outcome == "unloadable" for test in tests):
            return False
        gone = self._expected.keys() - {test.id for test in tests}
        shrunk = {self._expected[id] for id in gone if "[" not in id}
        skipped = [test for test in tests if test.outcome == "skipped" and test.path in shrunk]
        return any(_is_marked(test, path, mark) for test in skipped)

    def _lost(self, tests: tuple[TestResult, ...]) -> list[TestResult]:
        """Return the expected tests that are skipped now, less those for which a new case may stand in."""
        grown = {
            test.id.partition("[")[0] for test in tests if test.id not in self._expected and "[" in test.id
        }
        skipped = (test for test in tests if test.outcome == "skipped" and test.id in self._expected)
        return [test for test in skipped if test.id.partition("[")[0] not in grown]


def _is_marked(test: TestResult, path: str, mark: Mark) -> bool:
    if test.path not in (path, None):
        return False
    if not mark.name:
        return test.path == path
    words = re.findall(r"[^\W_]+", re.split(r"%|\$", mark.name)[0])  # what follows these is filled in
    return bool(re.search(r"(?<![^\W_])" + r"[\W_]+".join(words) + r"(?![^\W_])", test.id))
