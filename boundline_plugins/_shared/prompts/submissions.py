"""Asking a model for an opinion, which it must submit by calling a tool.

A reply in text never counts, as it may only quote what the model was shown.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import attrs

from boundline_core.api import Finding, Message, Reply, Request, Services, ToolSpec, dump, load
from boundline_plugins._shared import schemas

T = TypeVar("T")
REPAIRS = 1


class Unusable(Exception):
    """No opinion is to be had. The message is the cause, as a clause."""


def submitted(services: Services, request: Request, read: Callable[[Any], T]) -> T:
    """What `read` makes of the arguments to the request's one tool. It may refuse them with `ValueError`."""
    (tool,), effects = request.tools, services.branch(key_of(request)).effects
    for _ in range(REPAIRS + 1):
        reply = effects.ask(request)
        try:
            return read(_arguments(reply, tool))
        except ValueError as error:
            problem = str(error)
        answers = complaints(reply.message, f"That is not usable: {problem}. Call {tool.name} once.")
        request = attrs.evolve(
            request, messages=(*request.messages, *reply.inserted, reply.message, *answers)
        )
    raise Unusable(problem)


def _arguments(reply: Reply, tool: ToolSpec) -> Any:
    calls = {call.arguments for call in reply.message.tool_calls if call.name == tool.name}
    if reply.truncated:
        raise ValueError("the reply was cut off at its length limit")
    if len(calls) != 1:
        raise ValueError(f"the reply {'has several calls to' if calls else 'does not call'} {tool.name}")
    return schemas.parse_json(calls.pop(), _open(tool.parameters))


def _open(schema: Any) -> Any:
    """A field that nobody asked for spoils no opinion."""
    if not isinstance(schema, dict):
        return schema
    return {key: _open(value) for key, value in schema.items() if key != "additionalProperties"}


def complaints(reply: Message, text: str) -> list[Message]:
    """An answer to each call in a reply that was of no use; or to the reply, if it made none."""
    answers = [
        Message(role="tool", tool_call_id=call.id, content=text, is_error=True) for call in reply.tool_calls
    ]
    return answers or [Message(role="user", content=text)]


def once(
    services: Services,
    subject: Any,
    kind: type[T],
    form: Callable[[], T],
    *,
    is_whole: Callable[[T], bool] = lambda opinion: True,
) -> T:
    """The opinion on `subject` that the session has, or else a new one. Asking twice would be a re-roll.

    One that is not whole gives way once the model is allowed to read more.
    """
    reach = services.settings.review.max_parts, services.settings.context_window
    keys = key_of(subject), key_of([subject, reach])
    event = next((each for each in services.events("opinion.given") if each.data["key"] in keys), None)
    if event is None:
        opinion = form()
        key = keys[0] if is_whole(opinion) else keys[1]
        event = services.record("opinion.given", str(opinion), key=key, opinion=dump(opinion))
    return load(event.data["opinion"], kind)


def undecided(message: str, severity: Literal["blocker", "risk", "warning", "observation"]) -> Finding:
    """What a guardian that has no opinion says. A person decides, unless it could only have warned."""
    return Finding(message=message, rule="undecided", severity="risk" if severity == "blocker" else severity)


def key_of(subject: Any) -> str:
    return hashlib.sha256(json.dumps(dump(subject), sort_keys=True).encode()).hexdigest()[:12]
