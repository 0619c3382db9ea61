"""Finding the API and the parameters that a model's server accepts."""

import functools

import attrs
import httpx2
import openai

from boundline_core.api import Reply, Request, Services
from boundline_plugins._shared.providers.http import exchange, http
from boundline_plugins._shared.providers.quirks import is_cap_too_high, quirks_of
from boundline_plugins._shared.providers.refusals import OVERFLOW, Refusal
from boundline_plugins._shared.providers.servers import Server
from boundline_plugins._shared.providers.wire import Json, encode, events
from boundline_plugins.providers.openai import chat, responses

#: The parameters that can be left out, and how a server names each.
_OPTIONAL = {
    "temperature": r"\btemperature\b",
    "seed": r"\bseed\b",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream(ing)?\b",
    "include": r"encrypted.content.{0,20} not supported",
    "max_tokens": r"max_tokens.*max_completion_tokens|un(supported|known|recognized).{0,40}max_tokens",
}


class Client:
    def __init__(self, server: Server, model: str | None, services: Services) -> None:
        self._server, self._services = server, services
        self._client = _client(server)
        self._quirks = quirks_of(server.address, model)
        self._sent: Json = {}

    def ask(self, request: Request) -> Reply:
        return exchange(self._server, request, self._services, self._send, self._adapt)

    def _send(self, request: Request) -> Reply:
        """Post the request, bypassing the SDK's typed methods, which are slow over a long conversation."""
        refused, options = self._quirks.refused, self._services.options
        needs_responses = "chat" in refused or self._server.base.endswith(responses.PATH)
        api = responses if options.api == "responses" or (options.api == "auto" and needs_responses) else chat
        capped = attrs.evolve(request, max_tokens=self._quirks.cap(request.max_tokens))
        body = api.body(capped, options.reasoning_effort)
        if "max_tokens" in refused:
            body = {"max_completion_tokens" if name == "max_tokens" else name: body[name] for name in body}
        self._sent = {name: value for name, value in body.items() if name not in refused}
        response = self._client.post(
            api.PATH,
            content=encode(self._sent),
            cast_to=httpx2.Response,
            stream=True,
            options={"timeout": self._services.settings.silence_timeout},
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
        for name, pattern in _OPTIONAL.items():
            if name in self._sent and refusal.says(pattern):
                quirks.refused |= {name, "stream_options"} if name == "stream" else {name}
                return request
        return None


@functools.cache
def _client(server: Server) -> openai.OpenAI:
    """Make the SDK's client. The address may end in an API's path, as those in Azure's portal do."""
    is_azure = "api-version=" in server.address
    is_token = server.key.startswith("eyJ")  # Azure takes a JWT as a bearer, and a key in its own header
    return openai.OpenAI(
        base_url=server.base.removesuffix(chat.PATH).removesuffix(responses.PATH),
        api_key=server.key,
        default_headers={"api-key": server.key} if is_azure and not is_token else None,
        max_retries=0,
        http_client=http(server.address),
    )
