"""Sending a request, with everything that the SDK would do of its own accord turned off."""

import functools
import json
import math
import re

import attrs
from google import genai
from google.genai import errors, types

from boundline_core.api import Reply, Request, Services
from boundline_plugins._shared.exchanges import exchange, http
from boundline_plugins._shared.pauses import paused
from boundline_plugins._shared.quirks import is_cap_too_high, quirks_of
from boundline_plugins._shared.refusals import Refusal
from boundline_plugins._shared.servers import Server
from boundline_plugins._shared.wire import encode
from boundline_plugins.gemini.contents import body, reply


class Asker:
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
        wire = body(attrs.evolve(request, max_tokens=self._quirks.cap(request.max_tokens)))
        config = types.GenerateContentConfig(
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            automatic_continuation=False,
            http_options=types.HttpOptions(
                timeout=math.ceil(1000 * self._services.settings.request_timeout),
                extra_body=json.loads(encode(wire)),
            ),
        )
        try:
            chunks = self._client.models.generate_content_stream(
                model=str(request.model), contents="", config=config
            )
            return reply(chunks, request)
        except errors.APIError as error:
            raise Refusal(error.details) from None

    def _adapt(self, request: Request, refusal: Refusal) -> Request | None:
        if self._quirks.lower_ceiling(refusal, request.max_tokens):
            return request
        if is_cap_too_high(refusal, request.max_tokens):
            return attrs.evolve(request, max_tokens=None)
        return None


@functools.cache
def _client(server: Server) -> genai.Client:
    options = types.HttpOptions(base_url=server.address, httpx_client=http(server.address))
    return genai.Client(vertexai=False, api_key=server.key, http_options=options)
