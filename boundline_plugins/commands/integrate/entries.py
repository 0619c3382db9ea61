"""Boundline's entries in a settings text: its server, and its hooks.

Each function raises `ValueError` with the cause if the text does not parse, or has another shape.
"""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from boundline_plugins.commands.integrate import json_text, toml_text
from boundline_plugins.commands.integrate.hosts import CODEX, GEMINI, LONGEST_SECONDS, SERVER, Host
from boundline_plugins.commands.integrate.launcher import is_ours

_PROMPT_SECONDS = 60


def server_in(text: bytes, host: Host) -> Any:
    """The entry that has Boundline's name, if there is one."""
    data = toml_text.load(text) if host is CODEX else _object(text, host)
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


def hook_words(host: Host) -> str:
    """The part of a command line by which Boundline's hooks are known."""
    return f"integrate {host.name} --hook"


def hook_line(host: Host, words: list[str], retries: int) -> str:
    """Every host takes status 2 for a block, which a Boundline that cannot start must never give."""
    program, *arguments = words
    if host.folder_variable:  # it is not expanded in a hook, but the editors run hooks in that folder
        program = program.replace(host.folder_variable, ".")
    return f"{shlex.join([program, *arguments])} {hook_words(host)} --retries {retries} || exit 1"


def with_hooks(text: bytes, host: Host, line: str) -> bytes:
    hooks = host.hooks
    for key, value in hooks.header.items():
        if key not in _object(text, host):
            text = json_text.put(text, (key,), value)
    fields_by_event = {
        hooks.prompt_event: {"timeout": _PROMPT_SECONDS * hooks.ticks_per_second},
        hooks.stop_event: {"timeout": LONGEST_SECONDS * hooks.ticks_per_second, **hooks.stop_fields},
    }
    for event, fields in fields_by_event.items():
        found = list(_own_hooks(text, host, event))
        for own in found:
            if own.command != line:
                text = json_text.put(text, (*own.keys, "command"), line)
        if not found:
            hook = {"type": "command", "command": line, **fields}
            end = ("hooks", event, len(_listed(text, host, event)))
            text = json_text.put(text, end, {"hooks": [hook]} if hooks.is_grouped else hook)
    return text


def without_hooks(text: bytes, host: Host) -> bytes:
    bare = text
    for event in (host.hooks.stop_event, host.hooks.prompt_event):
        while found := list(_own_hooks(bare, host, event)):
            bare = json_text.drop(bare, found[-1].removable)
    if bare != text and _object(bare, host) == host.hooks.header:
        for key in host.hooks.header:
            bare = json_text.drop(bare, (key,))
    return bare


def disabling_setting(text: bytes, host: Host) -> str | None:
    """The setting that turns all of a host's hooks off, if the text has it."""
    if host is CODEX:
        is_off = _shaped(toml_text.load(text), "features", dict).get("hooks") is False
        return "features.hooks to false" if is_off else None
    if host is GEMINI:
        is_off = _shaped(_object(text, host), "hooksConfig", dict).get("enabled") is False
        return "hooksConfig.enabled to false" if is_off else None
    return "disableAllHooks" if _object(text, host).get("disableAllHooks") is True else None


class _OwnHook(NamedTuple):
    command: Any
    keys: json_text.Keys
    removable: json_text.Keys  # those of its group, if it is alone there


def _own_hooks(text: bytes, host: Host, event: str) -> Iterator[_OwnHook]:
    for number, item in enumerate(_listed(text, host, event)):
        keys: json_text.Keys = ("hooks", event, number)
        if _is_own_hook(item, host):
            yield _OwnHook(item["command"], keys, keys)
        elif isinstance(item, dict):
            group = _shaped(item, "hooks", list)
            for place, hook in enumerate(group):
                if _is_own_hook(hook, host):
                    inner = (*keys, "hooks", place)
                    yield _OwnHook(hook["command"], inner, keys if len(group) == 1 else inner)


def _is_own_hook(hook: Any, host: Host) -> bool:
    return isinstance(hook, dict) and hook_words(host) in str(hook.get("command"))


def _listed(text: bytes, host: Host, event: str) -> Any:
    return _shaped(_shaped(_object(text, host), "hooks", dict), event, list)


def _object(text: bytes, host: Host) -> dict[str, Any]:
    if not isinstance(data := json_text.load(text, allows_comments=host.allows_comments), dict):
        raise ValueError("it does not hold a JSON object")
    return data


def _shaped(table: Mapping[str, Any], key: str, shape: type) -> Any:
    if not isinstance(value := table.get(key, shape()), shape):
        raise ValueError(f"its {key!r} is not a {'list' if shape is list else 'table of names and values'}")
    return value
