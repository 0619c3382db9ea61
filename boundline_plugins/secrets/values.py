"""Reading the secrets out of a file of settings, whatever its language."""

import re
from collections.abc import Iterator

from boundline_core.api import is_secret
from boundline_plugins._shared.secrets import find_secrets, is_random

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
    for pattern in _SETTINGS:
        for match in pattern.finditer(text):
            name, value = match["name"], match[str(match.lastgroup)].strip()
            if match.lastgroup == "bare" and not among_secrets and _CODE.search(value):
                continue
            for secret in _secrets_of(name, value, among_secrets):
                yield name, secret
                if match.lastgroup == "double" and "\\" in secret:
                    yield name, re.sub(r"""\\(["'\\$])""", r"\1", secret)


def _secrets_of(name: str, value: str, among_secrets: bool) -> list[str]:
    if parts := [value[each.start : each.end] for each in find_secrets(value)]:  # as in an address
        return [part for part in parts if is_secret("password", part, among_secrets=True)]
    if not among_secrets and _HASH.fullmatch(value) and name.lower() == "key":  # of a cache
        return []
    if is_secret(name, value, among_secrets=among_secrets):
        return [value]
    if among_secrets:
        is_unnamed_key = is_random(value, 20) and is_secret("token", value)
    else:
        is_unnamed_key = bool(_LONE_KEY.fullmatch(value)) and is_random(value, 20) and not value.islower()
    return [value] if is_unnamed_key else []
