"""The literal results that source in JavaScript, Go or Rust gives for literal inputs."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.syntax import BINDINGS, BLOCKS, Function, Syntax, line_of
from boundline_plugins.guardians.test_aware.records import Atoms, Case
from boundline_plugins.guardians.test_aware.syntax_literals import MOST_NODES, PAIRS, key_name, literal

if TYPE_CHECKING:
    from tree_sitter import Node

_EQUAL, _UNEQUAL = ("==", "==="), ("!=", "!==")
_MAP_CONSTRUCTORS = {"Map", "from"}
#: What may stand between a table and the variable that holds it, as in `Object.freeze({...} as const)`.
_WRAPPERS = {
    *("parenthesized_expression", "as_expression", "satisfies_expression", "type_assertion", "arguments"),
    *("call_expression", "new_expression", "composite_literal", "expression_list", "unary_expression"),
    *("argument_list", "reference_expression", "closure_expression"),
    *("binary_expression", "ternary_expression"),
}
_MOST_WRAPPERS = 6


class _Branch(NamedTuple):
    node: Node  # it begins on the line to report
    keys: list[Atoms]  # the inputs that it tests for
    result: Atoms
    table: int = 0


def cases(source: Source) -> Iterator[Case]:
    syntax = source.syntax
    outermost: list[Function] = []
    for function in syntax.functions():
        if not outermost or function.node.start_byte >= outermost[-1].node.end_byte:
            outermost.append(function)
    ends = [function.node.end_byte for function in outermost]

    def owner(node: Node) -> str:
        index = bisect.bisect_right(ends, node.start_byte)
        is_inside = index < len(ends) and outermost[index].node.start_byte <= node.start_byte
        return outermost[index].name if is_inside else ""

    branches = sorted([*_conditionals(syntax), *_arms(syntax)], key=lambda branch: branch.node.start_byte)
    for branch in (*branches, *_entries(syntax), *_constant_functions(syntax)):
        if branch.result and not syntax.is_inline_test(branch.node):
            for key in branch.keys:
                yield Case(line_of(branch.node), key, branch.result, owner(branch.node), branch.table)


def _result(syntax: Syntax, node: Node | None) -> Atoms:
    """Return the literal that a statement, or the first one in a block, returns, assigns or ends in."""
    if node and node.type in BLOCKS:
        node = _first(syntax.statements(node))
    if node and node.type == "expression_statement":
        node = _first(syntax.children(node))
    if node is None:
        return ()
    if node.type in ("return_statement", "return_expression"):
        return literal(syntax, _first_value(syntax, _first(syntax.children(node))))
    if node.type in ("assignment_expression", "assignment_statement"):
        target, value = map(node.child_by_field_name, ("left", "right"))
        is_plain = syntax.text(target).isidentifier() and any(each.type == "=" for each in node.children)
        return literal(syntax, _first_value(syntax, value)) if is_plain else ()
    return literal(syntax, node) if syntax.language == "rust" else ()


def _first(nodes: list[Node]) -> Node | None:
    return nodes[0] if nodes else None


def _first_value(syntax: Syntax, node: Node | None) -> Node | None:
    """Return the `a` of Go's `a, err`, and any other node as it is."""
    return _first(syntax.children(node)) if node and node.type == "expression_list" else node


def _token(node: Node, kind: str) -> Node:
    """Return the child that is this punctuation, or the node itself in broken code."""
    return next((child for child in node.children if child.type == kind), node)


def _keys(syntax: Syntax, condition: Node | None, operators: Collection[str] = _EQUAL) -> list[Atoms]:
    """Return each set of literals that makes a condition true."""
    if condition is None:
        return []
    operations = []
    for node in itertools.islice(syntax.within(condition), MOST_NODES):
        if node.type == "binary_expression" and (operator := node.child_by_field_name("operator")):
            operations.append((operator, node))
    keys: list[Atoms] = [()]
    for operator, node in sorted(operations, key=lambda each: each[0].start_byte):
        if operator.type == "||":
            keys.append(())
        elif operator.type in operators:
            left, right = map(node.child_by_field_name, ("left", "right"))
            if not (_is_typeof(left) or _is_typeof(right)):
                keys[-1] += literal(syntax, right) or literal(syntax, left)
    return [key for key in keys if key]


def _is_typeof(node: Node | None) -> bool:
    return node is not None and node.type == "unary_expression" and node.children[0].type == "typeof"


