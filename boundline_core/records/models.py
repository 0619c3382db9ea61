"""Requests to models, and their replies."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs
from attrs.validators import min_len

from boundline_core.records.settings import Role


@attrs.frozen(kw_only=True)
class ToolCall:
    """A model's call of a tool."""

    id: str
    name: str
    arguments: str  # JSON as the model wrote it, unchecked


@attrs.frozen(kw_only=True)
class Message:
    """One turn in a conversation with a model."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False  # the call that it answers was refused, or failed
    opaque: Mapping[str, Any] = attrs.Factory(dict)  # a provider's own fields, handed back untouched


@attrs.frozen(kw_only=True)
class ToolSpec:
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON Schema


@attrs.frozen(kw_only=True)
class Request:
    """A question for a model. A provider may ignore `prefill` and return fewer `samples`."""

    messages: tuple[Message, ...]
    model: str | None = None  # PROVIDER:NAME; by default, the model for the `role`
    role: Role = "work"
    tools: tuple[ToolSpec, ...] = ()
    samples: int = 1
    prefill: str = ""  # how each reply must begin
    stop: tuple[str, ...] = ()  # text that ends a prefilled reply
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None


@attrs.frozen(kw_only=True)
class Reply:
    """A model's answer to a request, with the tokens that it took."""

    samples: tuple[Message, ...] = attrs.field(validator=min_len(1))
    input_tokens: int = 0  # with those that were read from a cache, or written to one
    output_tokens: int = 0  # with those spent on reasoning
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    truncated: bool = False
    #: The guardians' warnings, which the core put at the request's end. Keep them in the conversation.
    inserted: tuple[Message, ...] = ()

    @property
    def message(self) -> Message:
        return self.samples[0]


@attrs.frozen(kw_only=True)
class Usage:
    """What an outside agent says that it has used."""

    model: str  # AGENT:NAME, or only the agent
    input_tokens: int = 0  # with those that were read from a cache, or written to one
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # in dollars; by default, the model's price decides


def tokens_in(messages: Sequence[Message]) -> int:
    """A count on the high side, for before a provider has counted."""
    size = sum(len(each.content) + sum(len(call.arguments) for call in each.tool_calls) for each in messages)
    size += sum(len(str(each.opaque)) for each in messages if each.opaque)
    return size // 3 + 4 * len(messages)
