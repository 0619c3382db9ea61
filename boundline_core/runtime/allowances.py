"""Limits within the session's budget, on what one scope may ask of models."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import attrs

from boundline_core.errors import EffectError
from boundline_core.runtime.budget import LONGEST_REPLY, SHORTEST_REPLY

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


@attrs.define
class Allowance:
    """What has been used, before a pause too, and whether a request has been refused."""

    max_calls: int
    max_tokens: int
    calls: int = 0
    tokens: int = 0
    reached: bool = False


@attrs.define
class Draw:
    tokens: int  # an estimate, until there is a reply
    cap: int | None  # on the reply


class Allowances:
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime
        self._granted: dict[str, Allowance] = {}

    @contextlib.contextmanager
    def grant(self, scope: str, calls: int, tokens: int) -> Iterator[Allowance]:
        allowance = Allowance(calls, tokens)
        with self._runtime.lock:
            for key, event in self._runtime.session.results.items():
                if _lies_in(key, scope):
                    allowance.calls += "model" in event.data
                    allowance.tokens += event.data.get("tokens", event.data.get("drawn", 0))
                    allowance.reached |= event.data.get("code") == "limit_reached"
            self._granted[scope] = allowance
        try:
            yield allowance
        finally:
            del self._granted[scope]

    @contextlib.contextmanager
    def drawing(self, key: str, tokens: int, wanted: int | None) -> Iterator[Draw]:
        """Hold room for a request of so many tokens, or refuse it."""
        held = tokens + SHORTEST_REPLY
        with self._runtime.lock:
            allowances = [each for scope, each in self._granted.items() if _lies_in(key, scope)]
            for each in allowances:
                if each.calls >= each.max_calls or each.tokens + held > each.max_tokens:
                    each.reached, by_calls = True, each.calls >= each.max_calls
                    limit = f"calls ({each.max_calls:,})" if by_calls else f"tokens ({each.max_tokens:,})"
                    raise EffectError(f"The profile's limit on {limit} is reached.", code="limit_reached")
            room = min((each.max_tokens - each.tokens - tokens for each in allowances), default=LONGEST_REPLY)
            self._book(allowances, 1, held)
        draw = Draw(held, min(room, wanted or room) if room < LONGEST_REPLY else wanted)
        try:
            yield draw
        except EffectError:  # as in the journal, a request that was too long is not counted
            self._book(allowances, -1, -held)
            raise
        self._book(allowances, 0, draw.tokens - held)

    def _book(self, allowances: list[Allowance], calls: int, tokens: int) -> None:
        with self._runtime.lock:
            for each in allowances:
                each.calls += calls
                each.tokens += tokens


def _lies_in(key: str, scope: str) -> bool:
    return key.startswith((f"{scope}#", f"{scope}/"))
