"""A model's turn: gathered into a `Message`, and taken apart again for the next request."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from boundline_core.api import Message, Request, ToolCall
from boundline_plugins._shared.providers.wire import Json

NOTHING = "(empty)"  # several APIs refuse a message without content
#: A chat template may have opened the tag itself, so that only its end is seen.
_DRAFT = re.compile(
    r"(?ms)^[ \t]*<think>.*?(?:</think>\s*|\Z)|\A(?:(?!<think>).)*?</think>[ \t]*(?:\n\s*|\Z)"
)


class Turn:
    """Text, calls and reasoning in the order they came. `kept` fields are handed back with their piece."""

    def __init__(self) -> None:
        self._text = ""
        self._calls: list[ToolCall] = []
        self._layout: list[Json] = []

    def say(self, text: str, /, **kept: Any) -> None:
        if text or kept:
            self._text += text
            self._layout.append({"text": len(text), "kept": kept})

    def call(self, id: str | None, name: str | None, arguments: str, /, **kept: Any) -> None:
        if not name:
            raise ValueError("a tool call has no name")
        if not id or any(id == call.id for call in self._calls):
            id = f"call_{os.urandom(8).hex()}"
        self._calls.append(ToolCall(id=id, name=name, arguments=arguments.strip() or "{}"))
        self._layout.append({"call": True, "kept": kept})

    def keep(self, /, **kept: Any) -> None:
        self._layout.append({"kept": kept})

    def message(self, owner: str, **fields: Any) -> Message:
        """What was kept goes back only to the same `owner`."""
        opaque = {name: value for name, value in fields.items() if value}
        if any(slot["kept"] for slot in self._layout):
            opaque |= {"owner": owner, "layout": self._layout}
        text = self._text
        if "think>" in text and (drafts := _DRAFT.findall(text)):
            text, opaque["draft"] = _DRAFT.sub("", text), "".join(drafts)
        return Message(role="assistant", content=text, tool_calls=tuple(self._calls), opaque=opaque)


def pieces(message: Message, owner: str | None) -> Iterator[tuple[str | ToolCall | None, Json]]:
    """Each text, call or piece of reasoning (None), with the fields that were kept of it."""
    text, calls = message.content, iter(message.tool_calls)
    layout = message.opaque.get("layout", []) if message.opaque.get("owner") == owner else []
    last_text = next((slot for slot in reversed(layout) if slot.get("text")), None)
    for slot in layout:
        if "text" in slot:
            end = len(text) if slot is last_text else slot["text"]
            yield text[:end], slot["kept"]
            text = text[end:]
        elif "call" not in slot:
            yield None, slot["kept"]
        elif call := next(calls, None):
            yield call, slot["kept"]
    if text:
        yield text, {}
    yield from ((call, {}) for call in calls)


def is_silent(message: Message) -> bool:
    return not (message.content.strip() or message.tool_calls)


def with_draft(message: Message) -> str:
    """The text as the model wrote it, for a chat template to make of it what the model expects."""
    text = f"{message.opaque.get('draft', '')}{message.content}"
    return text + NOTHING if is_silent(message) else text


def instructions(request: Request) -> str:
    return "\n\n".join(message.content for message in request.messages if message.role == "system")


def call_names(request: Request) -> dict[str | None, str]:
    return {call.id: call.name for message in request.messages for call in message.tool_calls}


def arguments_of(call: ToolCall) -> Json:
    """An object, even if the model wrote none: a server would refuse the whole conversation."""
    try:
        arguments = json.loads(call.arguments, parse_constant=_refuse)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"malformed": call.arguments}


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
