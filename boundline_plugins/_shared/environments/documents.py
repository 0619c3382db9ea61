"""Reading a project's own settings, which may be missing or half written."""

import tomllib
from pathlib import Path
from typing import Any


def read_toml(file: Path) -> dict[str, Any]:
    """Return what a file says, or nothing if it cannot be read. Its own tool will say why."""
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def value_at(document: Any, *keys: str) -> Any:
    """Return the value under these nested keys, or None."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document
