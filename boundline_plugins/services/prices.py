"""The `prices` service: the configured prices, and then those that genai-prices ships with."""

import contextlib
import os
from fnmatch import fnmatchcase

from boundline_core.api import Service, Services, hookimpl

_PUBLISHERS = {"gemini": "google", "claude": "anthropic", "codex": "openai"}
#: An agent may not say which model did the work. It is then priced as the dearest that it may have chosen.
_ESTIMATES = {
    "gemini": "gemini-pro-latest",
    "gemini:auto*": "gemini-pro-latest",
    "gemini:pro": "gemini-pro-latest",
    "gemini:flash": "gemini-flash-latest",
    "gemini:flash-lite": "gemini-flash-lite-latest",
    "codex": "gpt-6-astra",
    "codex:gpt-*": "gpt-6-astra",
}


class PriceList:
    def __init__(self, services: Services) -> None:
        self._configured = services.settings.prices
        self._unknown: set[str] = set()
        self._not_resold: set[str] = set()

    def cost(
        self, model: str, input_tokens: int, output_tokens: int, cached: int = 0, cache_write: int = 0
    ) -> float | None:
        cached = min(cached, input_tokens)
        for price in reversed(self._configured):
            if fnmatchcase(model, price.model):
                saving = 0 if price.cached is None else cached * (price.input - price.cached)
                return (input_tokens * price.input - saving + output_tokens * price.output) / 1e6
        if model in self._unknown:
            return None
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=min(cache_write, input_tokens - cached),
        )
        provider, _, name = model.partition(":")
        address = os.environ.get(f"{provider.upper()}_BASE_URL")
        if address and model not in self._not_resold:  # a reseller has prices of its own
            with contextlib.suppress(LookupError):
                return float(genai_prices.calc_price(usage, name, provider_api_url=address).total_price)
            self._not_resold.add(model)
        publisher = _PUBLISHERS.get(provider, provider)
        estimates = [other for pattern, other in _ESTIMATES.items() if fnmatchcase(model, pattern)]
        for each in (name, *estimates):
            with contextlib.suppress(LookupError):
                return float(genai_prices.calc_price(usage, each, provider_id=publisher).total_price)
        self._unknown.add(model)
        return None


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="prices", build=PriceList)]
