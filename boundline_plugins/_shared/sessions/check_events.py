"""What the `checks` guardian records for other plugins to read."""

from typing import Literal

from boundline_core.api import PluginEvent, TestResult, stored_as

_Outcome = Literal["passed", "failed", "skipped", "unloadable"]


class BaselineRecorded(PluginEvent, source="guardians.checks", kind="baseline"):
    """A check has run on the original files. Its result is the latest whole `CheckRan` on that `tree`."""

    check: str  # as in `CheckRan`
    base: str  # the tree from which the change is measured
    tree: str  # that the check ran on
    #: The id, outcome and path of each of the `expected_tests`.
    expected: tuple[tuple[str, _Outcome, str | None], ...] = stored_as("owed")
    flaky: tuple[str, ...]  # the tests that failed, and passed when run again
    confirmed: tuple[str, ...]  # the tests that failed again
    test_files: tuple[str, ...] = ()  # those whose tests ran, and what the runner loaded to serve them
    in_copy: bool = False
    is_controlled: bool = True  # whatever fails in it is known to fail in the user's folder too
    is_remembered: bool = False  # it is a pass from an earlier command

    @property
    def expected_tests(self) -> list[TestResult]:
        """The tests that must still run after the change."""
        return [TestResult(id=id, outcome=outcome, path=path) for id, outcome, path in self.expected]
