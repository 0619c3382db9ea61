"""Asking a model: within the budget, without secrets, and again if that may help."""

import contextlib
import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs

from boundline_core.errors import BoundlineError, EffectError, ModelError, Suspend
from boundline_core.plugins.selection import Model
from boundline_core.records.changes import Action
from boundline_core.records.convert import dump, load
from boundline_core.records.models import Message, Reply, Request, tokens_in
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.effects.retries import LONGEST_BACKOFF, Retries
from boundline_core.runtime.effects.tool_schemas import portable_schema
from boundline_core.runtime.runtime import Runtime
from boundline_core.system import threads


class _Exchange(NamedTuple):
    messages: tuple[Message, ...] = ()
    masked: tuple[Message, ...] = ()
    tokens: int = 0
    effect: Effect | None = None


class Conversation:
    """Only what is new in each request is recorded, so that the journal grows linearly."""

    def __init__(self, runtime: Runtime, next_effect: Callable[[str, Any, str], Effect]) -> None:
        self._runtime = runtime
        self._next_effect = next_effect
        self._last = _Exchange()

    def ask(self, request: Request) -> Reply:
        runtime, last = self._runtime, self._last
        model = request.model or runtime.settings.model_for(request.role)
        chosen = runtime.model(model)
        provider = chosen.provider
        label = provider.label_of(str(model))

        if not last.messages or request.messages[: len(last.messages)] != last.messages:
            last = _Exchange(tokens=len(json.dumps(dump(list(request.tools)))) // 3)
        news = request.messages[len(last.messages) :]
        intent = dump(attrs.evolve(request, model=model, messages=news))
        effect = self._next_effect("ask", [intent, last.effect and last.effect.request], f"ask {label}")
        intent["continues"] = last.effect and last.effect.key
        masked = last.masked + load(runtime.redactor.mask(intent["messages"]), tuple[Message, ...])
        tokens = last.tokens + tokens_in(news)

        def perform() -> Reply:
            tools = tuple(attrs.evolve(t, parameters=portable_schema(t.parameters)) for t in request.tools)
            sent = attrs.evolve(request, model=model, messages=masked, tools=tools)
            effect.guard(Action(kind="ask", summary=effect.summary, request=sent))
            inserted = _warnings(effect)
            with runtime.allowances.drawing(effect.key, tokens, request.max_tokens) as draw:
                sent = attrs.evolve(sent, messages=masked + inserted, max_tokens=draw.cap)
                reply = _persist(effect, chosen, sent, tokens, intent)
                read, written = reply.input_tokens or tokens, reply.output_tokens or tokens_in(reply.samples)
                draw.tokens = read + written
            if chosen.is_agent:
                effect.facts, effect.summary = {"model": model, "drawn": draw.tokens}, f"{label} answered"
                return attrs.evolve(reply, inserted=inserted)
            counts = read, written, reply.cached_tokens, reply.cache_write_tokens
            effect.facts = {"model": model, **runtime.budget.bill(provider, str(model), *counts)}
            spent = runtime.session.spending
            total = f"{spent.tokens + read + written:,} in all"
            total += f" (${spent.cost + effect.facts['cost']:,.3f})" if effect.facts["cost"] else ""
            effect.summary = f"{label} answered: {read + written:,} tokens, {total}"
            return attrs.evolve(reply, inserted=inserted)

        reply = effect.settle(Reply, perform)
        self._last = _Exchange(request.messages, masked, reply.input_tokens or tokens, effect)
        return reply


def _warnings(effect: Effect) -> tuple[Message, ...]:
    text = "\n".join(f"Warning: {each} {each.fix}".strip() for each in effect.warnings)
    effect.warnings.clear()
    return (Message(role="user", content=effect.runtime.redactor.mask(text)),) if text else ()


def _persist(effect: Effect, chosen: Model, request: Request, tokens: int, intent: dict[str, Any]) -> Reply:
    """Ask until there is a reply. Each try is weighed against the budget, and each wait is shown."""
    from boundline_core.runtime.services import services_for

    runtime, model = effect.runtime, str(request.model)
    retries = Retries(runtime.settings, is_count_explicit=runtime.rules.origin("retries") != "default")
    plugin, provider, name = chosen
    estimate = runtime.budget.bill(provider, model, tokens)
    while True:
        try:
            with runtime.budget.reserving(provider, model, tokens, request.max_tokens) as cap:
                effect.record("started", **intent, estimate=estimate)
                with services_for(runtime, effect.key, plugin) as services:
                    return provider.ask(attrs.evolve(request, model=name, max_tokens=cap), services)
        except BoundlineError as error:
            failure = error
        if request.role in ("review", "adjudication"):  # several are asked at once, so say which it is
            failure.args = (f"{model} cannot answer. {failure}",)
            if "--model" in failure.next_command or "--worker" in failure.next_command:  # those name another
                failure.next_command = "boundline models list"
        overflowed = failure.code == "context_overflow"
        wait = None if overflowed else retries.wait_after(failure)
        summary = str(failure) + ("" if wait is None else f" Trying again in {wait:,g} s.")
        bill = estimate if isinstance(failure, ModelError) and failure.billed else {}
        runtime.record("request.failed", summary, key=effect.key, code=failure.code, wait=wait, **bill)
        if overflowed:
            raise EffectError(str(failure), code=failure.code)
        if wait is None:
            raise Suspend(failure) from failure
        _sleep(runtime, wait)


def _sleep(runtime: Runtime, seconds: float) -> None:
    """The long wait for a quota is bounded by `max_wait` alone."""
    until = time.monotonic() + seconds
    with runtime.budget.clock(running=False) if seconds > LONGEST_BACKOFF else contextlib.nullcontext():
        while time.monotonic() < until:
            threads.go_on()
            time.sleep(threads.TICK)
