"""Asking a model: within the budget, without secrets, and again if that may help."""

import contextlib
import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs

from boundline_core.errors import BoundlineError, EffectError, ModelError, Suspend
from boundline_core.journal.clock import Clock
from boundline_core.journal.events.base import CORE
from boundline_core.journal.events.effects import AgentReplied, RequestFinished
from boundline_core.journal.events.spending import Bill, RequestFailed
from boundline_core.plugins.selection import Model
from boundline_core.records.changes import Action
from boundline_core.records.convert import dump, load
from boundline_core.records.models import Message, Reply, Request, ToolSpec, tokens_in
from boundline_core.runtime.effects.effect import Effect, Scope
from boundline_core.runtime.effects.retries import LONGEST_BACKOFF, Retries
from boundline_core.runtime.effects.tool_schemas import portable_schema
from boundline_core.system import threads


class _Exchange(NamedTuple):
    """A request that has been answered, and that the next may continue."""

    messages: tuple[Message, ...] = ()
    masked: tuple[Message, ...] = ()
    tokens: int = 0
    effect: Effect | None = None


class _Tools(NamedTuple):
    """The tools of a request, in each form that is needed. The next request nearly always has the same."""

    given: tuple[ToolSpec, ...]
    data: list[Any]
    masked: list[Any]
    portable: tuple[ToolSpec, ...]


