"""Reading the secrets out of a file of settings, whatever its language."""

import re
from collections.abc import Iterator

from boundline_core.api import is_secret
from boundline_plugins._shared.secrets.patterns import find_secrets, is_random

MOST_OF_ONE_NAME = 5  # more random values under a plain name are the ids in a log or a dump, and no keys
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,100}+)"
_QUOTED = r"""(?:"(?P<double>(?:[^"\\\n]|\\.){0,8000}+)"|'(?P<single>[^'\n]{0,8000}+)')"""
_SETTINGS = (
    # In code, also with a type, as a pair of arguments, or as the value of a dictionary.
    re.compile(
        rf"""{_NAME}["']?\]?(?::[ ]?\w{{1,10}}+[ ]?(?==))?[ \t]*+(?::=|=>|[=:,])\s{{0,20}}+[bru(]?{_QUOTED}"""
    ),
    # To the end of the line or a comment.
    re.compile(rf"""{_NAME}["']?[ \t]*+[=:][ \t]*+(?!["'])(?P<bare>(?:\S|[ \t](?!\#))++)"""),
    # One of several on a line, or a field of `.netrc`.
    re.compile(rf"""{_NAME}(?:=|(?<=password)[ \t]++)(?P<bare>[^\s"';&]++)(?=[\s;&]|\Z)"""),
    re.compile(r"<(?P<name>[\w.-]{1,100}+)>(?P<single>[^<\n]{1,8000}+)</"),
    re.compile(r'''(?:key|name)="(?P<name>[\w.-]{1,100}+)"\s++value="(?P<single>[^"\n]{1,8000}+)"'''),
)
_LONE_KEY = re.compile(r"[\w+/-]{20,}+={0,2}")
_HASH = re.compile(r"[\da-f]{40}|[\da-f]{64}|sha\d+[-:=].*")
_CODE = re.compile(r"[\s(\[{]|^[A-Za-z_]\w*(\.\w+)+[,;]?$|^[A-Za-z_]+[,;]$")


def secrets_in(text: str, *, among_secrets: bool) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each secret. `among_secrets` says that it is a file like `.env`."""
    if _LONE_KEY.fullmatch(whole := text.strip()):
        if among_secrets or (is_random(whole, 20) and not _HASH.fullmatch(whole)):
            yield "key", whole
        return
    unnamed: dict[str, set[str]] = {}
    for name, value, quoting in _settings(text):
        if quoting == "bare" and not among_secrets and _CODE.search(value):
            continue
        secrets = _named_secrets(name, value, among_secrets)
        if secrets is None and _is_unnamed_key(value, among_secrets):
            unnamed.setdefault(name, set()).add(value)
        for secret in secrets or ():
            yield name, secret
            if quoting == "double" and "\\" in secret:
                yield name, re.sub(r"""\\(["'\\$])""", r"\1", secret)
    for name, values in unnamed.items():
        if among_secrets or len(values) <= MOST_OF_ONE_NAME:
            yield from ((name, value) for value in sorted(values))


def _settings(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield the name, the value and the way of quoting of whatever reads as a setting."""
    for pattern in _SETTINGS:
        for match in pattern.finditer(text):
            quoting = str(match.lastgroup)
            yield match["name"], match[quoting].strip(), quoting


def _named_secrets(name: str, value: str, among_secrets: bool) -> list[str] | None:
    """Return the secrets that its name or its shape gives away, or None if neither says anything."""
    if parts := [value[each.start : each.end] for each in find_secrets(value)]:  # as in an address
        return [part for part in parts if is_secret("password", part, among_secrets=True)]
    if not among_secrets and _HASH.fullmatch(value) and name.lower() == "key":  # of a cache
        return []
    return [value] if is_secret(name, value, among_secrets=among_secrets) else None


def _is_unnamed_key(value: str, among_secrets: bool) -> bool:
    if among_secrets:
        return is_random(value, 20) and is_secret("token", value)
    return bool(_LONE_KEY.fullmatch(value)) and is_random(value, 20) and not value.islower()
