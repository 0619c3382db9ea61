"""The shapes of `generateContent`."""

import base64
import json
from collections.abc import Iterable, Iterator

from google.genai import types

from boundline_core.api import Message, Reply, Request, ToolCall
from boundline_plugins._shared.providers.errors import declined
from boundline_plugins._shared.providers.messages import (
    NOTHING,
    Turn,
    arguments_of,
    call_names,
    instructions,
    is_silent,
    pieces,
)
from boundline_plugins._shared.providers.wire import UNFINISHED, Json, given

_UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in, for a call that another model made
_CUT_OFF = ("MAX_TOKENS", "CONTINUATION")
_GARBLED = (
    *("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"),
    *("OTHER", "FINISH_REASON_UNSPECIFIED"),
)


def body(request: Request, thinking: Json | None) -> Json:
    system = instructions(request)
    tools = [
        {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
        for t in request.tools
    ]
    return given(
        contents=_contents(request),
        systemInstruction={"parts": [{"text": system}]} if system.strip() else None,
        tools=[{"functionDeclarations": tools}] if tools else None,
        generationConfig=given(
            temperature=request.temperature,
            seed=request.seed and request.seed % 2**31,
            thinkingConfig=thinking,
            maxOutputTokens=request.max_tokens,
        ),
    )


def _owner(request: Request) -> str:
    return f"gemini:{request.model}"


def _contents(request: Request) -> list[Json]:
    """The results of one turn's calls make one content. An id goes back only if it was Gemini's own."""
    contents: list[Json] = []
    names, ids = call_names(request), set[str | None]()
    for message in request.messages:
        if message.role == "tool":
            id, result = message.tool_call_id, {"error" if message.is_error else "output": message.content}
            if not contents or "functionResponse" not in contents[-1]["parts"][-1]:
                contents.append({"role": "user", "parts": []})
            response = given(id=id if id in ids else None, name=names.get(id), response=result)
            contents[-1]["parts"].append({"functionResponse": response})
        elif message.role != "system":
            parts = list(_parts(message, _owner(request)))
            ids = {part["functionCall"].get("id") for part in parts if "functionCall" in part}
            contents.append({"role": "model" if message.role == "assistant" else "user", "parts": parts})
    return contents


def _parts(message: Message, owner: str) -> Iterator[Json]:
    stand_in = None if message.opaque.get("owner") == owner else _UNSIGNED
    for piece, kept in pieces(message, owner):
        signature = kept.get("thoughtSignature")
        if isinstance(piece, ToolCall):
            call = given(
                id=piece.id if kept.get("has_id") else None, name=piece.name, args=arguments_of(piece)
            )
            yield given(functionCall=call, thoughtSignature=signature or stand_in)
            stand_in = None
        elif piece is None:
            yield kept
        elif piece or signature:
            yield given(text=piece, thoughtSignature=signature)
    if is_silent(message):
        yield {"text": NOTHING}


def reply(chunks: Iterable[types.GenerateContentResponse], request: Request) -> Reply:
    parts: list[types.Part] = []
    usage, reason, detail = types.GenerateContentResponseUsageMetadata(), None, None
    for chunk in chunks:
        usage = chunk.usage_metadata or usage
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            raise declined(
                f"the prompt was blocked ({chunk.prompt_feedback.block_reason.value})", billed=False
            )
        for candidate in (chunk.candidates or [])[:1]:
            parts += (candidate.content and candidate.content.parts) or []
            if candidate.finish_reason:
                reason, detail = candidate.finish_reason.value, candidate.finish_message
    if reason is None:
        raise ValueError(UNFINISHED)
    if reason not in ("STOP", *_CUT_OFF):
        cause = f"{reason} ({detail})" if detail else reason
        raise ValueError(f"it stopped with {cause}") if reason in _GARBLED else declined(cause)
    return Reply(
        samples=(_turn(parts).message(_owner(request)),),
        input_tokens=_count(usage.prompt_token_count),
        output_tokens=_count(usage.candidates_token_count) + _count(usage.thoughts_token_count),
        cached_tokens=_count(usage.cached_content_token_count),
        truncated=reason in _CUT_OFF,
    )


def _count(tokens: int | None) -> int:
    return max(tokens or 0, 0)


def _turn(parts: Iterable[types.Part]) -> Turn:
    """Streamed text is joined, but a signature stays on the part that bore it."""
    turn, text = Turn(), ""
    for part in parts:
        signed = given(thoughtSignature=base64.b64encode(part.thought_signature or b"").decode() or None)
        if not (signed or part.function_call):
            text += "" if part.thought else part.text or ""
            continue
        turn.say(text)
        text = ""
        if call := part.function_call:
            turn.call(call.id, call.name, json.dumps(call.args or {}), has_id=bool(call.id), **signed)
        elif part.thought:
            turn.keep(text=part.text or "", thought=True, **signed)
        else:
            turn.say(part.text or "", **signed)
    turn.say(text)
    return turn
