"""The session's budgets. What is spent comes from the journal, and each limit is checked beforehand."""

import contextlib
import math
from collections.abc import Iterator

from boundline_core.errors import Exit, Suspend, suspend
from boundline_core.journal.events.spending import Bill
from boundline_core.journal.writer import JournalWriter
from boundline_core.records.capabilities import Provider
from boundline_core.records.models import Usage
from boundline_core.records.settings import Settings
from boundline_core.records.status import usage_text
from boundline_core.runtime.billing import Billing

#: Each budget, whose setting is `max_NAME`, and the reason for a run that it pauses.
BUDGETS = {
    "tokens": "token_budget",
    "cost": "cost_budget",
    "minutes": "time_budget",
    "calls": "call_budget",
    "steps": "step_budget",
    "attempts": "attempt_budget",
}

SHORTEST_REPLY = 1000  # tokens; with less room than this, a request is not worth its price
USUAL_REPLY = 4000  # set aside for each request under way, while others are weighed
LONGEST_REPLY = 128_000  # with more room than this, a reply needs no cap


class Budget:
    """Each `require` method pauses the run if going on would pass a limit."""

    def __init__(self, writer: JournalWriter, settings: Settings, billing: Billing) -> None:
        self._writer, self._settings, self._billing = writer, settings, billing
        self._reserved_tokens, self._reserved_cost = 0, 0.0
        self._unbooked: dict[object, Bill] = {}  # what each agent at work has used so far

    @property
    def seconds_left(self) -> float:
        seconds = self._writer.clock.seconds
        return math.inf if seconds is None else self._settings.max_minutes * 60 - seconds

    def is_under_half(self) -> bool:
        """Return whether an attempt is left, and less than half of each other budget is spent."""
        spending, settings = self._writer.session.spending, self._settings
        shares = (
            spending.tokens / settings.max_tokens,
            spending.cost / settings.max_cost,
            spending.calls / settings.max_calls,
            1 - self.seconds_left / (settings.max_minutes * 60),
        )
        return max(shares) < 0.5 and spending.attempts < settings.max_attempts

    def require_time(self) -> None:
        if self.seconds_left <= 0:
            raise self._exceeded("minutes", (self._writer.clock.seconds or 0) / 60, 0)

    def require_attempt(self, step: int) -> None:
        session = self._writer.session
        self.require_time()
        if step > self._settings.max_steps:
            raise self._exceeded("steps", step - 1, len(session.steps) - step + 1)
        if session.spending.attempts >= self._settings.max_attempts:
            raise self._exceeded("attempts", session.spending.attempts, 1)

    def require_room(self, agent: object, usage: Usage | None) -> None:
        """For an outside agent, which spends first and reports afterwards. `usage` is not booked yet."""
        if usage:
            self._unbooked[agent] = self._billing.bill_for(usage)
        spending, bills = self._writer.session.spending, list(self._unbooked.values())
        self._billing.require_prices([model for bill in bills for model in bill["unpriced"]])
        tokens = spending.tokens + sum(bill["tokens"] for bill in bills)
        cost = spending.cost + sum(bill["cost"] or 0 for bill in bills)
        if tokens >= self._settings.max_tokens:
            raise self._exceeded("tokens", tokens, 0)
        if cost >= self._settings.max_cost:
            raise self._exceeded("cost", cost, 0)

    def forget(self, agent: object) -> None:
        """Be told that an agent has ended, and that what it has used is about to be booked."""
        self._unbooked.pop(agent, None)

    @contextlib.contextmanager
    def reserving(
        self, provider: Provider, model: str, estimate: Bill, wanted: int | None
    ) -> Iterator[int | None]:
        """Hold room for a request with this bill. Yield the cap that keeps its reply within the budget."""
        tokens, request_cost = estimate["tokens"], estimate["cost"]
        self._billing.require_prices([model] if request_cost is None else [])
        usual_cost = self._billing.cost(provider, model, tokens, USUAL_REPLY) or 0
        shortest = min(wanted or SHORTEST_REPLY, SHORTEST_REPLY)
        with self._writer.lock:
            room = self._room_for_reply(tokens, shortest, request_cost or 0, usual_cost)
            self._reserve(tokens + USUAL_REPLY, usual_cost)
        try:
            yield min(int(room), wanted or LONGEST_REPLY) if room < LONGEST_REPLY else wanted
        finally:
            self._reserve(-tokens - USUAL_REPLY, -usual_cost)

    def _room_for_reply(self, tokens: int, shortest: int, request_cost: float, usual_cost: float) -> float:
        """Return the tokens that a reply may have, if the session can afford the `shortest`."""
        spending, settings = self._writer.session.spending, self._settings
        self.require_time()
        if spending.calls >= settings.max_calls:
            raise self._exceeded("calls", spending.calls, 1)

        room = settings.max_tokens - spending.tokens - self._reserved_tokens - tokens
        if room < shortest:
            raise self._exceeded("tokens", spending.tokens, tokens + shortest)

        cost_per_token = (usual_cost - request_cost) / USUAL_REPLY
        money = settings.max_cost - spending.cost - self._reserved_cost - request_cost
        if usual_cost and money < shortest * cost_per_token:
            raise self._exceeded("cost", spending.cost, request_cost + shortest * cost_per_token)
        return min(room, money / cost_per_token) if cost_per_token else room

    def _reserve(self, tokens: int, cost: float) -> None:
        with self._writer.lock:
            self._reserved_tokens += tokens
            self._reserved_cost += cost

    def _exceeded(self, name: str, spent: float, needed: float) -> Suspend:
        limit = getattr(self._settings, f"max_{name}")
        message = f"Going on would pass the budget: {usage_text(name, spent, limit)} spent"
        amount = f"${needed:,.2f}" if name == "cost" else f"{needed:,.0f} {name}"
        message += f", and about {amount} more needed." if needed and name in ("cost", "tokens") else "."
        more = math.ceil(max(2 * limit, (spent + needed) * (1 if name == "steps" else 2)))
        return suspend(Exit.PAUSED, BUDGETS[name], message, f"boundline run --max-{name} {more}")
