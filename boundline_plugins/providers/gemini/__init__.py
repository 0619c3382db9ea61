"""The `gemini` provider: Google's Gemini Developer API."""

from typing import Literal

import attrs
from attrs.validators import ge, optional

from boundline_core.api import Provider, Reply, Request, Services, hookimpl
from boundline_plugins._shared.providers.servers import Vendor

GEMINI = Vendor(
    name="gemini",
    key_variable="GEMINI_API_KEY",
    address_variable="GOOGLE_GEMINI_BASE_URL",
    address="https://generativelanguage.googleapis.com",
    extra="gemini",
)


@attrs.frozen(kw_only=True)
class Options:
    reasoning_effort: Literal["minimal", "low", "medium", "high", "xhigh"] | None = None
    thinking_budget: int | None = attrs.field(default=None, validator=optional(ge(0)))


def ask(request: Request, services: Services) -> Reply:
    server = GEMINI.connect(request.model, services)
    from boundline_plugins.providers.gemini.client import Client

    return Client(server, request.model, services).ask(request)


@hookimpl
def boundline_providers() -> list[Provider]:
    return [
        Provider(
            name="gemini", ask=ask, ready=GEMINI.ready, key_variable=GEMINI.key_variable, options=Options
        )
    ]
