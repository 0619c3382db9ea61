"""Finding the secrets that a command line spells out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from boundline_core.system.secrets.values import is_generated, is_secret

_VALUE = r"""(?=\\?"(?P<double>[^"\\]{,500}+)|'(?P<single>[^']{,500}+)|(?P<bare>[^\s"'\\;&|)]{1,500}+))"""
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,100}+)"
#: Each leaves the value unconsumed, as it may hold more, like the script of `sh -c`.
_NAMED = (
    re.compile(rf"{_NAME}(?:=|:-){_VALUE}"),
    re.compile(rf"(?<![\w.-])(?P<name>--?\w[\w.-]{{1,100}}+)[ \t]++(?!-){_VALUE}"),
    re.compile(
        rf"""(?:["']|-H ?|(?i:header)[ =]){_NAME}\\?["']?:[ \t]*+(?!//|:)"""
        rf"(?:(?i:bearer|basic|token)[ \t]++)?{_VALUE}"
    ),
)
#: The programs that take a password by an option that does not say so, and what stands before it.
_PASSWORD_OPTIONS = {
    r"mysql\w*|mariadb[\w-]*": r"(?P<name>-p)(?!\d+:)",
    r"sshpass|mongo(?:sh|dump|restore)|(?:docker|podman|az) login": r"(?P<name>-p) *+",
    r"redis-cli": r"(?P<name>-a) ++",
    r"curl|https?": r"""(?P<name>-[uUa]|--user|--proxy-user|--auth)[ =]?["']?[\w.@+-]++:""",
}
_UNNAMED = [
    re.compile(rf"\b(?:{programs})(?: [^;&|\n]{{0,200}}?)? {option}{_VALUE}")
    for programs, option in _PASSWORD_OPTIONS.items()
]
_LOGIN = re.compile(
    r"""(?:://|(?<![^\s="']))(?P<user>[\w.%+-]*+):(?P<password>[^\s/@"']++)@(?!sha\d+:|\d+\.\d+\.\d+(?![.\d]))"""
    r"(?P<host>[\w.-]++)"
)
_LOCAL_HOST = re.compile(r"[^.]+|127\..*|0\.0\.0\.0")


def secret_in(command: str) -> str | None:
    """Return the name of the first variable, option or header to which a command line gives a secret."""
    for pattern in (*_NAMED, *_UNNAMED):
        for match in pattern.finditer(command):
            value = match["double"] or match["single"] or match["bare"] or ""
            if match["single"] is None and re.fullmatch(r"\$[a-zA-Z_]+", value):
                continue
            if is_secret(match["name"] if pattern in _NAMED else "password", value):
                return match["name"]
    for match in _LOGIN.finditer(command):
        password = match["password"]
        is_for_development = _LOCAL_HOST.fullmatch(match["host"]) and not is_generated(password, shortest=6)
        is_package = not match[0].startswith("://") and password.replace("-", "").isalpha()
        if is_secret("password", password) and not (is_for_development or is_package):
            return f"the login at {match['host']}"
    return None


def command_lines(data: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted key and the text of each command line in a table of settings."""
    if isinstance(data, Mapping):
        for name, value in data.items():
            yield from command_lines(value, f"{key}.{name}" if key else name)
    elif isinstance(data, list | tuple):
        if key.endswith(("args", "arguments", "flags", "command")):
            yield key, " ".join(map(str, data))
        else:
            for item in data:
                yield from command_lines(item, key)
    elif isinstance(data, str) and key.endswith(("checks", "check", "prepare", "worker", "command")):
        yield key, data
