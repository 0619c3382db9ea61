"""Reading settings files."""

import json
import re
from typing import Any

import tomli

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[]}}])")


def without_comments(text: str) -> str:
    """JSON in which each line keeps its number."""
    return _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)


def loose_json(text: str) -> Any:
    """JSON that may have comments and trailing commas."""
    return json.loads(_LAST_COMMA.sub(lambda match: match[1] or "", without_comments(text)))


def section(name: str, content: bytes | None, key: str | None) -> Any:
    """The part of a file under the dotted `key`, or without one its text. None if there is no such part.

    A malformed file that mentions the key is all returned, so that the tool itself will object.
    """
    if content is None:
        return None
    text = content.decode("utf-8-sig", "replace")
    if key is None:
        return text
    if key not in text:
        return None
    try:
        if not name.endswith((".toml", ".json")):
            return {title: body for title, body in _ini(text).items() if title.startswith(key)} or None
        found = tomli.loads(text) if name.endswith(".toml") else json.loads(text)
        for part in key.split("."):
            found = found[part]
    except (KeyError, TypeError):
        return None
    except (ValueError, RecursionError):
        return text
    return found


def _ini(text: str) -> dict[str, dict[str, str]]:
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {title: dict(parser[title]) for title in parser.sections()}
