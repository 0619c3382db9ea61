"""Cutting a file into the units that coverage can tell apart: statements, and the arms of conditionals."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

import attrs

from boundline_plugins._shared.runners.strength.exemptions import asks_for_platform, is_exempt
from boundline_plugins._shared.source.syntax import BLOCKS, FUNCTION_VALUES, STRINGS, Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

Point = tuple[int, int]  # a line and a column in bytes, both from 0

_CASES = {
    *("switch_case", "switch_default", "match_arm"),
    *("expression_case", "type_case", "default_case", "communication_case"),
}
_CONDITIONALS = {
    *("if_statement", "if_expression", "ternary_expression"),
    *("switch_statement", "expression_switch_statement", "match_expression"),
}
_CLOSURES = {"arrow_function", "closure_expression"}
_JS_STATEMENT = re.compile(
    r"(expression|return|throw|if|for|for_in|while|switch|break|continue)_statement"
    r"|(lexical|variable)_declaration"
)
#: These hold statements or declare something, and do nothing themselves.
_INERT = re.compile(
    r"(unsafe_|const_)?block|statement_(block|list)|(loop|unit)_expression|(empty|labeled)_statement|label"
    r"|(const|type)_declaration|\w+_item"
)
_UNREAD = re.compile(
    r"(line_|block_)?comment|(import|use|interface|type_alias|ambient)_(statement|declaration)"
    r"|type_(annotation|arguments|parameters)|macro_definition|(inner_)?attribute_item|(const|static)_item"
)
_TYPED = {"as_expression", "satisfies_expression", "non_null_expression"}
_LAYOUT = {"parenthesized_expression", "formal_parameters", "required_parameter", "else", "else_clause"}
_PUNCTUATION = {*"(){},;\n"}
_IMPORT_OR_EXPORT = re.compile(
    r"""(const|let|var)[^=]+=require\([^()]*\)[.\w]*;?|["']use\w+["'];?"""
    r"|(module\.)?exports(\.\w+)?=(\w+|\{[\w,:]*\}|require\([^()]*\));?"
)


@attrs.define(eq=False)
class Unit:
    """The units inside it are not part of it, so an edit to a loop's body does not change the loop."""

    node: Node
    end: Point  # where the first unit or block inside it begins, or else where it ends
    owner: Unit | None
    function: str
    role: str  # what it is to its owner: "branch", "function", "`?` arm", "`:` arm" or nothing
    needs_test: bool
    is_for_platform: bool
    tokens: list[str] = attrs.Factory(list)  # without layout, comments or types

    @property
    def start(self) -> Point:
        return self.node.start_point[0], self.node.start_point[1]


class _Scope(NamedTuple):
    unit: Unit | None = None
    function: str = ""
    is_exempt: bool = False
    is_for_platform: bool = False


def find_units(syntax: Syntax) -> list[Unit]:
    """Return a file's units in their order, without those of Rust's inline tests."""
    names = {function.node: function.name for function in syntax.functions()}
    units: list[Unit] = []
    pending: list[tuple[Node, Node, _Scope]] = []
    pending += ((child, syntax.root, _Scope()) for child in reversed(syntax.root.children))
    while pending:
        node, parent, scope = pending.pop()
        if _UNREAD.fullmatch(node.type) or syntax.is_inline_test(node):
            continue
        is_unit = _is_unit(node, parent, syntax)
        if scope.unit and (is_unit or node.type in BLOCKS or node.type == "match_block"):
            scope.unit.end = min(scope.unit.end, (node.start_point[0], node.start_point[1] + 1))
        if is_unit:
            scope = _enter(node, parent, scope, syntax)
            assert scope.unit
            units.append(scope.unit)
        if node in names:
            scope = scope._replace(function=names[node])
        children = _parts(node)
        if scope.unit and (token := _token(node, bool(children), syntax)):
            scope.unit.tokens.append(token)
        pending += ((child, node, scope) for child in reversed(children))
    return units


