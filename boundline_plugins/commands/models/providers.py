"""The installed providers, and where their keys come from."""

import contextlib
from typing import Any

from boundline_core.api import BoundlineError, Provider, Workspace
from boundline_plugins._shared.secrets import keys


def installed(workspace: Workspace) -> dict[str, Provider]:
    """By name. A broken one is left out: `boundline plugins` reports it."""
    registry, providers = workspace.plugins(), {}
    for name in sorted(registry.names(Provider.kind)):
        with contextlib.suppress(BoundlineError):
            providers[name] = registry.get(Provider, name)
    return providers


def key_facts(provider: Provider) -> dict[str, Any]:
    variable = provider.key_variable
    exported = variable and keys.exported_as(variable)
    stored = variable and keys.stored().get(variable)
    source = "environment" if exported else stored
    return {"provider": provider.name, "variable": exported or variable, "source": source, "stored": stored}


def key_words(facts: dict[str, Any]) -> str:
    if facts["source"] == "environment":
        overrides = ", which overrides the stored one" if facts["stored"] else ""
        return f"key from {facts['variable']}{overrides}"
    if facts["source"]:
        return f"key in {place(facts['source'])}"
    return f"no key ({facts['variable']})" if facts["variable"] else "needs no key"


def place(store: keys.Store) -> str:
    return "the system keyring" if store == "keyring" else str(keys.path())
