"""The shapes of the Messages API."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator

from boundline_core.api import Message, Reply, Request, ToolCall, dump
from boundline_plugins._shared.providers.errors import declined
from boundline_plugins._shared.providers.messages import (
    NOTHING,
    Turn,
    arguments_of,
    instructions,
    is_silent,
    pieces,
)
from boundline_plugins._shared.providers.wire import UNFINISHED, Json, field, given, tables


def conversation(request: Request, refused: Collection[str]) -> tuple[list[Json], str]:
    """The messages, and a hash of them. Thinking is valid only behind the very prefix that led to it."""
    prefix = hashlib.sha256(_canonical([request.model, instructions(request), dump(list(request.tools))]))
    messages: list[Json] = []
    for message in request.messages:
        if message.role == "system":
            continue
        owner = prefix.hexdigest()
        blocks = list(_blocks(message, None if owner in refused else owner))
        prefix.update(_canonical([message.role, blocks]))
        role = "assistant" if message.role == "assistant" else "user"
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    return messages, prefix.hexdigest()


def _canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode()


def _blocks(message: Message, owner: str | None) -> Iterator[Json]:
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": _id(message.tool_call_id or "")}
        yield result | given(content=message.content or NOTHING, is_error=message.is_error or None)
        return
    for piece, kept in pieces(message, owner):
        if isinstance(piece, ToolCall):
            yield {"type": "tool_use", "id": _id(piece.id), "name": piece.name, "input": arguments_of(piece)}
        elif piece is None:
            yield kept
        elif piece.strip():
            yield {"type": "text", "text": piece}
    if is_silent(message):
        yield {"type": "text", "text": NOTHING}


def _id(id: str) -> str:
    """Another provider may have begun this conversation."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", id)


def reply(events: Iterable[Json], prefix: str) -> Reply:
    message = _gathered(events)
    reason, usage = field(message, "stop_reason", str), field(message, "usage", dict)
    if reason == "refusal":
        raise declined(field(field(message, "stop_details", dict), "explanation", str) or "it gave no reason")
    if reason in ("", "schema_enforcement_failed"):
        raise ValueError(reason or "it has no stop reason")
    turn = Turn()
    for block in tables(message, "content"):
        match block.get("type"):
            case "text":
                turn.say(field(block, "text", str))
            case "tool_use":
                arguments = block.get("partial_json") or json.dumps(block.get("input", {}))
                turn.call(field(block, "id", str), field(block, "name", str), arguments)
            case "thinking" | "redacted_thinking" if block.get("signature") or block.get("data"):
                turn.keep(**block)
    cached, stored = (field(usage, f"cache_{kind}_input_tokens", int) for kind in ("read", "creation"))
    return Reply(
        samples=(turn.message(prefix),),
        input_tokens=field(usage, "input_tokens", int) + cached + stored,
        output_tokens=field(usage, "output_tokens", int),
        cached_tokens=cached,
        cache_write_tokens=stored,
        truncated=reason in ("max_tokens", "model_context_window_exceeded"),
    )


def _gathered(events: Iterable[Json]) -> Json:
    message: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        index, delta = field(event, "index", int), field(event, "delta", dict)
        match event.get("type"):
            case "message":
                return event
            case "message_start":
                message = field(event, "message", dict)
            case "content_block_start":
                blocks[index] = field(event, "content_block", dict)
            case "content_block_delta" if index not in blocks:
                raise ValueError(f"block {index} never started")
            case "content_block_delta":
                for name in delta.keys() & {"text", "partial_json", "thinking", "signature"}:
                    blocks[index][name] = field(blocks[index], name, str) + field(delta, name, str)
            case "message_delta":
                usage = field(message, "usage", dict) | given(**field(event, "usage", dict))
                message |= given(**delta) | {"usage": usage}
            case "message_stop":
                return message | {"content": list(blocks.values())}
    raise ValueError(UNFINISHED)
