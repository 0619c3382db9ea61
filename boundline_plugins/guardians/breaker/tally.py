"""The counts of one step's work, and when they mean that the worker is stuck."""

import attrs

from boundline_plugins.guardians.breaker.failures import Failures
from boundline_plugins.guardians.breaker.turns import Edits, Turns

IDLE = "The latest replies have brought nothing new."
_WENT_BACK = "The work has gone back to a patch that has failed already."


@attrs.define
class Tally:
    """Progress is fewer failures, new information or new content."""

    turns: Turns = attrs.Factory(Turns)
    edits: Edits = attrs.Factory(Edits)
    failures: Failures = attrs.Factory(Failures)
    warned: set[str] = attrs.Factory(set)

    def stuck(self, repeats: int, failures: int) -> str | None:
        """Return why the worker is stuck, if it is.

        A failure gets one chance less when the replies around it only go over old ground.
        """
        is_circling = self.turns.familiar > repeats
        if recurrence := self._recurrence(failures - 1 if is_circling else failures):
            return recurrence
        if is_circling and self.edits.went_back:
            return _WENT_BACK
        return IDLE if self.turns.idle >= repeats else None

    def new_warning(self, repeats: int, failures: int) -> str | None:
        """Return what is halfway to `stuck`. Each thing is said once."""
        due = []
        if self.turns.idle >= repeats / 2:
            due.append(IDLE)
        if self.edits.went_back:
            due.append(_WENT_BACK)
        if recurrence := self._recurrence(failures // 2):
            due.append(recurrence)
        new = [warning for warning in due if warning not in self.warned]
        self.warned.update(new)
        return " ".join(new) or None

    def lower_to(self, *, idle: float, failures: int) -> None:
        """Cap the counts of idle replies and of each failure."""
        self.turns.idle = min(self.turns.idle, idle)
        self.turns.familiar = 0
        self.failures.lower_to(failures)

    def _recurrence(self, limit: int) -> str | None:
        times, name = self.failures.worst
        if times < max(limit, 2):
            return None
        return f"The same failure keeps coming back, {times} times by now: {name}."
