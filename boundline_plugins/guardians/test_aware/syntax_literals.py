"""Reading the literals in JavaScript, Go and Rust as atoms."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from boundline_plugins._shared.source.syntax import NAMES, STRINGS, Syntax
from boundline_plugins.guardians.test_aware.records import MOST_ATOMS, Atoms, number

if TYPE_CHECKING:
    from tree_sitter import Node

MOST_NODES = 4 * MOST_ATOMS  # in one literal, condition or statement
PAIRS = {"pair", "keyed_element", "field_initializer", "field_pattern"}

_NUMBERS = {"number", "int_literal", "integer_literal", "float_literal"}
_WORDS = {"true": "true", "false": "false", "null": "null", "undefined": "null", "None": "null"}
_WORD_NODES = {"true", "false", "null", "undefined", "boolean_literal", "identifier"}
#: These are literals if all their children are.
_GROUPS = {
    *("array", "object", "parenthesized_expression", "literal_value", "literal_element", "nil"),
    *("array_expression", "tuple_expression", "unit_expression", "field_initializer_list", "token_tree"),
    *("reference_expression", "negative_literal", "tuple_pattern", "slice_pattern", "reference_pattern"),
}
_CONSTRUCTIONS = {
    *("call_expression", "new_expression", "macro_invocation", "composite_literal"),
    *("struct_expression", "tuple_struct_pattern", "struct_pattern"),
}
_CONSTRUCTOR = re.compile(r"(\[\d*\])*([A-Z]\w*::)*([A-Z]\w*|new|from|vec|string|int)")
_CONVERSIONS = {"into", "to_string", "to_owned"}


def atom(syntax: Syntax, node: Node) -> str | None:
    """Return the atom for a string, a number, a boolean or a null. None for any other node."""
    if node.type in _WORD_NODES:
        return _WORDS.get(syntax.text(node))
    if node.type in _NUMBERS:
        return _number(syntax, node)
    if (text := syntax.string(node)) is not None:
        return '"' + re.sub(r"\\([\"'`])", r"\1", text)
    return None


def literal(syntax: Syntax, root: Node | None) -> Atoms:
    """Return an expression's atoms, or nothing unless it is made of constants and constructors alone."""
    atoms: list[str] = []
    pending = [root] if root else []
    for _ in range(MOST_NODES):
        if not pending:
            return tuple(atoms)
        node = pending.pop()
        if (found := atom(syntax, node)) is not None:
            if node.type in STRINGS and "${" in found:
                return ()
            atoms.append(found)
        elif (parts := _parts(syntax, node)) is not None:
            pending += reversed(parts)
        else:
            return ()
    return ()


def key_name(syntax: Syntax, key: Node) -> str:
    """Return the name in `name: value`, or nothing if the key is no plain name."""
    inner = key.named_children[0] if key.type == "literal_element" else key
    return syntax.text(inner) if inner.type in NAMES else ""


def _parts(syntax: Syntax, node: Node) -> list[Node] | None:
    """Return the nodes that must be literals for this one to be, or None if it cannot be one."""
    if node.type in _GROUPS or (node.type == "unary_expression" and syntax.text(node, 1) in "-!&"):
        return syntax.children(node)
    if node.type not in PAIRS and node.type not in _CONSTRUCTIONS:
        return None
    head, *rest = syntax.children(node)
    if node.type in PAIRS:
        return rest if rest and key_name(syntax, head) else [head, *rest]
    owner, method = syntax.member(head)
    if owner and method in _CONVERSIONS:
        return [owner]
    if not _CONSTRUCTOR.fullmatch(syntax.compact(head)):
        return None
    has_arguments = len(rest) == 1 and rest[0].type in ("arguments", "argument_list")
    return syntax.children(rest[0]) if has_arguments else rest


def _number(syntax: Syntax, node: Node) -> str | None:
    digits = re.sub(r"_|(n|[iuf](\d+|size))$", "", syntax.text(node))
    try:
        value = int(digits, 16) if digits.startswith("0x") else float(digits)
    except ValueError:
        return None
    # Among the tokens of a Rust macro, no node holds both the sign and the number.
    before = syntax.code[max(0, node.start_byte - 2) : node.start_byte]
    return number(-value if before.rstrip().endswith(b"-") else value)
