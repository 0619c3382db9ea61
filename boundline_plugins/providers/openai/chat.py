"""Chat Completions. One sample, and no prefill: few compatible servers offer more."""

import functools
import json
from collections.abc import Iterable

import attrs

from boundline_core.api import Message, ModelError, Reply, Request, ToolCall
from boundline_plugins._shared.providers.errors import declined
from boundline_plugins._shared.providers.messages import Turn, arguments_of, pieces, with_draft
from boundline_plugins._shared.providers.wire import DONE, UNFINISHED, Json, field, given, tables

PATH = "/chat/completions"
_OWNER = "chat"
_REASONING = ("reasoning_content", "reasoning", "reasoning_details")
_IN_PIECES = ("text", "summary")  # of a reasoning detail


def body(request: Request, effort: str | None) -> Json:
    functions = [attrs.asdict(tool, recurse=False) for tool in request.tools]
    return given(
        model=request.model,
        stream=True,
        stream_options={"include_usage": True},
        tools=[{"type": "function", "function": function} for function in functions] or None,
        temperature=request.temperature,
        seed=request.seed,
        reasoning_effort=effort,
        messages=[_wire(message) for message in request.messages],
        max_tokens=request.max_tokens,  # last, since a budget's cap changes with each request
    )


def _wire(message: Message) -> Json:
    if message.role != "assistant":
        return given(role=message.role, content=message.content, tool_call_id=message.tool_call_id)
    calls = [_wire_call(each, kept) for each, kept in pieces(message, _OWNER) if isinstance(each, ToolCall)]
    reasoning = {name: message.opaque.get(name) for name in _REASONING}
    wire = {"role": "assistant", "content": with_draft(message) or None}
    return wire | given(**reasoning, tool_calls=calls or None)


def _wire_call(call: ToolCall, kept: Json) -> Json:
    function = {"name": call.name, "arguments": arguments_text(call)}
    return {"id": call.id, "type": "function", "function": function, **kept}


@functools.lru_cache(1000)  # each request repeats all the calls before it
def arguments_text(call: ToolCall) -> str:
    """As the model wrote them, if a server would take that."""
    arguments = arguments_of(call)
    return json.dumps(arguments) if "malformed" in arguments else call.arguments


@attrs.define
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra_content: Json = attrs.Factory(dict)


@attrs.define
class _Choice:
    """Deltas, added up. A whole message is its own only delta."""

    texts: dict[str, str] = attrs.Factory(dict)
    details: list[Json] = attrs.Factory(list)
    calls: list[_Call] = attrs.Factory(list)
    by_index: dict[int, _Call] = attrs.Factory(dict)

    def add(self, delta: Json, *, is_whole: bool) -> None:
        for name in ("content", "refusal", "reasoning_content", "reasoning"):
            if delta.get(name) is not None:
                self.texts[name] = self.texts.get(name, "") + field(delta, name, str)
        for detail in tables(delta, "reasoning_details"):
            self._add_detail(detail, is_whole)
        for piece in tables(delta, "tool_calls"):
            self._add_call(piece, is_whole)

    def _add_detail(self, detail: Json, is_whole: bool) -> None:
        last = self.details[-1] if self.details and not is_whole else {}
        name = next((name for name in _IN_PIECES if name in last), None)
        if name and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            last |= given(**detail) | {name: field(last, name, str) + field(detail, name, str)}
        else:
            self.details.append(detail)

    def _add_call(self, piece: Json, is_whole: bool) -> None:
        index, id = field(piece, "index", int), field(piece, "id", str)
        function, call = field(piece, "function", dict), self.by_index.get(index)
        if is_whole or call is None or (id and call.id not in ("", id) and function.get("name")):
            call = self.by_index[index] = _Call()  # some servers give every call the index 0
            self.calls.append(call)
        arguments = function.get("arguments")
        call.id, call.name = call.id or id, call.name or field(function, "name", str)
        call.arguments += (
            json.dumps(arguments) if type(arguments) is dict else field(function, "arguments", str)
        )
        call.extra_content |= field(piece, "extra_content", dict)

    def message(self) -> Message:
        turn = Turn()
        turn.say(self.texts.get("content", ""))
        for call in self.calls:
            turn.call(call.id, call.name, call.arguments, **given(extra_content=call.extra_content or None))
        message = turn.message(_OWNER, reasoning_details=self.details)
        reasoning = {name: text for name, text in self.texts.items() if name in _REASONING}
        return attrs.evolve(message, opaque={**message.opaque, **reasoning})


def reply(events: Iterable[Json], request: Request) -> Reply:
    gathered, usage, reason = _Choice(), Json(), ""
    has_choices = is_over = False
    for event in events:
        usage = field(event, "usage", dict) or usage
        is_over = is_over or event is DONE
        for choice in tables(event, "choices")[:1]:
            whole = "delta" not in choice and field(choice, "message", dict)
            gathered.add(whole or field(choice, "delta", dict), is_whole=bool(whole))
            reason = field(choice, "finish_reason", str) or reason
            has_choices = has_choices or bool(whole) or "delta" in choice
            is_over = is_over or bool(whole or reason)
    if not has_choices:
        raise ValueError("it has no choices")
    if not is_over or reason == "error":
        raise ValueError(UNFINISHED)
    if gathered.texts.get("refusal") or reason == "content_filter":
        raise declined(gathered.texts.get("refusal") or "a content filter stopped it")
    read, cache = field(usage, "prompt_tokens", int), field(usage, "prompt_tokens_details", dict)
    cached = field(cache, "cached_tokens", int) or field(usage, "prompt_cache_hit_tokens", int)
    _require_whole_prompt(request, read + cached if cached > read else read)
    written = field(usage, "completion_tokens", int)
    if read:  # some servers count reasoning only in the total
        written = max(written, field(usage, "total_tokens", int) - read)
    return Reply(
        samples=(gathered.message(),),
        input_tokens=read,
        output_tokens=written,
        cached_tokens=cached,
        cache_write_tokens=field(cache, "cache_write_tokens", int),
        truncated=reason == "length",
    )


def _require_whole_prompt(request: Request, read: int) -> None:
    """Ollama cuts a prompt down to its window without a word. Only its count of tokens tells."""
    size = sum(len(message.content) for message in request.messages)
    if read < 255 or read > size / 5:
        return
    words = sum(len(message.content.split()) for message in request.messages)
    fills_a_window = (read + 1) % 256 <= 2 and read < size / 8
    if fills_a_window or 1000 <= read < 0.8 * words:
        raise ModelError(
            f"The server truncated the prompt: it read {read:,} tokens of {size:,} characters. "
            "Give it a larger context window; for Ollama, the `ollama` provider does that.",
            code="context_overflow",
            billed=True,
        )
