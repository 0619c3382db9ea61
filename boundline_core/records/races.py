"""Several workers at one task, and how they compare."""

from collections.abc import Mapping
from typing import Literal

import attrs

from boundline_core.records.findings import Finding
from boundline_core.records.tasks import Task
from boundline_core.records.tree import Edit

#: How a try has ended. One that is `risky` needs approval, whatever its proof.
Rank = Literal["proven", "checked", "unverified", "risky", "rejected", "failed", "gave_up"]


@attrs.frozen(kw_only=True)
class Racer:
    """A worker with its task, whose `candidate` is its number."""

    worker: str
    task: Task
    edits: Mapping[str, Edit] = attrs.Factory(dict)  # its own from the attempt before, to go on from

    @property
    def name(self) -> str:
        """The worker, as short as it is in a line of progress."""
        return self.worker if len(self.worker) <= 24 else f"{self.worker[:8]}...{self.worker[-13:]}"


@attrs.frozen(kw_only=True)
class Effort:
    """What a try has used up."""

    tokens: int = 0
    cost: float | None = 0  # in dollars. None if a price is unknown
    seconds: float = 0


@attrs.frozen(kw_only=True)
class Standing:
    """One row of a race's comparison."""

    number: int
    worker: str
    rank: Rank
    cause: str  # why it was not accepted, if it was not
    tests_passed: int  # of the examiner's and of every racer's new ones
    tests: int
    findings: tuple[Finding, ...]
    lines: int  # that it changes
    effort: Effort
    edits: Mapping[str, Edit]