class Conversation:
    """A scope's requests. Only what is new in each is recorded, so that the journal grows linearly."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._last, self._tools = _Exchange(), _Tools((), [], [], ())

    def ask(self, request: Request) -> Reply:
        runtime, last = self._scope.runtime, self._last
        mask = runtime.secrets.redactor.mask
        spec = request.model or runtime.settings.model_for(request.role)
        model = runtime.selection.model(spec)
        label = model.provider.label_of(str(spec))

        if request.tools != (tools := self._tools).given:
            portable = (attrs.evolve(t, parameters=portable_schema(t.parameters)) for t in request.tools)
            data = dump(list(request.tools))
            tools = self._tools = _Tools(request.tools, data, mask(data), tuple(portable))
        if not last.messages or request.messages[: len(last.messages)] != last.messages:
            last = _Exchange(tokens=len(json.dumps(tools.data)) // 3)
        added = request.messages[len(last.messages) :]
        data = dump(attrs.evolve(request, model=spec, messages=added, tools=()))
        asked = [data | {"tools": tools.data}, last.effect and last.effect.request]
        effect = self._scope.next_effect("ask", asked, f"ask {label}")
        masked = last.masked + load(mask(data["messages"]), tuple[Message, ...])
        tokens = last.tokens + tokens_in(added)

        call = _Call(
            effect, model, label, tokens, data, tools.masked, last.effect.key if last.effect else None
        )
        reply = call.settle(attrs.evolve(request, model=spec, messages=masked, tools=tools.portable))
        self._last = _Exchange(request.messages, masked, reply.input_tokens or tokens, effect)
        return reply


@attrs.frozen
class _Call:
    """One request, with all its tries."""

    effect: Effect
    model: Model
    label: str
    tokens: int  # an estimate, of the whole request
    increment: Mapping[str, Any]  # the request as data, with only the new messages, and no tools
    masked_tools: list[Any]
    continues: str | None

    def settle(self, request: Request) -> Reply:
        effect, cache = self.effect, self.effect.runtime.reply_cache
        is_new = effect.key not in effect.runtime.session.results
        if cache and is_new and (kept := cache.get(effect.key, effect.request)):
            summary, data = kept
            effect.runtime.writer.record_as(
                CORE, "effect.finished", f"{summary} (kept from the last try)", data
            )
            is_new = False
        event = effect.settle(RequestFinished, lambda: self._perform(request))
        if cache and is_new:
            cache.put(event.summary, event.data)
        return event.result

    def _perform(self, request: Request) -> RequestFinished:
        effect, runtime, spec = self.effect, self.effect.runtime, str(request.model)
        effect.guard(Action(kind="ask", summary=effect.summary, request=request))
        inserted = self._take_warnings()
        with runtime.allowances.reserving(effect.key, self.tokens, request.max_tokens) as reservation:
            reply = self._ask_until_answered(
                attrs.evolve(request, messages=request.messages + inserted, max_tokens=reservation.cap)
            )
            read, written = reply.input_tokens or self.tokens, reply.output_tokens or tokens_in(reply.samples)
            reservation.tokens = read + written

        reply, summary = attrs.evolve(reply, inserted=inserted), f"{self.label} answered"
        if self.model.is_agent:
            return AgentReplied(
                summary=summary, **effect.identity, result=reply, model=spec, estimated_tokens=read + written
            )
        bill = runtime.billing.bill(
            self.model.provider, spec, read, written, reply.cached_tokens, reply.cache_write_tokens
        )
        spent = runtime.session.spending
        summary += f": {bill['tokens']:,} tokens, {spent.tokens + bill['tokens']:,} in all"
        if bill["cost"]:
            summary += f" (${spent.cost + bill['cost']:,.3f})"
        return RequestFinished(summary=summary, **effect.identity, result=reply, model=spec, **bill)

    def _take_warnings(self) -> tuple[Message, ...]:
        warnings = self.effect.scope.warnings
        text = "\n".join(f"Warning: {each} {each.fix}".strip() for each in warnings)
        warnings.clear()
        return (
            (Message(role="user", content=self.effect.runtime.secrets.redactor.mask(text)),) if text else ()
        )

    def _ask_until_answered(self, request: Request) -> Reply:
        """Each try is weighed against the budget, and each wait is shown."""
        runtime, spec = self.effect.runtime, str(request.model)
        retries = Retries(runtime.settings, is_count_explicit=runtime.rules.origin("retries") != "default")
        estimate = runtime.billing.bill(self.model.provider, spec, self.tokens)
        while True:
            try:
                return self._try(request, estimate)
            except BoundlineError as error:
                failure = error
            if request.role in ("review", "adjudication"):
                _name_the_reviewer(failure, spec)

            overflowed = failure.code == "context_overflow"
            wait = None if overflowed else retries.wait_after(failure)
            summary = str(failure) + ("" if wait is None else f" Trying again in {wait:,g} s.")
            bill: Mapping[str, Any] = estimate if isinstance(failure, ModelError) and failure.billed else {}
            runtime.record(
                RequestFailed(summary=summary, key=self.effect.key, code=failure.code, wait=wait, **bill)
            )
            if overflowed:
                raise EffectError(str(failure), code=failure.code)
            if wait is None:
                raise Suspend(failure) from failure
            _sleep(runtime.writer.clock, wait)

    def _try(self, request: Request, estimate: Bill) -> Reply:
        effect, runtime = self.effect, self.effect.runtime
        plugin, provider, name = self.model
        details = {"label": self.label, "continues": self.continues, "estimate": dump(estimate)}
        started = {"variant": "request", **effect.identity, **self.increment, **details}  # `RequestStarted`
        with contextlib.ExitStack() as reserved:
            with runtime.writer.lock:  # so that the next request to be weighed counts this one
                room = runtime.budget.reserving(provider, str(request.model), estimate, request.max_tokens)
                cap = reserved.enter_context(room)
                runtime.writer.record_as(
                    CORE, "effect.started", effect.summary, started, tools=self.masked_tools
                )
            with runtime.services.for_plugin(plugin, effect.key) as services:
                return provider.ask(attrs.evolve(request, model=name, max_tokens=cap), services)


def _name_the_reviewer(failure: BoundlineError, spec: str) -> None:
    """Say which model it is, as several are asked at once, and suggest no flag that names another."""
    failure.args = (f"{spec} cannot answer. {failure}",)
    if "--model" in failure.next_command or "--worker" in failure.next_command:
        failure.next_command = "boundline models list"


def _sleep(clock: Clock, seconds: float) -> None:
    """The long wait for a quota is bounded by `max_wait` alone."""
    until = time.monotonic() + seconds
    with clock.stopped() if seconds > LONGEST_BACKOFF else contextlib.nullcontext():
        while time.monotonic() < until:
            threads.raise_if_cancelled()
            time.sleep(threads.TICK)
