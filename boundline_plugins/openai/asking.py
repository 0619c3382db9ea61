"""Finding the API and the parameters that a model's server accepts."""

import functools

import attrs
import httpx2
import openai

from boundline_core.api import Reply, Request, Services
from boundline_plugins._shared.exchanges import exchange, http
from boundline_plugins._shared.quirks import is_cap_too_high, quirks_of
from boundline_plugins._shared.refusals import OVERFLOW, Refusal
from boundline_plugins._shared.servers import Server
from boundline_plugins._shared.wire import Json, encode, events
from boundline_plugins.openai import chat, responses

#: What can be done without, and how a server names it.
_DISPENSABLE = {
    "temperature": r"\btemperature\b",
    "seed": r"\bseed\b",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream(ing)?\b",
    "include": r"encrypted.content.{0,20} not supported",
    "max_tokens": r"max_tokens.*max_completion_tokens|un(supported|known|recognized).{0,40}max_tokens",
}


class Asker:
    def __init__(self, server: Server, model: str | None, services: Services) -> None:
        self._server, self._services = server, services
        self._client = _client(server)
        self._quirks = quirks_of(server.address, model)
        self._sent: Json = {}

    def ask(self, request: Request) -> Reply:
        return exchange(self._server, request, self._services, self._send, self._adapt)

    def _send(self, request: Request) -> Reply:
        """Past the SDK's typed methods, which are slow over a long conversation."""
        refused, chosen = self._quirks.refused, self._services.options.api
        api = responses if chosen == "responses" or (chosen == "auto" and "chat" in refused) else chat
        body = api.body(attrs.evolve(request, max_tokens=self._quirks.cap(request.max_tokens)))
        if "max_tokens" in refused:
            body = {"max_completion_tokens" if name == "max_tokens" else name: body[name] for name in body}
        self._sent = {name: value for name, value in body.items() if name not in refused}
        response = self._client.post(
            api.PATH,
            content=encode(self._sent),
            cast_to=httpx2.Response,
            stream=True,
            options={"timeout": self._services.settings.request_timeout},
        )
        reply: Reply = api.reply(events(response.iter_bytes()), request)
        return reply

    def _adapt(self, request: Request, refusal: Refusal) -> Request | None:
        quirks = self._quirks
        if refusal.says(r"v1/responses|the Responses API") and "messages" in self._sent:
            quirks.refused.add("chat")
            return request if self._services.options.api == "auto" else None
        if quirks.lower_ceiling(refusal, request.max_tokens):
            return request
        if is_cap_too_high(refusal, quirks.cap(request.max_tokens)):
            return attrs.evolve(request, max_tokens=None)
        if refusal.status == 404 or refusal.says(OVERFLOW):
            return None
        for name, pattern in _DISPENSABLE.items():
            if name in self._sent and refusal.says(pattern):
                quirks.refused |= {name, "stream_options"} if name == "stream" else {name}
                return request
        return None


@functools.cache
def _client(server: Server) -> openai.OpenAI:
    client = http(server.address)
    return openai.OpenAI(base_url=server.address, api_key=server.key, max_retries=0, http_client=client)
