"""The `openai` provider: Chat Completions, at OpenAI or any compatible address."""

import concurrent.futures
import functools
import os
import re
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boundline_core.api import (
    BoundlineError,
    Message,
    Provider,
    Reply,
    Request,
    Services,
    ToolCall,
    hookimpl,
)
from boundline_plugins._shared.pauses import paused, too_slow
from boundline_plugins._shared.schemas import parse_json

if TYPE_CHECKING:
    import openai

_OPENAI = "https://api.openai.com/v1"
_TEXT = {"type": "string"}
_CALL = {
    "type": "object",
    "required": ["id", "function"],
    "properties": {
        "id": _TEXT,
        "function": {
            "type": "object",
            "required": ["name"],
            "properties": {"name": _TEXT, "arguments": _TEXT},
        },
    },
}
_MESSAGE = {
    "type": "object",
    "properties": {"content": _TEXT, "tool_calls": {"type": "array", "items": _CALL}},
}
_COMPLETION = {
    "type": "object",
    "required": ["choices"],
    "properties": {
        "choices": {
            "type": "array",
            "minItems": 1,
            "items": {"type": "object", "required": ["message"], "properties": {"message": _MESSAGE}},
        },
        "usage": {
            "type": "object",
            "properties": {"prompt_tokens": {"type": "integer"}, "completion_tokens": {"type": "integer"}},
        },
    },
}
_REASONING_FIELDS = ("reasoning_content", "reasoning_details")


def ready(name: str, root: Path) -> None:
    address, key = _connection()
    if not key and address == _OPENAI:
        message = f"openai:{name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server that takes no key."
        raise BoundlineError(message, code="credentials_missing", next_command="export OPENAI_API_KEY=KEY")
    if not (key.isascii() and key.isprintable()):
        message = "OPENAI_API_KEY holds characters that no key has."
        raise BoundlineError(message, code="credentials_invalid", next_command="export OPENAI_API_KEY=KEY")
    if not re.fullmatch(r"https?://([^\s/@]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", address):
        raise BoundlineError(
            "OPENAI_BASE_URL is not an address such as http://localhost:8000/v1.",
            code="address_invalid",
            next_command="export OPENAI_BASE_URL=URL",
        )


def _connection() -> tuple[str, str]:
    address, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    return address or _OPENAI, key


def ask(request: Request, services: Services) -> Reply:
    import openai

    seconds = services.settings.request_timeout
    address, key = _connection()
    client = _client(address, key or "none", seconds)
    where = client.base_url.netloc.decode()
    try:
        text = _send(client, _body(request)).result(timeout=seconds)
    except (TimeoutError, openai.APITimeoutError):
        raise too_slow(where, seconds) from None
    except openai.APIConnectionError as error:
        raise paused("provider_unreachable", f"Cannot reach {where}: {error.__cause__ or error}.") from None
    except openai.APIStatusError as error:
        said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)[
            :500
        ]
        message = f"{where} answered HTTP {error.status_code}: {said}"
        if error.status_code in (401, 403):
            raise paused("provider_refused_key", f"{message} Check OPENAI_API_KEY.") from None
        again = "boundline run" + " --model openai:NAME" * (error.status_code == 404)
        raise paused("provider_error", message, again) from None
    try:
        return _reply(parse_json(text, _COMPLETION))
    except ValueError as error:
        raise paused(
            "provider_error", f"{where} sent no usable reply: {error}. It began: {text[:200]}"
        ) from None


@functools.cache
def _client(address: str, key: str, seconds: float) -> "openai.OpenAI":
    import openai

    return openai.OpenAI(base_url=address, api_key=key, timeout=seconds, max_retries=2)


def _send(client: "openai.OpenAI", body: dict[str, Any]) -> concurrent.futures.Future[str]:
    """In a thread that can be left behind: the SDK's timeout starts again with each byte received."""
    future: concurrent.futures.Future[str] = concurrent.futures.Future()

    def post() -> None:
        try:
            future.set_result(client.post("/chat/completions", body=body, cast_to=str))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=post, daemon=True).start()
    return future


def _body(request: Request) -> dict[str, Any]:
    """One sample, and no prefill: few compatible servers offer more."""
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
        }
        for t in request.tools
    ]
    body = {"model": request.model, "messages": [_wire(message) for message in request.messages]}
    optional = {"tools": tools or None, "temperature": request.temperature, "max_tokens": request.max_tokens}
    return body | {
        key: value for key, value in {**optional, "seed": request.seed}.items() if value is not None
    }


def _wire(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {**message.opaque, "role": message.role, "content": _sendable(message.content)}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        wire["content"] = wire["content"] or None
        wire["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    return wire


def _sendable(text: str) -> str:
    """A file name that is not UTF-8 holds lone surrogates, which JSON on the wire cannot."""
    return text.encode(errors="replace").decode()


def _reply(completion: dict[str, Any]) -> Reply:
    choice, usage = completion["choices"][0], completion.get("usage", {})
    wire = choice["message"]
    calls = tuple(
        ToolCall(
            id=call["id"], name=call["function"]["name"], arguments=call["function"].get("arguments", "{}")
        )
        for call in wire.get("tool_calls", ())
    )
    opaque = {key: wire[key] for key in _REASONING_FIELDS if key in wire}
    return Reply(
        samples=(
            Message(role="assistant", content=wire.get("content", ""), tool_calls=calls, opaque=opaque),
        ),
        input_tokens=usage.get("prompt_tokens", 0),
        output_tokens=usage.get("completion_tokens", 0),
        truncated=choice.get("finish_reason") == "length",
    )


@hookimpl
def boundline_providers() -> list[Provider]:
    return [Provider(name="openai", ask=ask, ready=ready)]
