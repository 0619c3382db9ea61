"""Reading a project's own settings, which may be missing or half written."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli


def read_toml(file: Path) -> dict[str, Any]:
    """Return what a file says, or nothing if it cannot be read. Its own tool will say why."""
    try:
        return tomli.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def read_json(file: Path) -> Any:
    """As `read_toml`, but None stands for nothing."""
    try:
        return json.loads(read_text(file))
    except (ValueError, RecursionError):
        return None


def read_yaml(file: Path) -> Any:
    """As `read_json`. Every value is read as text. The result is shared, and must not be changed."""
    text = read_text(file)
    return parse_yaml(text) if text else None


@functools.lru_cache(maxsize=256)  # each package of a repository reads the same workflows
def parse_yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def read_text(file: Path) -> str:
    """Return a file's text, or none if there is no such file."""
    try:
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    except OSError:
        return ""


def strings(value: object) -> list[str]:
    """Return the strings in a setting that may be one string or a list."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def value_at(document: Any, *keys: str) -> Any:
    """Return the value under these nested keys, or None."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def table_at(document: Any, *keys: str) -> dict[str, Any]:
    """Return the table under these nested keys, or an empty one if anything else is there."""
    value = value_at(document, *keys)
    return value if isinstance(value, dict) else {}


def by_name(packages: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the version of each package. One that is there more than once has them all."""
    versions = defaultdict(set)
    for name, version in packages:
        versions[name].add(version)
    return {name: " and ".join(sorted(filter(None, found))) for name, found in versions.items()}


def version_of(entry: object) -> str:
    """Return a dependency that is a version, or a table with a version or another source, as a phrase."""
    if not isinstance(entry, dict):
        return " or ".join(map(version_of, entry)) if isinstance(entry, list) else str(entry)
    rest = [f"{key} {version_of(value)}" for key, value in entry.items() if key != "version"]
    return " ".join(filter(None, [str(entry.get("version", "")), f"({'; '.join(rest)})" if rest else ""]))
