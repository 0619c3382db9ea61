"""The syntax trees of JavaScript, TypeScript, Go and Rust as terms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from boundline_plugins._shared.source.assertions.terms import DEEPEST, NOTHING, NULL, Kind, Term
from boundline_plugins._shared.source.syntax import (
    BINDINGS,
    BLOCKS,
    CALLS,
    FUNCTION_VALUES,
    MEMBERS,
    NAMES,
    STRINGS,
    Syntax,
    last_line,
    line_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = FUNCTION_VALUES | {
    *("function_declaration", "method_declaration", "method_definition", "func_literal"),
    *("function_item", "closure_expression"),
}
_CONSTANTS = {
    *("number", "int_literal", "float_literal", "integer_literal", "boolean_literal", "true", "false"),
    "regex",
}
_NULLS = {"null", "nil", "undefined"}
#: These stand for their first child.
_WRAPPERS = {
    *("expression_statement", "parenthesized_expression", "await_expression", "non_null_expression"),
    *("as_expression", "satisfies_expression", "literal_element", "else_clause", "try_expression"),
    *("generic_function", "type_cast_expression"),
}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["array", "object", "array_pattern", "literal_value", "array_expression"], "list"),
    **dict.fromkeys(["tuple_expression", "tuple_pattern", "expression_list"], "list"),
    **dict.fromkeys(["return_statement", "continue_statement", "break_statement"], "exit"),
    **dict.fromkeys(["return_expression", "continue_expression", "break_expression"], "exit"),
    "throw_statement": "raise",
}
_INDEXES = {"subscript_expression", "index_expression", "slice_expression"}
_LEFT_OUT = {"attribute_item", "type_annotation", "type_arguments", "mutable_specifier"}
_LONGEST_STRING = 10_000


def convert(syntax: Syntax, node: Node | None, depth: int = 0) -> Term:
    if node is None or depth > DEEPEST:
        return NOTHING
    kind, line = node.type, line_of(node)
    children = syntax.statements(node) if kind in BLOCKS else syntax.children(node)
    children = [child for child in children if child.type not in _LEFT_OUT]

    def term(kind: Kind, parts: Iterable[Node | None], head: str = "") -> Term:
        return Term(kind, head, [convert(syntax, part, depth + 1) for part in parts], line)

    if kind in NAMES:
        return term("name", [], syntax.text(node))
    if kind in STRINGS:
        return term("string", [], syntax.string(node) or syntax.text(node, _LONGEST_STRING).strip("\"'`"))
    if kind in _CONSTANTS or kind in _NULLS:
        return term("constant", [], NULL.head if kind in _NULLS else syntax.text(node))
    if kind in MEMBERS:
        owner, name = syntax.member(node)
        return term("member", [owner], name)
    if kind in CALLS or kind == "new_expression":
        callee, arguments = syntax.call(node)
        call = term("call", [callee or node.child_by_field_name("constructor"), *arguments])
        return call.parts[1] if call.name == "vec" and len(call.parts) == 2 else call
    if children and (kind in _WRAPPERS or (kind == "expression_list" and len(children) == 1)):
        return convert(syntax, children[0], depth + 1)
    if kind in ("composite_literal", "reference_expression") and children:
        return convert(syntax, children[-1], depth + 1)
    if kind in ("binary_expression", "unary_expression"):
        operator = node.child_by_field_name("operator") or node.children[0]
        return term("operator", children, {"===": "==", "!==": "!="}.get(operator.type, operator.type))
    if kind in _INDEXES:
        return term("operator", children, "[]")
    if kind in ("pair", "keyed_element") and len(children) == 2:
        key = convert(syntax, children[0], depth + 1)
        return term("pair", children[1:], key.head) if key.kind == "name" else term("list", children)
    if kind == "match_expression":
        return term("other", children, "match")
    if kind in _KINDS:
        return term(_KINDS[kind], children)
    return _statement(syntax, node, depth) or term("block" if kind in BLOCKS else "other", children)


def _statement(syntax: Syntax, node: Node, depth: int) -> Term | None:
    kind, line = node.type, line_of(node)

    def fields(*names: str, of: Node = node) -> list[Term]:
        return [convert(syntax, of.child_by_field_name(name), depth + 1) for name in names]

    if kind in _FUNCTIONS:
        name = syntax.text(node.child_by_field_name("name"))
        parts = [_parameters(syntax, node), _attributes(syntax, node), *fields("body")]
        return Term("function", name, parts, line, last_line(node))
    if kind == "mod_item":
        return Term("group", syntax.text(node.child_by_field_name("name")), [NOTHING, *fields("body")], line)
    if kind in BINDINGS:
        return Term("assign", "", fields(*BINDINGS[kind]), line)
    if kind in ("if_statement", "if_expression"):
        choice = Term("if", "", fields("condition", "consequence", "alternative"), line)
        return (
            Term("other", "", [*fields("initializer"), choice], line) if syntax.language == "go" else choice
        )
    if kind == "for_in_statement":
        return Term("loop", "", fields("left", "right", "body"), line)
    if kind == "for_expression":
        return Term("loop", "", fields("pattern", "value", "body"), line)
    if kind == "for_statement" and (clause := syntax.children(node)[0]).type == "range_clause":
        return Term("loop", "", fields("left", "right", of=clause) + fields("body"), line)
    if kind == "try_statement":
        body, handler, rest = fields("body", "handler", "finalizer")
        return Term("try", "", [body, Term("block", parts=[handler] if handler.parts else []), rest], line)
    return None


def _parameters(syntax: Syntax, function: Node) -> Term:
    names = []
    for parameter in syntax.children(function.child_by_field_name("parameters")):
        name = parameter.child_by_field_name("pattern") or parameter.child_by_field_name("left") or parameter
        names += parameter.children_by_field_name("name") or [name]
    return Term("list", parts=[Term("name", syntax.text(name)) for name in names])


def _attributes(syntax: Syntax, function: Node) -> Term:
    """Return Rust's attributes as calls, whose arguments are the names and values in the brackets."""
    calls = []
    for item in syntax.attributes.get(function, ()):
        name = syntax.compact(item).strip("#[]").partition("(")[0]
        words = [node for node in syntax.within(item) if node.type in NAMES | STRINGS | _CONSTANTS]
        arguments = [convert(syntax, word) for word in words[name.count("::") + 1 :]]
        callee = Term("name", "case" if name.startswith("case::") else name.rpartition("::")[2])
        calls.append(Term("call", "", [callee, *arguments], line_of(item)))
    return Term("list", parts=calls)
