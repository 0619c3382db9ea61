"""Asking a model for an opinion, which it must submit by calling a tool.

A reply in text never counts, as it may only quote what the model was shown.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import attrs

from boundline_core.api import Finding, Message, PluginEvent, Reply, Request, Services, ToolSpec, dump, load
from boundline_plugins._shared import schemas

T = TypeVar("T")
REPAIRS = 1


class Unusable(Exception):
    """No opinion is to be had. The message is the cause, as a clause."""


class OpinionGiven(PluginEvent, kind="opinion.given"):
    """A model has given an opinion, which is used again instead of asking twice."""

    key: str  # a hash of its subject
    opinion: Any  # in the form of the plugin that asked


def submitted(services: Services, request: Request, read: Callable[[Any], T]) -> T:
    """Ask, and return what `read` makes of the arguments to the request's one tool.

    If `read` refuses them with `ValueError`, the model is told why and may try again.
    """
    (tool,) = request.tools
    effects = services.branch(key_of(request)).effects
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
    return schemas.parse_json(calls.pop(), _allowing_extra_fields(tool.parameters))


def _allowing_extra_fields(schema: Any) -> Any:
    """Return the schema without `additionalProperties`, as a field that nobody asked for does no harm."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: _allowing_extra_fields(value) for key, value in schema.items() if key != "additionalProperties"
    }


def complaints(reply: Message, text: str) -> list[Message]:
    """Return an answer to each call in a reply that was of no use; or to the reply, if it made none."""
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
    """Return the session's opinion on `subject`, or else a new one. Asking twice would be a re-roll.

    One that is not whole is replaced once the model is allowed to read more.
    """
    limits = services.settings.review.max_parts, services.settings.context_window
    whole_key, partial_key = key_of(subject), key_of([subject, limits])
    for given in services.events_of(OpinionGiven):
        if given.key in (whole_key, partial_key):
            return load(given.opinion, kind)
    opinion = form()
    key = whole_key if is_whole(opinion) else partial_key
    recorded = services.emit(OpinionGiven(summary=str(opinion), key=key, opinion=opinion))
    (redacted,) = OpinionGiven.among([recorded])  # which is what a resumed run would get
    return load(redacted.opinion, kind)


def undecided(message: str, severity: Literal["blocker", "risk", "warning", "observation"]) -> Finding:
    """Return the finding of a guardian with no opinion. A person decides, unless it only warns."""
    return Finding(message=message, rule="undecided", severity="risk" if severity == "blocker" else severity)


def key_of(subject: Any) -> str:
    return hashlib.sha256(json.dumps(dump(subject), sort_keys=True).encode()).hexdigest()[:12]
