"""Limits within the session's budget, on what one scope may ask of models."""

import contextlib
from collections.abc import Iterator

import attrs

from boundline_core.errors import EffectError
from boundline_core.journal.events.effects import AgentReplied, EffectFinished, EffectRefused, RequestFinished
from boundline_core.journal.events.work import NestedEvent
from boundline_core.journal.reader import unnested
from boundline_core.journal.writer import JournalWriter
from boundline_core.runtime.budget import LONGEST_REPLY, SHORTEST_REPLY


@attrs.define
class Allowance:
    """What has been used, before a pause too, and whether a request has been refused."""

    max_calls: int
    max_tokens: int
    calls: int = 0
    tokens: int = 0
    reached: bool = False


@attrs.define
class Reservation:
    tokens: int  # an estimate, until there is a reply
    cap: int | None  # on the reply


class Allowances:
    def __init__(self, writer: JournalWriter) -> None:
        self._writer = writer
        self._granted: dict[str, Allowance] = {}

    @contextlib.contextmanager
    def grant(self, scope: str, calls: int, tokens: int) -> Iterator[Allowance]:
        allowance = Allowance(calls, tokens)
        with self._writer.lock:
            beside = EffectFinished.among(map(unnested, self._writer.journal.of(NestedEvent)))
            for event in (*self._writer.session.results.values(), *beside):
                if _lies_in(event.key, scope):
                    _count(allowance, event)
            self._granted[scope] = allowance
        try:
            yield allowance
        finally:
            del self._granted[scope]

    @contextlib.contextmanager
    def reserving(self, key: str, tokens: int, wanted: int | None) -> Iterator[Reservation]:
        """Hold room for a request of so many tokens, or refuse it."""
        held = tokens + SHORTEST_REPLY
        with self._writer.lock:
            allowances = [each for scope, each in self._granted.items() if _lies_in(key, scope)]
            for each in allowances:
                if each.calls >= each.max_calls or each.tokens + held > each.max_tokens:
                    each.reached, by_calls = True, each.calls >= each.max_calls
                    limit = f"calls ({each.max_calls:,})" if by_calls else f"tokens ({each.max_tokens:,})"
                    raise EffectError(f"The profile's limit on {limit} is reached.", code="limit_reached")
            room = min((each.max_tokens - each.tokens - tokens for each in allowances), default=LONGEST_REPLY)
            self._book(allowances, 1, held)
        reservation = Reservation(held, min(room, wanted or room) if room < LONGEST_REPLY else wanted)
        try:
            yield reservation
        except EffectError:  # as in the journal, a request that was too long is not counted
            self._book(allowances, -1, -held)
            raise
        self._book(allowances, 0, reservation.tokens - held)

    def _book(self, allowances: list[Allowance], calls: int, tokens: int) -> None:
        with self._writer.lock:
            for each in allowances:
                each.calls += calls
                each.tokens += tokens


def _count(allowance: Allowance, result: EffectFinished) -> None:
    match result:
        case RequestFinished():
            allowance.calls += 1
            allowance.tokens += (
                result.estimated_tokens if isinstance(result, AgentReplied) else result.tokens or 0
            )
        case EffectRefused(code="limit_reached"):
            allowance.reached = True


def _lies_in(key: str, scope: str) -> bool:
    return key.startswith((f"{scope}#", f"{scope}/"))
