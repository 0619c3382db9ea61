"""The `anthropic` provider: the Messages API."""

from typing import Literal

import attrs
from attrs.validators import ge, optional

from boundline_core.api import Provider, Reply, Request, Services, hookimpl
from boundline_plugins._shared.providers.servers import Vendor

ANTHROPIC = Vendor(
    name="anthropic",
    key_variable="ANTHROPIC_API_KEY",
    address_variable="ANTHROPIC_BASE_URL",
    address="https://api.anthropic.com",
    extra="anthropic",
)


@attrs.frozen(kw_only=True)
class Options:
    thinking: Literal["default", "adaptive", "disabled"] = "default"
    thinking_budget: int | None = attrs.field(default=None, validator=optional(ge(1024)))
    reasoning_effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


def ask(request: Request, services: Services) -> Reply:
    server = ANTHROPIC.connect(request.model, services)
    from boundline_plugins.providers.anthropic.client import Client

    return Client(server, request.model, services).ask(request)


@hookimpl
def boundline_providers() -> list[Provider]:
    variable = ANTHROPIC.key_variable
    return [
        Provider(name="anthropic", ask=ask, ready=ANTHROPIC.ready, key_variable=variable, options=Options)
    ]
