"""The session's budgets. What is spent is folded from the journal, and each limit is checked beforehand."""

import contextlib
import math
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from boundline_core.errors import Exit, Suspend, suspend
from boundline_core.records.capabilities import Provider
from boundline_core.records.models import Usage
from boundline_core.records.protocols import Prices
from boundline_core.records.status import usage_text

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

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
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime
        self._zero: float | None = None  # on the monotonic clock, while this one runs
        self._held_tokens, self._held_cost = 0, 0.0

    # Time

    @property
    def seconds(self) -> float | None:
        """All that the session's runs have taken, or None while the clock stands."""
        return None if self._zero is None else time.monotonic() - self._zero

    @property
    def seconds_left(self) -> float:
        return math.inf if self.seconds is None else self._runtime.settings.max_minutes * 60 - self.seconds

    @contextlib.contextmanager
    def clock(self, *, running: bool) -> Iterator[None]:
        """Let the clock run, as during a run, or stand, as while a person decides."""
        was_running = self._zero is not None
        self._set_clock(running)
        try:
            yield
        finally:
            self._set_clock(was_running)

    def _set_clock(self, running: bool) -> None:
        self._zero = time.monotonic() - self._runtime.session.spending.seconds if running else None

    def require_time(self) -> None:
        if self.seconds_left <= 0:
            raise self._spent("minutes", (self.seconds or 0) / 60, 0)

    # Attempts

    def require_attempt(self, step: int) -> None:
        session, settings = self._runtime.session, self._runtime.settings
        self.require_time()
        if step > settings.max_steps:
            raise self._spent("steps", step - 1, len(session.steps) - step + 1)
        if session.spending.attempts >= settings.max_attempts:
            raise self._spent("attempts", session.spending.attempts, 1)

    # Calls to models

    @contextlib.contextmanager
    def reserving(
        self, provider: Provider, model: str, tokens: int, wanted: int | None
    ) -> Iterator[int | None]:
        """Hold room for a request of so many tokens. Yield the cap that keeps its reply within the budget."""
        runtime, spending, settings = self._runtime, self._runtime.session.spending, self._runtime.settings
        least = min(wanted or SHORTEST_REPLY, SHORTEST_REPLY)
        sending, with_reply = (self._price(provider, model, tokens, n) for n in (0, USUAL_REPLY))
        self._require_prices([model] if sending is None else [])
        sending, with_reply = sending or 0, with_reply or 0
        rate = (with_reply - sending) / USUAL_REPLY
        with runtime.lock:
            self.require_time()
            if spending.calls >= settings.max_calls:
                raise self._spent("calls", spending.calls, 1)
            room: float = settings.max_tokens - spending.tokens - self._held_tokens - tokens
            if room < least:
                raise self._spent("tokens", spending.tokens, tokens + least)
            money = settings.max_cost - spending.cost - self._held_cost - sending
            if with_reply and money < least * rate:
                raise self._spent("cost", spending.cost, sending + least * rate)
            room = min(room, money / rate if rate else room)
            self._hold(tokens + USUAL_REPLY, with_reply)
        try:
            yield min(int(room), wanted or LONGEST_REPLY) if room < LONGEST_REPLY else wanted
        finally:
            self._hold(-tokens - USUAL_REPLY, -with_reply)

    def bill(
        self, provider: Provider, model: str, read: int, written: int = 0, cached: int = 0, stored: int = 0
    ) -> dict[str, Any]:
        """What an event says about a call, for the fold to add up. An unknown cost is None, never 0."""
        cost = self._price(provider, model, read, written, cached, stored)
        return _bill(model, read, written, cached, cost)

    # Outside agents, which spend first and tell afterwards

    def require_room(self, usage: Usage | None) -> None:
        """Pause if nothing is left after this, which is not booked yet."""
        spending, settings = self._runtime.session.spending, self._runtime.settings
        bill = self._bill_of(usage) if usage else _bill("", 0, 0, 0, 0.0)
        self._require_prices(list(bill["unpriced"]))
        if (tokens := spending.tokens + bill["tokens"]) >= settings.max_tokens:
            raise self._spent("tokens", tokens, 0)
        if (cost := spending.cost + (bill["cost"] or 0)) >= settings.max_cost:
            raise self._spent("cost", cost, 0)

    def book(self, usage: Usage, key: str) -> None:
        """`key` is the effect's. The event names its scope, which for a reviewer is the request."""
        bill = self._bill_of(usage)
        summary = f"{usage.model} used {bill['tokens']:,} tokens"
        summary += f" (${bill['cost']:,.3f})." if bill["cost"] else "."
        self._runtime.record("usage.reported", summary, key=key.rpartition("#")[0], model=usage.model, **bill)

    def _bill_of(self, usage: Usage) -> dict[str, Any]:
        counts = usage.input_tokens, usage.output_tokens, usage.cached_tokens
        cost, prices = usage.cost, self._runtime.settings.prices
        if cost is None or any(fnmatchcase(usage.model, each.model) for each in prices):
            cost = self._runtime.service(Prices).cost(usage.model, *counts, usage.cache_write_tokens)
        return _bill(usage.model, *counts, cost)

    # Prices

    def _require_prices(self, unknown: list[str]) -> None:
        runtime = self._runtime
        unknown += self._price_earlier_calls()
        if unknown and runtime.rules.origin("max_cost") != "default":
            raise suspend(
                Exit.PAUSED,
                "price_unknown",
                f"The price of {unknown[0]} is unknown, so `max_cost` cannot be kept. Give it, in dollars "
                "for a million tokens.",
                f"""boundline config set prices '[{{model = "{unknown[0]}", input = N, output = N}}]'""",
            )

    def _price_earlier_calls(self) -> list[str]:
        """Book the cost of those whose model has a price by now. Return the models that still have none."""
        runtime = self._runtime
        with runtime.lock:
            for model, tokens in list(runtime.session.spending.unpriced.items()):
                if (cost := runtime.service(Prices).cost(model, *tokens)) is not None:
                    summary = f"The earlier calls to {model} cost ${cost:,.2f}."
                    runtime.record("calls.priced", summary, of=model, cost=cost)
            return list(runtime.session.spending.unpriced)

    def _price(self, provider: Provider, model: str, *tokens: int) -> float | None:
        return 0.0 if provider.free else self._runtime.service(Prices).cost(model, *tokens)

    def _hold(self, tokens: int, cost: float) -> None:
        with self._runtime.lock:
            self._held_tokens += tokens
            self._held_cost += cost

    def _spent(self, name: str, spent: float, needed: float) -> Suspend:
        limit = getattr(self._runtime.settings, f"max_{name}")
        message = f"Going on would pass the budget: {usage_text(name, spent, limit)} spent"
        amount = f"${needed:,.2f}" if name == "cost" else f"{needed:,.0f} {name}"
        message += f", and about {amount} more needed." if needed and name in ("cost", "tokens") else "."
        more = math.ceil(max(2 * limit, (spent + needed) * (1 if name == "steps" else 2)))
        return suspend(Exit.PAUSED, BUDGETS[name], message, f"boundline run --max-{name} {more}")


def _bill(model: str, read: int, written: int, cached: int, cost: float | None) -> dict[str, Any]:
    unpriced = {model: [read, written, cached]} if cost is None else {}
    return {"tokens": read + written, "cached_tokens": cached, "cost": cost, "unpriced": unpriced}
