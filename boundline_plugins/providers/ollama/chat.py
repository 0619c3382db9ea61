"""The shapes of `/api/chat`."""

import json
from collections.abc import Iterable, Mapping

from boundline_core.api import Message, Reply, Request, dump
from boundline_plugins._shared.providers.messages import Turn, arguments_of, call_names, with_draft
from boundline_plugins._shared.providers.wire import UNFINISHED, Json, field, given, tables


def body(request: Request, context: int, thinking: bool | str | None) -> Json:
    names = call_names(request)
    return given(
        model=request.model,
        stream=True,
        truncate=False,
        shift=False,
        think=thinking,
        tools=[{"type": "function", "function": dump(tool)} for tool in request.tools] or None,
        messages=[_wire(message, names) for message in request.messages],
        options=given(  # last, since a budget's cap changes with each request
            num_ctx=context,
            temperature=request.temperature,
            seed=request.seed,
            num_predict=request.max_tokens,
        ),
    )


def _wire(message: Message, names: Mapping[str | None, str]) -> Json:
    if message.role != "assistant":
        id = message.tool_call_id
        return given(role=message.role, content=message.content, tool_name=names.get(id), tool_call_id=id)
    calls = [
        {"id": call.id, "function": {"name": call.name, "arguments": arguments_of(call)}}
        for call in message.tool_calls
    ]
    thinking = message.opaque.get("thinking")
    return given(role="assistant", content=with_draft(message), thinking=thinking, tool_calls=calls or None)


def reply(events: Iterable[Json]) -> Reply:
    turn, thinking = Turn(), ""
    for event in events:
        message = field(event, "message", dict)
        turn.say(field(message, "content", str))
        thinking += field(message, "thinking", str)
        for call in tables(message, "tool_calls"):
            function = field(call, "function", dict)
            arguments = function.get("arguments") or {}
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            turn.call(field(call, "id", str), field(function, "name", str), text)
        if field(event, "done", bool):
            return Reply(
                samples=(turn.message("ollama", thinking=thinking),),
                input_tokens=field(event, "prompt_eval_count", int),
                output_tokens=field(event, "eval_count", int),
                truncated=event.get("done_reason") == "length",
            )
    raise ValueError(UNFINISHED)
