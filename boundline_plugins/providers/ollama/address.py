"""Where Ollama listens."""

import os
import re

from boundline_plugins._shared.providers.servers import checked

_PORTS = {"": "11434", "http": "80", "https": "443"}
_ANY = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def address() -> str:
    """As Ollama reads its variable: a scheme, a host and a port are each optional."""
    variable = "OLLAMA_BASE_URL" if os.environ.get("OLLAMA_BASE_URL", "").strip() else "OLLAMA_HOST"
    scheme, _, rest = os.environ.get(variable, "").strip(" \t\n\"'").rpartition("://")
    place, slash, path = rest.partition("/")
    if place.count(":") > 1 and re.fullmatch(r"[\da-fA-F:]+", place):
        place = f"[{place}]"
    host, port = place, _PORTS.get(scheme)
    if match := re.fullmatch(r"(.*):(\d+)", place):
        host, port = match.groups()
    url = f"{scheme or 'http'}://{_ANY.get(host, host)}:{port}{slash}{path}"
    return checked(url.rstrip("/").removesuffix("/v1"), variable, "http://127.0.0.1:11434")
