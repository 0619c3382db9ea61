"""Asking a model, within the budget."""

from collections.abc import Callable
from typing import Any

import attrs

from boundline_core.capabilities import Provider
from boundline_core.convert import dump
from boundline_core.effects.effect import Effect
from boundline_core.errors import BoundlineError, Exit, Suspend, suspend
from boundline_core.readiness import split_model
from boundline_core.records import Action, Message, Reply, Request
from boundline_core.runtime import Runtime


class Conversation:
    """Only what is new in each request is recorded, so that the journal grows linearly."""

    def __init__(self, runtime: Runtime, next_effect: Callable[[str, Any, str], Effect]) -> None:
        self._runtime = runtime
        self._next_effect = next_effect
        self._last: tuple[tuple[Message, ...], Effect] | None = None

    def ask(self, request: Request) -> Reply:
        from boundline_core.services import Services

        runtime = self._runtime
        spec = request.model or runtime.settings.model
        provider_name, name = split_model(spec)
        provider = runtime.plugins.get(Provider, provider_name)
        label = f"{spec} ({provider.caveat})" if provider.caveat else str(spec)

        earlier, previous = self._last or ((), None)
        if not earlier or request.messages[: len(earlier)] != earlier:
            earlier, previous = (), None
        intent = dump(attrs.evolve(request, model=spec, messages=request.messages[len(earlier) :]))
        effect = self._next_effect("ask", [intent, previous and previous.request], f"ask {label}")
        self._last = request.messages, effect

        def perform() -> Reply:
            effect.guard(Action(kind="ask", summary=effect.summary))
            estimate = _tokens_in(request.messages)
            _check_budget(runtime, estimate)
            effect.record("started", **intent, continues=previous and previous.key)
            try:
                with Services.open(runtime, effect.key, provider) as services:
                    reply = provider.ask(attrs.evolve(request, model=name), services)
            except BoundlineError as error:
                raise Suspend(error) from error
            tokens = (reply.input_tokens or estimate) + (reply.output_tokens or _tokens_in(reply.samples))
            effect.facts = {"tokens": tokens, "model": spec}
            effect.summary = (
                f"{label} answered: {tokens:,} tokens, {runtime.session.tokens + tokens:,} in all"
            )
            return reply

        return effect.settle(Reply, perform)


def _tokens_in(messages: tuple[Message, ...]) -> int:
    """A rough count, for before a provider has counted."""
    size = sum(len(each.content) + sum(len(call.arguments) for call in each.tool_calls) for each in messages)
    return size // 4 + 1


def _check_budget(runtime: Runtime, estimate: int) -> None:
    spent, budget = runtime.session.tokens, runtime.settings.max_tokens
    if spent + estimate > budget:
        raise suspend(
            Exit.PAUSED,
            "token_budget",
            f"The next request would pass the session's budget: {spent:,} of {budget:,} tokens are spent.",
            f"boundline run --max-tokens {2 * max(budget, spent + estimate)}",
        )
