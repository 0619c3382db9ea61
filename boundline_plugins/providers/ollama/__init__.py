"""The `ollama` provider, on Ollama's own API: the only one that sets a window and can refuse to truncate."""

import shlex
from pathlib import Path
from typing import Literal

import attrs
from attrs.validators import gt

from boundline_core.api import BoundlineError, Provider, Reply, Request, Services, hookimpl
from boundline_plugins._shared.providers.http import exchange, http
from boundline_plugins._shared.providers.servers import Server
from boundline_plugins._shared.providers.wire import encode, events, field, tables
from boundline_plugins.providers.ollama import chat
from boundline_plugins.providers.ollama.address import address

_LISTING_SECONDS = 2


@attrs.frozen(kw_only=True)
class Options:
    context_window: int = attrs.field(default=32_768, validator=gt(0))
    thinking: bool | None = None
    reasoning_effort: Literal["low", "medium", "high"] | None = None


def ready(name: str, root: Path) -> None:
    address()


def ask(request: Request, services: Services) -> Reply:
    pull = shlex.join(["ollama", "pull", str(request.model)])
    server = Server(address=address(), if_down="ollama serve", if_unknown=pull)
    client, options = http(server.address), services.options
    thinking = False if options.thinking is False else options.reasoning_effort or options.thinking

    def send(request: Request) -> Reply:
        with client.stream(
            "POST",
            f"{server.base}/api/chat",
            content=encode(chat.body(request, options.context_window, thinking)),
            headers={"Content-Type": "application/json"},
            timeout=services.settings.silence_timeout,
        ) as response:
            return chat.reply(events(response.raise_for_status().iter_bytes()))

    return exchange(server, request, services, send)


def models() -> list[str]:
    import httpx2

    try:
        server = Server(address=address())
        response = http(server.address).get(f"{server.base}/api/tags", timeout=_LISTING_SECONDS)
        listing = response.raise_for_status().json()
        return sorted(filter(None, (field(model, "name", str) for model in tables(listing, "models"))))
    except (httpx2.HTTPError, BoundlineError, ValueError, AttributeError):
        return []


@hookimpl
def boundline_providers() -> list[Provider]:
    return [Provider(name="ollama", ask=ask, ready=ready, free=True, models=models, options=Options)]
