"""The budget of one `queue run`, which is handed to the goals in shares."""

import time
from collections.abc import Mapping

from boundline_plugins._shared.sessions.queued_goals import QueuedGoal

_REASONS = {"cost_budget": "cost", "token_budget": "tokens"}
_SMALLEST = {"cost": 0.0001, "tokens": 1}  # share that is worth a start


class Budget:
    """The shares of the goals that run add up to no more than is left. One that needs more asks again."""

    def __init__(self, limits: Mapping[str, float], minutes: float | None) -> None:
        self._left = dict(limits)
        self._deadline = time.monotonic() + 60 * minutes if minutes else None
        self._shares: dict[str, dict[str, float]] = {}  # of the goals that run
        self._too_little: dict[tuple[str, str], float] = {}  # what a goal had left when it had to stop

    @property
    def seconds_left(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 0)

    def share_for(self, session: str, starting: int) -> dict[str, float] | None:
        """Set a share aside for one of so many goals that are `starting`, unless too little is free now."""
        share = {}
        for name, left in self._left.items():
            free = left - sum(other[name] for other in self._shares.values())
            too_little = self._too_little.get((session, name), 0)
            if free < too_little + _SMALLEST[name]:
                return None
            amount = min(free, max(free / starting, 4 * too_little, _SMALLEST[name]))
            share[name] = int(amount) if name == "tokens" else amount
        if self.seconds_left == 0:
            return None
        self._shares[session] = share
        return share

    def settle(self, before: QueuedGoal, after: QueuedGoal, limits: Mapping[str, float]) -> bool:
        """Book what a goal has spent. Return whether its share stopped it, and not its own `limits`."""
        share = self._shares.pop(before.session)
        earlier = {"cost": before.cost or 0, "tokens": before.tokens}
        spent = {"cost": (after.cost or 0) - earlier["cost"], "tokens": after.tokens - before.tokens}
        for name in self._left:
            self._left[name] -= spent[name]
        name = _REASONS.get(str(after.reason), "")
        if after.standing == "queued":
            return self.seconds_left == 0
        if name not in share or limits.get(name, 0) < earlier[name] + share[name] - _SMALLEST[name] / 2:
            return False
        self._too_little[before.session, name] = max(share[name] - spent[name], 0)
        return True
