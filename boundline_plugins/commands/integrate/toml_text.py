"""Editing one table of a TOML text, so that the rest stays as it is."""

import contextlib
import re
import tomllib
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Table


def load(text: bytes) -> dict[str, Any]:
    """Raises `ValueError` with the cause."""
    try:
        return tomllib.loads(text.decode())
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}") from None


def add(text: bytes, key: str, name: str, table: Mapping[str, Any]) -> bytes:
    """As `[key.name]` at the end, where it parts no comment from its subject."""
    added = tomlkit.dumps({key: {name: table}})
    if text:
        added = ("\n" if text.endswith(b"\n") else "\n\n") + added
    newline = "\r\n" if b"\r\n" in text else "\n"
    longer = text + added.replace("\n", newline).encode()
    with contextlib.suppress(ValueError):  # no header can add to an inline table
        load(longer)
        return longer
    document: Any = tomlkit.parse(text)
    inline = tomlkit.inline_table()
    inline.update(table)
    document[key][name] = inline
    return tomlkit.dumps(document).encode()


def put(text: bytes, keys: tuple[str, str, str], value: Any) -> bytes:
    document: Any = tomlkit.parse(text)
    document[keys[0]][keys[1]][keys[2]] = value
    return tomlkit.dumps(document).encode()


def drop(text: bytes, key: str, name: str) -> bytes:
    """To tomlkit, the comments above the next table are part of this one. So it is emptied first."""
    document: Any = tomlkit.parse(text)
    _empty(document[key][name])
    header = rf"(?m)(^\r?\n)?^[ \t]*\[{key}\.{name}(\.[^]\n]+)?\][ \t]*(\r?\n|\Z)"
    document = tomlkit.parse(re.sub(header, "", tomlkit.dumps(document)))
    if name in document.get(key, ()):
        del document[key][name]
    return tomlkit.dumps(document).encode()


def _empty(table: Any) -> None:
    if not isinstance(table, Table):
        return
    for key in list(table):
        if isinstance(table[key], Table):
            _empty(table[key])
        else:
            del table[key]
