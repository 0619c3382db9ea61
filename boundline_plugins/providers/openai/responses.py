"""The Responses API. Nothing is stored at the server, so its reasoning travels with us, encrypted."""

from collections.abc import Iterable, Iterator

from boundline_core.api import Message, Reply, Request, ToolCall, dump
from boundline_plugins._shared.providers.errors import declined
from boundline_plugins._shared.providers.messages import NOTHING, Turn, is_silent, pieces
from boundline_plugins._shared.providers.refusals import Refusal
from boundline_plugins._shared.providers.wire import UNFINISHED, Json, field, given, tables
from boundline_plugins.providers.openai.chat import arguments_text

PATH = "/responses"
_SHORTEST_CAP = 16
_FINAL = ("completed", "incomplete", "failed")


def body(request: Request, effort: str | None) -> Json:
    return given(
        model=request.model,
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"],
        tools=[{"type": "function", "strict": False, **dump(tool)} for tool in request.tools] or None,
        temperature=request.temperature,
        reasoning={"effort": effort} if effort else None,
        input=[item for message in request.messages for item in _items(message, _owner(request))],
        max_output_tokens=request.max_tokens and max(request.max_tokens, _SHORTEST_CAP),
    )


def _owner(request: Request) -> str:
    return f"responses:{request.model}"


def _items(message: Message, owner: str) -> Iterator[Json]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": message.content}
        return
    for piece, kept in pieces(message, owner):
        if isinstance(piece, ToolCall):
            text = arguments_text(piece)
            yield {"type": "function_call", "call_id": piece.id, "name": piece.name, "arguments": text}
        elif piece is None:
            yield kept
        elif piece.strip():
            yield {"role": message.role, "content": piece, **kept}
    if is_silent(message):
        yield {"role": message.role, "content": NOTHING}


def reply(events: Iterable[Json], request: Request) -> Reply:
    response = _final(events)
    if response["status"] == "failed":
        raise Refusal(response.get("error") or "the response failed")
    reason = field(field(response, "incomplete_details", dict), "reason", str)
    if reason == "content_filter":
        raise declined("a content filter stopped it")
    turn = Turn()
    for item in tables(response, "output"):
        _add(turn, item)
    usage = field(response, "usage", dict)
    cache = field(usage, "input_tokens_details", dict)
    return Reply(
        samples=(turn.message(_owner(request)),),
        input_tokens=field(usage, "input_tokens", int),
        output_tokens=field(usage, "output_tokens", int),
        cached_tokens=field(cache, "cached_tokens", int),
        cache_write_tokens=field(cache, "cache_write_tokens", int),
        truncated=response["status"] == "incomplete",
    )


def _final(events: Iterable[Json]) -> Json:
    """The last event repeats the whole response, though some servers leave out its items."""
    items = []
    for event in events:
        if event.get("type") == "response.output_item.done":
            items.append(event.get("item"))
        response = event if event.get("object") == "response" else field(event, "response", dict)
        if response.get("status") in _FINAL:
            return response | {"output": response.get("output") or items}
    raise ValueError(UNFINISHED)


def _add(turn: Turn, item: Json) -> None:
    match item.get("type"):
        case "reasoning" if item.get("encrypted_content") or item.get("content"):
            turn.keep(**given(**item | {"status": None}))
        case "function_call":
            turn.call(*(field(item, name, str) for name in ("call_id", "name", "arguments")))
        case "message":
            parts = tables(item, "content")
            if refusal := "".join(field(part, "refusal", str) for part in parts):
                raise declined(refusal)
            turn.say("".join(field(part, "text", str) for part in parts), **given(phase=item.get("phase")))