def _conditionals(syntax: Syntax) -> Iterator[_Branch]:
    for node in syntax.find("if_statement", "if_expression"):
        if result := _result(syntax, node.child_by_field_name("consequence")):
            keys = _keys(syntax, node.child_by_field_name("initializer"))
            yield _Branch(node, keys + _keys(syntax, node.child_by_field_name("condition")), result)
    for node in syntax.find("ternary_expression"):
        for side, operators in (("consequence", _EQUAL), ("alternative", _UNEQUAL)):
            if result := literal(syntax, node.child_by_field_name(side)):
                keys = _keys(syntax, node.child_by_field_name("condition"), operators)
                yield _Branch(_token(node, "?"), keys, result)


def _arms(syntax: Syntax) -> Iterator[_Branch]:
    for switch in syntax.find("switch_body", "expression_switch_statement", "match_block"):
        keys: list[Atoms] = []
        for arm in syntax.children(switch):
            if arm.type == "match_arm":
                mark, body = _token(arm, "=>"), arm.child_by_field_name("value")
            elif arm.type in ("switch_case", "expression_case"):
                mark, body = _token(arm, ":"), _first(syntax.children(arm)[1:])
            elif arm.type in ("switch_default", "default_case"):
                mark, body = _token(arm, ":"), _first(syntax.children(arm))
            else:
                continue
            for label in _labels(syntax, arm):
                keys += filter(None, _keys(syntax, label) or [literal(syntax, label)])
            if body:  # or else it falls through
                yield _Branch(mark, keys, _result(syntax, body), switch.start_byte)
                keys = []


def _labels(syntax: Syntax, arm: Node) -> Iterator[Node]:
    """Yield the alternatives that lead to an arm. A Rust pattern with a guard counts as one."""
    label = arm.child_by_field_name("pattern" if arm.type == "match_arm" else "value")
    pending = [label] if label else []
    while pending:
        node = pending.pop()
        is_unguarded = node.type == "match_pattern" and not node.child_by_field_name("condition")
        if is_unguarded or node.type in ("or_pattern", "expression_list"):
            pending += reversed(syntax.children(node))
        else:
            yield node


def _constant_functions(syntax: Syntax) -> Iterator[_Branch]:
    """Yield the functions that take arguments, and begin by giving a literal."""
    for function in syntax.functions():
        if syntax.compact(function.node.child_by_field_name("parameters")) not in ("()", "(self)", "(&self)"):
            yield _Branch(function.body, [()], _result(syntax, function.body))


def _entries(syntax: Syntax) -> Iterator[_Branch]:
    """Yield the entries of each object, Map or map in which a variable is looked up."""
    consulted = set(_consulted(syntax))
    names = set(map(syntax.last_name, consulted)) - {""}
    for table in syntax.find("object", "literal_value", "array", "array_expression"):
        is_list = table.type.startswith("array")
        if (is_list and not _builds_map(syntax, table)) or not _is_consulted(syntax, table, consulted, names):
            continue
        for entry in syntax.children(table):
            parts = syntax.children(entry)
            is_pair = entry.type in (("array", "tuple_expression") if is_list else PAIRS)
            if is_pair and len(parts) > 1:
                name = key_name(syntax, parts[0])
                if key := literal(syntax, parts[0]) or ((f'"{name}',) if name else ()):
                    yield _Branch(parts[0], [key], literal(syntax, parts[1]), table.start_byte)


def _consulted(syntax: Syntax) -> Iterator[Node]:
    """Yield each `table` of `table[variable]` and `table.get(variable)`."""
    for node in syntax.find("subscript_expression", "index_expression", "call_expression"):
        if node.type == "call_expression":
            callee, keys = syntax.call(node)
            table, method = syntax.member(callee)
            if method != "get":
                continue
        else:
            table, *keys = syntax.children(node)
        if table and keys and not literal(syntax, keys[-1]):
            yield table


def _builds_map(syntax: Syntax, array: Node) -> bool:
    arguments = syntax.parent(array)
    call = syntax.parent(arguments) if arguments and arguments.type == "arguments" else None
    return call is not None and syntax.last_name(syntax.children(call)[0]) in _MAP_CONSTRUCTORS


def _is_consulted(syntax: Syntax, table: Node, consulted: Collection[Node], names: Collection[str]) -> bool:
    node = table
    for _ in range(_MOST_WRAPPERS):
        parent = syntax.parent(node)
        if node in consulted:
            return True
        if parent and parent.type in BINDINGS:
            target = parent.child_by_field_name(BINDINGS[parent.type][0])
            return syntax.last_name(_first_value(syntax, target)) in names
        if parent is None or parent.type not in _WRAPPERS:
            break
        node = parent
    return False
