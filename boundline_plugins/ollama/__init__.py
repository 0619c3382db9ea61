"""The `ollama` provider, on Ollama's own API: the only one that sets a window and can refuse to truncate."""

import shlex
from pathlib import Path

import attrs
from attrs.validators import gt

from boundline_core.api import BoundlineError, Provider, Reply, Request, Services, hookimpl
from boundline_plugins._shared.exchanges import exchange, http
from boundline_plugins._shared.servers import Server
from boundline_plugins._shared.wire import encode, events, field, tables
from boundline_plugins.ollama import chat
from boundline_plugins.ollama.address import address

_LISTING_SECONDS = 2


@attrs.frozen(kw_only=True)
class Options:
    context_window: int = attrs.field(default=32_768, validator=gt(0))
    thinking: bool | None = None


def ready(name: str, root: Path) -> None:
    address()


def ask(request: Request, services: Services) -> Reply:
    pull = shlex.join(["ollama", "pull", str(request.model)])
    server = Server(address=address(), if_down="ollama serve", if_unknown=pull)
    client = http(server.address)

    def send(request: Request) -> Reply:
        with client.stream(
            "POST",
            f"{server.address}/api/chat",
            content=encode(chat.body(request, services.options.context_window, services.options.thinking)),
            headers={"Content-Type": "application/json"},
            timeout=services.settings.request_timeout,
        ) as response:
            return chat.reply(events(response.raise_for_status().iter_bytes()))

    return exchange(server, request, services, send)


def models() -> list[str]:
    import httpx2

    try:
        base = address()
        listing = http(base).get(f"{base}/api/tags", timeout=_LISTING_SECONDS).raise_for_status().json()
        return sorted(filter(None, (field(model, "name", str) for model in tables(listing, "models"))))
    except (httpx2.HTTPError, BoundlineError, ValueError, AttributeError):
        return []


@hookimpl
def boundline_providers() -> list[Provider]:
    return [Provider(name="ollama", ask=ask, ready=ready, free=True, models=models, options=Options)]
