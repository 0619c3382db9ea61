"""What calls to models cost."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from boundline_core.configuration.config import Rules
from boundline_core.errors import Exit, suspend
from boundline_core.journal.events.spending import Bill, CallsPriced, UsageReported
from boundline_core.journal.writer import JournalWriter
from boundline_core.records.capabilities import Provider
from boundline_core.records.models import Usage
from boundline_core.records.protocols import Prices


class Billing:
    """Turns counts of tokens into the bills that events carry. `prices` is loaded on first use."""

    def __init__(self, writer: JournalWriter, rules: Rules, prices: Callable[[], Prices]) -> None:
        self._writer, self._rules, self._prices = writer, rules, prices

    def cost(self, provider: Provider, model: str, *tokens: int) -> float | None:
        """Return the dollars for these counts, in the order that `Prices.cost` takes them."""
        return 0.0 if provider.free else self._prices().cost(model, *tokens)

    def bill(
        self, provider: Provider, model: str, read: int, written: int = 0, cached: int = 0, stored: int = 0
    ) -> Bill:
        return _bill(model, read, written, cached, self.cost(provider, model, read, written, cached, stored))

    def bill_for(self, usage: Usage) -> Bill:
        """Return an agent's bill: at its own figure, unless the operator has set a price."""
        counts = usage.input_tokens, usage.output_tokens, usage.cached_tokens
        cost, prices = usage.cost, self._rules.settings.prices
        if cost is None or any(fnmatchcase(usage.model, price.model) for price in prices):
            cost = self._prices().cost(usage.model, *counts, usage.cache_write_tokens)
        return _bill(usage.model, *counts, cost)

    def book(self, usage: Usage, key: str) -> None:
        """Record what an agent has used in the effect with this key."""
        bill = self.bill_for(usage)
        summary = f"{usage.model} used {bill['tokens']:,} tokens"
        summary += f" (${bill['cost']:,.3f})." if bill["cost"] else "."
        self._writer.record(
            UsageReported(summary=summary, key=key.rpartition("#")[0], model=usage.model, **bill)
        )

    def require_prices(self, unpriced: Iterable[str]) -> None:
        """Pause if the operator has set `max_cost`, and these or earlier models have no price."""
        unknown = [*unpriced, *self._price_earlier_calls()]
        if unknown and self._rules.origin("max_cost") != "default":
            raise suspend(
                Exit.PAUSED,
                "price_unknown",
                f"The price of {unknown[0]} is unknown, so `max_cost` cannot be kept. Give it, in dollars "
                "for a million tokens.",
                f"""boundline config set prices '[{{model = "{unknown[0]}", input = N, output = N}}]'""",
            )

    def _price_earlier_calls(self) -> list[str]:
        """Book the cost of those whose model has a price by now. Return the models that still have none."""
        with self._writer.lock:
            unpriced = self._writer.session.spending.unpriced
            for model, tokens in list(unpriced.items()):
                if (cost := self._prices().cost(model, *tokens)) is not None:
                    summary = f"The earlier calls to {model} cost ${cost:,.2f}."
                    self._writer.record(CallsPriced(summary=summary, model=model, cost=cost))
            return list(unpriced)


def _bill(model: str, read: int, written: int, cached: int, cost: float | None) -> Bill:
    unpriced = {model: (read, written, cached)} if cost is None else {}
    return Bill(tokens=read + written, cached_tokens=cached, cost=cost, unpriced=unpriced)
