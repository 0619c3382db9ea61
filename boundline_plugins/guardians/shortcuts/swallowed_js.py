"""JavaScript's `catch`, as a clause and as a method of promises."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.source.syntax import FUNCTION_VALUES, NAMES, Syntax, line_of
from boundline_plugins.guardians.shortcuts.records import MOST_HANDLER_NODES, REPORTING, Shortcut

if TYPE_CHECKING:
    from tree_sitter import Node

_MESSAGE = "This `catch` takes every error, and neither throws, logs nor uses it."
_FIX = "Test for the error that you expect, and throw or log the others."


def find(syntax: Syntax) -> Iterator[Shortcut]:
    for clause in syntax.find("catch_clause"):
        if _ignores(syntax, clause.child_by_field_name("parameter"), clause.child_by_field_name("body")):
            guarded = (syntax.parent(clause) or clause).child_by_field_name("body")
            yield Shortcut(line_of(clause), _MESSAGE, _FIX, syntax.compact(guarded))
    for call in syntax.find("call_expression"):
        callee, arguments = syntax.call(call)
        promise, name = syntax.member(callee)
        handlers = {"catch": arguments[:1], "then": arguments[1:2]}.get(name, []) if promise else []
        for handler in handlers:
            if _is_ignoring_function(syntax, handler):
                yield Shortcut(line_of(handler), _MESSAGE, _FIX, syntax.compact(promise))


def _is_ignoring_function(syntax: Syntax, handler: Node) -> bool:
    if handler.type not in FUNCTION_VALUES:
        return syntax.last_name(handler).lower() in ("noop", "ignore")
    parameters = syntax.children(handler.child_by_field_name("parameters"))
    error = parameters[0] if parameters else handler.child_by_field_name("parameter")
    return _ignores(syntax, error, handler.child_by_field_name("body"))


def _ignores(syntax: Syntax, error: Node | None, body: Node | None) -> bool:
    if body is None:
        return False
    bound = {syntax.text(node) for node in syntax.within(error) if node.type in NAMES} if error else set()
    for node in itertools.islice(syntax.within(body), MOST_HANDLER_NODES):
        if node.type == "throw_statement":
            return False
        if node.type in NAMES and syntax.text(node) in bound:
            if not syntax.text(syntax.parent(node), 5).startswith("void "):
                return False
        elif node.type == "call_expression" and REPORTING.search(syntax.last_name(syntax.call(node)[0])):
            return False
    return True
