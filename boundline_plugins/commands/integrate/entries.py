"""Boundline's entries in a settings text: its server, and its hooks for Claude Code.

Each function raises `ValueError` with the cause if the text does not parse, or has another shape.
"""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from boundline_plugins.commands.integrate import json_text, toml_text
from boundline_plugins.commands.integrate.hosts import CODEX, LONGEST_SECONDS, SERVER, Host
from boundline_plugins.commands.integrate.launcher import is_ours

HOOK_WORDS = "integrate claude --hook"
_TIMEOUTS = {"UserPromptSubmit": 60, "Stop": LONGEST_SECONDS}


def server_in(text: bytes, host: Host) -> Any:
    """The entry that has Boundline's name, if there is one."""
    data = toml_text.load(text) if host is CODEX else _object(text, allows_comments=host.allows_comments)
    return _shaped(data, host.key, dict).get(SERVER)


def with_server(text: bytes, host: Host, entry: Mapping[str, Any]) -> bytes:
    """Add the entry. An earlier one gets the new command and variables, and the user's own stays whole."""
    old = server_in(text, host)
    if old is None:
        if host is CODEX:
            return toml_text.add(text, host.key, SERVER, entry)
        return json_text.put(text, (host.key, SERVER), entry)
    if not is_ours(old):
        return text
    put = toml_text.put if host is CODEX else json_text.put
    arguments = [*entry["args"][: entry["args"].index("mcp")], *old["args"][old["args"].index("mcp") :]]
    fields = {"command": entry["command"], "args": arguments}
    if "env_vars" in entry:
        named = _shaped(old, "env_vars", list)
        fields["env_vars"] = [*named, *(name for name in entry["env_vars"] if name not in named)]
    for field, value in fields.items():
        if old.get(field) != value:
            text = put(text, (host.key, SERVER, field), value)
    return text


def without_server(text: bytes, host: Host) -> bytes:
    if not is_ours(server_in(text, host)):
        return text
    if host is CODEX:
        return toml_text.drop(text, host.key, SERVER)
    return json_text.drop(text, (host.key, SERVER))


def hook_line(words: list[str], retries: int) -> str:
    """Claude Code takes status 2 for a block, which a Boundline that cannot start must never give."""
    return f"{shlex.join(words)} {HOOK_WORDS} --retries {retries} || exit 1"


def with_hooks(text: bytes, line: str) -> bytes:
    for event, timeout in _TIMEOUTS.items():
        groups = _groups(text, event)
        places = list(_places(groups))
        for group, place in places:
            if groups[group]["hooks"][place]["command"] != line:
                text = json_text.put(text, ("hooks", event, group, "hooks", place, "command"), line)
        if not places:
            hook = {"type": "command", "command": line, "timeout": timeout}
            text = json_text.put(text, ("hooks", event, len(groups)), {"hooks": [hook]})
    return text


def without_hooks(text: bytes) -> bytes:
    for event in reversed(_TIMEOUTS):
        for group, place in reversed(list(_places(_groups(text, event)))):
            is_alone = len(_groups(text, event)[group]["hooks"]) == 1
            keys = ("hooks", event, group)
            text = json_text.drop(text, keys if is_alone else (*keys, "hooks", place))
    return text


def hooks_are_off(text: bytes) -> bool:
    return _object(text, allows_comments=False).get("disableAllHooks") is True


def _groups(text: bytes, event: str) -> Any:
    return _shaped(_shaped(_object(text, allows_comments=False), "hooks", dict), event, list)


def _places(groups: list[Any]) -> Iterator[tuple[int, int]]:
    """Where Boundline's hooks are: the group, and the place in it."""
    for number, group in enumerate(groups):
        hooks = _shaped(group, "hooks", list) if isinstance(group, dict) else []
        for place, hook in enumerate(hooks):
            if isinstance(hook, dict) and HOOK_WORDS in str(hook.get("command")):
                yield number, place


def _object(text: bytes, *, allows_comments: bool) -> dict[str, Any]:
    if not isinstance(data := json_text.load(text, allows_comments=allows_comments), dict):
        raise ValueError("it does not hold a JSON object")
    return data


def _shaped(table: Mapping[str, Any], key: str, shape: type) -> Any:
    if not isinstance(value := table.get(key, shape()), shape):
        raise ValueError(f"its {key!r} is not a {'list' if shape is list else 'table of names and values'}")
    return value
