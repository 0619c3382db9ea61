"""The breaker's state. It follows from the journal, so it is the same after a resume."""

import datetime
from collections.abc import Iterable
from typing import Literal

from boundline_core.api import Event, PluginEvent
from boundline_plugins.guardians.breaker.tally import IDLE
from boundline_plugins.guardians.breaker.work import Recent, Work

State = Literal["closed", "open", "half_open"]


class BreakerSwitched(PluginEvent, source="guardians.breaker", kind="state"):
    """The breaker has entered a state."""

    state: State
    cause: str = ""  # if it is open
    # If it is half open, the most that still counts of the idle replies, and of each failure's returns.
    idle: float = 0
    failures: int = 0


class Circuit:
    """The last switch that was recorded, and the work since."""

    def __init__(self, *, allow_old_failures: bool = False) -> None:
        self.seq = 0  # of the last event that it has followed
        self.work = Work(allow_old_failures=allow_old_failures)
        self.cause = ""  # why it last opened
        self.opened_at = 0.0  # and when, in seconds since the epoch
        self._recorded_state: State = "closed"

    @property
    def state(self) -> State:
        """An open breaker is half open as soon as the work starts afresh, as with another model."""
        if self._recorded_state == "open" and self.work.recent.fresh_start:
            return "half_open"
        return self._recorded_state

    @property
    def trial(self) -> Literal["won", "lost"] | None:
        """How the attempt that a half-open breaker allows has gone, if that is known yet."""
        recent = self.work.recent
        if recent.fresh_start or recent.progress or (recent.useful_reply and self.cause == IDLE):
            return "won"
        return "lost" if recent.failed_attempt else None

    def follow(self, events: Iterable[Event]) -> None:
        """Take in the events after `seq`."""
        for event in events:
            self.seq = event.seq
            if isinstance(event, PluginEvent) and (switch := BreakerSwitched.view(event)):
                self._switch(switch)
            else:
                self.work.follow(event)

    def _switch(self, switch: BreakerSwitched) -> None:
        self._recorded_state = switch.state
        self.work.recent = Recent()
        if switch.state == "open":
            self.cause = switch.cause
            self.opened_at = datetime.datetime.fromisoformat(switch.time).timestamp()
            self.work.drop_turn()
        elif switch.state == "half_open":
            self.work.tally.lower_to(idle=switch.idle, failures=switch.failures)
