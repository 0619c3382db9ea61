"""The event of the `Checks` service, which any plugin may read."""

from boundline_core.journal.events.base import PluginEvent
from boundline_core.records.results import CheckResult


class CheckRan(PluginEvent, source="services.checks", kind="result"):
    """A check has run. Its `result` can hold thousands of tests, so filter on the other fields first."""

    check: str  # a hash of what makes two checks the same one
    tree: str
    partial: bool  # only some of its tests ran
    result: CheckResult
    in_copy: bool = False  # it ran in a private checkout
    is_control: bool = False  # it repeats a run in the other place, and is not the tree's result
    is_remembered: bool = False  # it passed on the same tree in an earlier command, and has not run again

    @property
    def changed(self) -> tuple[str, ...]:
        """As `result.changed`, without parsing the tests."""
        return tuple(self.data["result"]["changed"])
