"""JSON on the wire. Whatever is not as it should be raises `ValueError`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from boundline_plugins._shared.providers.refusals import Refusal

T = TypeVar("T")
Json = dict[str, Any]
DONE: Json = {"done": True}  # stands for `data: [DONE]`
UNFINISHED = "it ended before its final event"


def encode(body: Mapping[str, Any]) -> bytes:
    """A file name that is not UTF-8 holds lone surrogates, which become question marks."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def field(table: Json, name: str, kind: type[T]) -> T:
    """A field of that kind. One that is missing or null is empty."""
    value = table.get(name)
    if value is None:
        return kind()
    if type(value) is not kind or (isinstance(value, int) and value < 0):
        raise ValueError(f"`{name}` cannot be {json.dumps(value)}")
    return value


def tables(table: Json, name: str) -> list[Json]:
    return [field({name: each}, name, dict) for each in field(table, name, list)]


def events(chunks: Iterable[bytes]) -> Iterator[Json]:
    """Yield the events of a reply. One that is an error raises `Refusal`."""
    has_output = False
    for event in _objects(chunks):
        failed = field(event, "response", dict) if event.get("type") == "response.failed" else None
        if failed or event.get("error") or "error" in (event.get("type"), event.get("object")):
            refusal = Refusal((failed.get("error") or "the response failed") if failed else event)
            refusal.follows_output = has_output
            raise refusal
        has_output = has_output or _is_output(event)
        yield event


def _is_output(event: Json) -> bool:
    """Whether the model wrote something in this event, which neither opens a stream nor keeps it alive."""
    if "type" in event:
        return str(event["type"]).startswith(("content_block", "response.output")) or "delta" in event
    pieces = [choice.get("delta") for choice in tables(event, "choices")]
    for piece in (*pieces, event.get("message")):
        if isinstance(piece, dict) and any(value for name, value in piece.items() if name != "role"):
            return True
    return False


def _objects(chunks: Iterable[bytes]) -> Iterator[Json]:
    """The objects in a body, be it server-sent events, JSON lines or one JSON document."""
    pending: list[bytes] = []
    is_sse = False
    for line in _lines(chunks):
        if line.startswith((b":", b"event:", b"id:", b"retry:")):
            continue
        is_sse = is_sse or line.startswith(b"data:")
        text = line.removeprefix(b"data:").strip()
        if text == b"[DONE]" and not pending:
            yield DONE
            return
        if not text:
            if pending and is_sse:
                yield _event(pending)
                pending = []
        elif pending or is_sse or not text.endswith(b"}"):
            pending.append(text)
        else:
            yield _event([text])
    if pending:
        yield _event(pending)


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Split as bytes, since text may hold separators of Unicode's own."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
    yield rest


def _event(lines: list[bytes]) -> Json:
    text = b"\n".join(lines).decode("utf-8-sig", errors="replace")
    try:
        event = json.loads(text)
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise ValueError(f"this is not a JSON object: {text}")
    return event
