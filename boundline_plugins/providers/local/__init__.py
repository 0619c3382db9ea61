"""The `local` provider: a small Llama-family model, in this process, with no key.

`local:NAME` takes a name on the Hugging Face hub, or a folder.
"""

from pathlib import Path
from typing import Literal

import attrs

from boundline_core.api import BoundlineError, Provider, Reply, Request, Services, hookimpl
from boundline_plugins._shared import extras
from boundline_plugins.providers.local.cache import model_folder


@attrs.frozen(kw_only=True)
class Options:
    precision: Literal["auto", "int8", "float32"] = "auto"
    threads: int = attrs.field(default=0, validator=attrs.validators.ge(0))  # 0 lets the runtime choose


def ready(name: str, root: Path) -> None:
    extras.require("local", "A local model")
    model_folder(name, root)


def ask(request: Request, services: Services) -> Reply:
    from boundline_plugins.providers.local.cache import converted
    from boundline_plugins.providers.local.generation import generate

    if request.tools:
        raise BoundlineError(
            f"The model local:{request.model} cannot call tools.",
            code="tools_unsupported",
            next_command="boundline run --worker rewrite --planner direct",
        )
    return generate(converted(str(request.model), services), request, services)


@hookimpl
def boundline_providers() -> list[Provider]:
    return [Provider(name="local", ask=ask, ready=ready, options=Options, free=True)]
