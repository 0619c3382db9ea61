"""Letting an old function take its new parameters, and ignore them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.stand_ins.calls import added_places, longer_calls
from boundline_plugins._shared.runners.stand_ins.versions import (
    Edit,
    Versions,
    between,
    field,
    owner_of,
    whole,
)
from boundline_plugins._shared.source.syntax import Function, Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_VARIABLE = re.compile(r"(?<![\w.:])[a-z_]\w*\b(?![(:!])")
_LITERAL = re.compile(r'"(\\.|[^"\\])*"|\'.\'|\b(true|false|mut|as)\b')


def new_parameters(versions: Versions) -> Iterator[Edit]:
    old, new = versions.old, versions.new
    before = dict(_functions(old))
    for key, function in _functions(new):
        if key in before and added_places(_names(old, before[key]), _names(new, function)):
            head = between(new, function.start_byte, _end_of_head(function))
            yield Edit(before[key].start_byte, _end_of_head(before[key]), f"#[allow(unused)] {head}")
    for call in longer_calls(versions):
        arguments = list(call.arguments)
        for place in call.added:
            arguments[place] = as_known(arguments[place], versions, call.caller)
        yield Edit.replace(call.brackets, f"({', '.join(arguments)})")


def as_known(value: str, versions: Versions, pair: tuple[Function, Function]) -> str:
    """Return a value from a function's new body, or a default if the old body lacks its variables."""
    scope = f"{whole(versions.old, pair[0].node)} {field(versions.new, pair[1].node, 'parameters')}"
    if set(_VARIABLE.findall(_LITERAL.sub("", value))) <= set(re.findall(r"\w+", scope)):
        return value
    return re.sub(r"^(&(mut )?)?.*", r"\1Default::default()", value, flags=re.DOTALL)


def _functions(syntax: Syntax) -> Iterator[tuple[tuple[str, str], Node]]:
    for node in syntax.find("function_item", "function_signature_item"):
        if not syntax.is_inline_test(node):
            yield (owner_of(syntax, node), field(syntax, node, "name")), node


def _names(syntax: Syntax, function: Node) -> list[str]:
    parameters = syntax.children(function.child_by_field_name("parameters"))
    return [field(syntax, each, "pattern") or "self" for each in parameters if each.type != "attribute_item"]


def _end_of_head(function: Node) -> int:
    body = function.child_by_field_name("body")
    return body.start_byte if body else function.end_byte - 1
