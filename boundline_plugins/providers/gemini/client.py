"""Sending a request, with everything that the SDK would do of its own accord turned off."""

import functools
import json
import math
import re
from collections.abc import Iterable, Iterator

import attrs
from google import genai
from google.genai import errors, types

from boundline_core.api import Reply, Request, Services
from boundline_plugins._shared.providers.errors import paused
from boundline_plugins._shared.providers.http import exchange, http
from boundline_plugins._shared.providers.quirks import is_cap_too_high, quirks_of
from boundline_plugins._shared.providers.refusals import Refusal
from boundline_plugins._shared.providers.servers import Server
from boundline_plugins._shared.providers.wire import Json, encode
from boundline_plugins.providers.gemini.contents import body, reply


class Client:
    def __init__(self, server: Server, model: str | None, services: Services) -> None:
        self._server, self._services = server, services
        self._client = _client(server)
        self._quirks = quirks_of(server.address, model)

    def ask(self, request: Request) -> Reply:
        if not re.fullmatch(r"[\w-]+([./][\w-]+)*", str(request.model)):  # it becomes part of the address
            raise paused("provider_error", f"No model is named {request.model!r}.", self._server.if_unknown)
        return exchange(self._server, request, self._services, self._send, self._adapt)

    def _send(self, request: Request) -> Reply:
        """The body goes as `extra_body`, which spares a long conversation the SDK's conversions."""
        wire = body(attrs.evolve(request, max_tokens=self._quirks.cap(request.max_tokens)), self._thinking())
        settings = self._services.settings
        config = types.GenerateContentConfig(
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            automatic_continuation=False,
            http_options=types.HttpOptions(
                api_version="v1beta" if str(request.model).endswith("-latest") else None,  # v1 has no aliases
                timeout=math.ceil(1000 * settings.silence_timeout),
                # Or the SDK would have the server end the whole reply after `timeout`.
                headers={"X-Server-Timeout": str(math.ceil(settings.request_timeout))},
                extra_body=json.loads(encode(wire)),
            ),
        )
        chunks = self._client.models.generate_content_stream(
            model=str(request.model), contents="", config=config
        )
        return reply(_with_refusals(chunks), request)

    def _thinking(self) -> Json | None:
        """The API takes a budget or a level, and refuses both together."""
        options = self._services.options
        if options.thinking_budget is not None:
            return {"thinkingBudget": options.thinking_budget}
        return {"thinkingLevel": options.reasoning_effort.upper()} if options.reasoning_effort else None

    def _adapt(self, request: Request, refusal: Refusal) -> Request | None:
        if self._quirks.lower_ceiling(refusal, request.max_tokens):
            return request
        if is_cap_too_high(refusal, request.max_tokens):
            return attrs.evolve(request, max_tokens=None)
        return None


def _with_refusals(
    chunks: Iterable[types.GenerateContentResponse],
) -> Iterator[types.GenerateContentResponse]:
    """Yield the chunks, and raise the SDK's errors as `Refusal`."""
    has_output = False
    try:
        for chunk in chunks:
            has_output = has_output or bool(chunk.parts)
            yield chunk
    except errors.APIError as error:
        refusal = Refusal(error.details)
        refusal.follows_output = has_output
        raise refusal from None


@functools.cache
def _client(server: Server) -> genai.Client:
    options = types.HttpOptions(
        base_url=server.base,
        httpx_client=http(server.address),
        async_client_args={"trust_env": False},  # never used, yet it would be built with every proxy
    )
    return genai.Client(vertexai=False, api_key=server.key, http_options=options)