def _is_unit(node: Node, parent: Node, syntax: Syntax) -> bool:
    if not node.is_named or _INERT.fullmatch(node.type):
        return False
    if node.type in _CASES:
        return True
    if parent.type in _CLOSURES:
        return node == parent.child_by_field_name("body")
    if parent.type == "ternary_expression":
        return node != parent.child_by_field_name("condition")
    if parent.type == "match_arm":
        return node == parent.child_by_field_name("value")
    if syntax.language == "js":
        is_header = parent.type == "for_statement" and node != parent.child_by_field_name("body")
        return bool(_JS_STATEMENT.fullmatch(node.type)) and not is_header
    is_else_if = node.type in _CONDITIONALS and parent.type in ("if_statement", "else_clause")
    is_labeled = parent.type == "labeled_statement" and node.type != "label_name"
    return parent.type in BLOCKS or is_else_if or is_labeled


def _enter(node: Node, parent: Node, scope: _Scope, syntax: Syntax) -> _Scope:
    exempt = scope.is_exempt or (node.type not in _CASES and is_exempt(node, syntax))
    inner = _unwrapped(node, syntax)
    unit = Unit(
        node=node,
        end=(node.end_point[0], node.end_point[1]),
        owner=scope.unit,
        function=scope.function,
        role=_role(node, parent, syntax),
        needs_test=not (exempt or node.type in _CASES or _only_declares(inner, syntax)),
        is_for_platform=scope.is_for_platform or _is_for_platform(node, parent, syntax),
    )
    return _Scope(unit, scope.function, exempt, unit.is_for_platform)


def _unwrapped(node: Node, syntax: Syntax) -> Node:
    children = syntax.children(node)
    return children[0] if node.type == "expression_statement" and children else node


def _only_declares(node: Node, syntax: Syntax) -> bool:
    """Return whether a statement has no value to compute, or just gives a function or a module a name."""
    if node.type in ("lexical_declaration", "variable_declaration", "var_declaration"):
        values = [each.child_by_field_name("value") for each in syntax.children(node)]
    elif node.type in ("let_declaration", "assignment_expression"):
        values = [node.child_by_field_name("value") or node.child_by_field_name("right")]
    else:
        values = [node]
    if all(
        value is None or value.type in FUNCTION_VALUES or _INERT.fullmatch(value.type) for value in values
    ):
        return True
    return syntax.language == "js" and bool(_IMPORT_OR_EXPORT.fullmatch(syntax.compact(node)))


def _role(node: Node, parent: Node, syntax: Syntax) -> str:
    if parent.type == "ternary_expression":
        return "`?` arm" if node == parent.child_by_field_name("consequence") else "`:` arm"
    holder: Node | None = parent
    while holder and holder.type in BLOCKS:
        holder = syntax.parent(holder)
    kind = holder.type if holder else ""
    if kind in _CASES or kind in ("if_statement", "if_expression", "else_clause"):
        return "branch"
    return "function" if re.search("func|closure|method", kind) else ""


def _is_for_platform(node: Node, parent: Node, syntax: Syntax) -> bool:
    """Return whether the conditional that holds a unit asks for a platform."""
    holder: Node | None = parent
    while holder and (holder.type in BLOCKS or holder.type in ("else_clause", "switch_body", "match_block")):
        holder = syntax.parent(holder)
    if not holder or not (holder.type in _CONDITIONALS or holder.type in _CASES):
        return False
    fields = map(holder.child_by_field_name, ("condition", "value"))
    return any(asks_for_platform(syntax.text(field)) for field in fields if field != node)


def _parts(node: Node) -> list[Node]:
    if node.type in STRINGS and node.type != "template_string":
        return []
    if node.type in _TYPED:
        return node.children[:1]
    annotation = node.child_by_field_name("type") if node.type in ("let_declaration", "var_spec") else None
    return [
        child for child in node.children if not (annotation and (child == annotation or child.type == ":"))
    ]


def _token(node: Node, has_parts: bool, syntax: Syntax) -> str:
    kind = node.type
    if kind in _PUNCTUATION or kind in _LAYOUT or kind in BLOCKS:
        return ""
    if has_parts:
        return "" if kind in _TYPED or kind == "expression_statement" else kind
    text = syntax.content[node.start_byte : node.end_byte].decode(errors="replace")
    if kind == "string":
        return "'" + text[1:-1].replace("\\'", "'").replace('\\"', '"')
    return " ".join(text.split()) if kind == "jsx_text" else text
