"""Sending a request, and adapting one that the model's limits rule out."""

import functools

import anthropic
import attrs
import httpx2

from boundline_core.api import Reply, Request, Services
from boundline_plugins._shared.providers.http import exchange, http
from boundline_plugins._shared.providers.messages import instructions
from boundline_plugins._shared.providers.quirks import quirks_of
from boundline_plugins._shared.providers.refusals import Refusal
from boundline_plugins._shared.providers.servers import Server
from boundline_plugins._shared.providers.wire import Json, encode, events, given
from boundline_plugins.providers.anthropic.messages import conversation, reply

_PATH = "/v1/messages"
_USUAL_CAP, _SHORTEST_CAP = 32_000, 1024  # the API demands one
_CACHED = {"type": "ephemeral"}
#: Where a prompt is marked for caching, best first. A gateway may know only the second, or neither.
_CACHE_MARKS = ("cache_control on the request", "cache_control on blocks")


class Client:
    def __init__(self, server: Server, model: str | None, services: Services) -> None:
        self._server, self._services = server, services
        self._client = _client(server)
        self._quirks = quirks_of(server.address, model)
        self._refused: set[str] = set()  # when the last request was sent; others may have learnt more since

    def ask(self, request: Request) -> Reply:
        request = attrs.evolve(request, max_tokens=request.max_tokens or _USUAL_CAP)
        return exchange(self._server, request, self._services, self._send, self._adapt)

    def _send(self, request: Request) -> Reply:
        cap, system = self._quirks.cap(request.max_tokens), instructions(request)
        messages, prefix = conversation(request, self._quirks.refused)
        tools = [
            {"name": t.name, "description": t.description, "input_schema": t.parameters}
            for t in request.tools
        ]
        effort = self._services.options.reasoning_effort
        self._refused = set(self._quirks.refused)
        on_request, on_blocks = (mark not in self._refused for mark in _CACHE_MARKS)
        mark = {"cache_control": _CACHED} if on_blocks else {}
        if messages and not on_request:
            blocks = messages[-1]["content"]
            blocks[-1] = blocks[-1] | mark
        body = given(
            model=request.model,
            stream=True,
            cache_control=_CACHED if on_request else None,  # the server moves it along with the conversation
            thinking=self._thinking(cap or 0),
            output_config={"effort": effort} if effort else None,
            tools=tools or None,
            system=[{"type": "text", "text": system, **mark}] if system.strip() else None,
            messages=messages,
            max_tokens=cap,  # last, since a budget's cap changes with each request
        )
        response = self._client.post(
            _PATH,
            content=encode(body),
            cast_to=httpx2.Response,
            stream=True,
            options={"timeout": self._services.settings.silence_timeout},
        )
        return reply(events(response.iter_bytes()), prefix)

    def _thinking(self, cap: int) -> Json | None:
        options = self._services.options
        if options.thinking_budget and options.thinking_budget < cap:
            return {"type": "enabled", "budget_tokens": options.thinking_budget}
        return None if options.thinking == "default" else {"type": options.thinking}

    def _adapt(self, request: Request, refusal: Refusal) -> Request | None:
        if self._quirks.lower_ceiling(refusal, request.max_tokens):
            return request
        if refusal.says("cache_control|prompt caching"):
            for mark in _CACHE_MARKS:
                if mark not in self._refused:
                    self._quirks.refused.add(mark)
                    return request
        if sizes := refusal.says(r"exceed context limit: (\d+) \+ \d+ > (\d+)"):
            room = int(sizes[2]) - int(sizes[1])
            return attrs.evolve(request, max_tokens=room) if room >= _SHORTEST_CAP else None
        if refusal.says(r"bound to a different conversation|signature.{0,20}thinking|thinking.*be modified"):
            owners = {each.opaque["owner"] for each in request.messages if "owner" in each.opaque}
            if owners - self._quirks.refused:
                self._quirks.refused |= owners
                return request
        return None


@functools.cache
def _client(server: Server) -> anthropic.Anthropic:
    is_token = server.key_variable == "ANTHROPIC_AUTH_TOKEN"
    return anthropic.Anthropic(
        base_url=server.base.removesuffix(_PATH),
        api_key=None if is_token else server.key,
        auth_token=server.key if is_token else None,
        max_retries=0,
        http_client=http(server.address),
    )
