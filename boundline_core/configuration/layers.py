"""Laying tables of settings over each other."""

import functools
from typing import Any

from boundline_core.records import convert
from boundline_core.records.settings import Settings

Table = dict[str, Any]

#: The lists that add up across layers. Any other value replaces the one below it.
ADDITIVE = (
    *("guardians", "advisory", "waivers", "unwaivable", "context_sources", "guidance", "extends"),
    *("tools", "observers", "disable", "pass_env", "prices"),
    *("allow_commands", "deny_commands", "allow_paths", "deny_paths"),
)


def settings_of(*layers: Table) -> Settings:
    """Return the settings that these layers, the weakest first, add up to."""
    table = functools.reduce(functools.partial(merge, additive=ADDITIVE), layers)
    if "request_timeout" in table:  # a request may use all of that time, even in silence
        table = {"silence_timeout": table["request_timeout"]} | table
    return convert.load(table, Settings)


def merge(weak: Table, strong: Table, *, additive: tuple[str, ...] = ()) -> Table:
    merged = dict(weak)
    for key, value in strong.items():
        if isinstance(value, dict) and isinstance(weak.get(key), dict):
            value = merge(weak[key], value)
        elif key in additive:
            value = [*weak.get(key, ()), *value]
        merged[key] = value
    return merged


def nest(key: str, value: Any) -> Table:
    """`a.b = value` as a table."""
    head, _, rest = key.partition(".")
    return {head: nest(rest, value) if rest else value}
