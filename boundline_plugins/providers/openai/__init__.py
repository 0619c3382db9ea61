"""The `openai` provider: Chat Completions or Responses, at OpenAI or any compatible address."""

from typing import Literal

import attrs

from boundline_core.api import Provider, Reply, Request, Services, hookimpl
from boundline_plugins._shared.providers.servers import Vendor

OPENAI = Vendor(
    name="openai",
    key_variable="OPENAI_API_KEY",
    address_variable="OPENAI_BASE_URL",
    address="https://api.openai.com/v1",
)


@attrs.frozen(kw_only=True)
class Options:
    api: Literal["auto", "chat", "responses"] = "auto"
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None


def ask(request: Request, services: Services) -> Reply:
    from boundline_plugins.providers.openai.client import Client

    return Client(OPENAI.connect(request.model, services), request.model, services).ask(request)


@hookimpl
def boundline_providers() -> list[Provider]:
    return [
        Provider(
            name="openai", ask=ask, ready=OPENAI.ready, key_variable=OPENAI.key_variable, options=Options
        )
    ]
