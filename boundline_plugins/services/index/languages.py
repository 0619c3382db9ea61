"""What the syntax trees of six languages say: which nodes define a name, and which call one."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from boundline_plugins._shared.source import parsers

LONG = 50  # lines; a longer function may be a module in all but name, and is looked into

_CONTAINERS = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "interface_declaration"),
    *("enum_declaration", "record_declaration", "annotation_type_declaration", "internal_module"),
    *("impl_item", "trait_item", "mod_item"),
}
_DEFINITIONS = _CONTAINERS | {
    *("function_definition", "function_declaration", "generator_function_declaration", "function_signature"),
    *("method_definition", "method_declaration", "constructor_declaration", "abstract_method_signature"),
    *("type_alias_declaration", "type_spec", "type_alias", "function_item", "function_signature_item"),
    *("struct_item", "enum_item", "union_item", "type_item", "macro_definition", "function_expression"),
}
_WRAPPERS = {
    *("block", "decorated_definition", "if_statement", "elif_clause", "else_clause", "try_statement"),
    *("except_clause", "type_declaration", "declaration_list", "foreign_mod_item", "class_body"),
    *("interface_body", "enum_body", "enum_body_declarations", "ERROR"),
}
_SCRIPT_WRAPPERS = _WRAPPERS | {
    *("export_statement", "lexical_declaration", "variable_declaration", "expression_statement"),
    *("variable_declarator", "assignment_expression", "object", "call_expression", "arguments"),
    *("statement_block", "ambient_declaration"),
}
#: In JavaScript a function takes the name of what it is bound to. By node: the fields of both.
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}
_FUNCTIONS = {"arrow_function", "function_expression", "generator_function", "class"}
_TESTS = {b"describe", b"context", b"suite", b"it", b"test"}
#: By node, the field that holds what it calls.
_CALLS = {
    **dict.fromkeys(["call", "call_expression"], "function"),
    **dict.fromkeys(["method_invocation", "struct_expression"], "name"),
    **dict.fromkeys(["jsx_opening_element", "jsx_self_closing_element"], "name"),
    **dict.fromkeys(
        ["object_creation_expression", "composite_literal", "type_conversion_expression"], "type"
    ),
    "new_expression": "constructor",
    "macro_invocation": "macro",
}


class Definition(NamedTuple):
    symbol: str  # with those around it, as in `Cart.total`
    node: Node
    titled: bool = False  # a test that has a title on its first line, and no name


def parse(path: str, content: bytes) -> Node | None:
    grammar = parsers.grammar_of(path)
    return parsers.parse(grammar, content) if grammar else None


def definitions(path: str, root: Node) -> Iterator[Definition]:
    """Each comes before those inside it. Of a file with syntax errors, those that can be made out."""
    is_script = parsers.grammar_of(path) in ("javascript", "typescript", "tsx")
    wrappers = _SCRIPT_WRAPPERS if is_script else _WRAPPERS
    pending = [(root, "")]
    for parent, scope in pending:
        for node in parent.named_children:
            kind = node.type
            if kind in _DEFINITIONS and (name := _defined_name(node)):
                yield Definition(scope + name, node)
                if kind in _CONTAINERS or _height(node) > LONG:
                    pending.append((node, f"{scope}{name}."))
            elif is_script and (bound := _bound(node)):
                name, function = bound
                yield Definition(scope + name, node)
                if function.type == "assignment_expression":  # which gives it another name
                    pending.append((node, scope))
                elif function.type == "class" or _height(node) > LONG:
                    pending.append((function, f"{scope}{name}."))
            elif is_script and (body := _test_body(node)):
                yield Definition("", node, titled=True)
                pending.append((body, scope))
            elif kind in wrappers or (is_script and _height(node) > 2):
                pending.append((node, scope))


def called(node: Node) -> Node | None:
    """The name that `node` calls, if it is a call."""
    if field := _CALLS.get(node.type):
        return _last_name(node.child_by_field_name(field))
    if node.type == "decorator":
        return _last_name(node.named_child(0))
    if node.type == "identifier" and (after := node.next_sibling) and after.type == "token_tree":
        return node if text_of(after).startswith("(") else None  # among the arguments of a Rust macro
    return None


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _defined_name(node: Node) -> str:
    if node.type == "mod_item" and not node.child_by_field_name("body"):
        return ""
    name = _last_name(node.child_by_field_name("type" if node.type == "impl_item" else "name"))
    receiver = node.child_by_field_name("receiver") if node.type == "method_declaration" else None
    owners = receiver.named_children if receiver else []
    owner = _last_name(owners[0].child_by_field_name("type")) if owners else None
    return ".".join(text_of(each) for each in (owner, name) if each) if name else ""


def _bound(node: Node) -> tuple[str, Node] | None:
    if node.type not in _BINDINGS:
        return None
    target, value = map(node.child_by_field_name, _BINDINGS[node.type])
    value = _unwrapped(value)
    if not (target and value and _is_function(value) and (name := _last_name(target))):
        return None
    if name.text == b"exports" and (own := value.child_by_field_name("name")):
        return text_of(own), value
    owner, prototype, _ = text_of(target).partition(".prototype.")
    scope = f"{owner}." if prototype and owner.isidentifier() else ""
    return scope + text_of(name), value


def _is_function(node: Node | None) -> bool:
    for _ in range(3):  # as in `res.set = res.header = function`
        if node and node.type == "assignment_expression":
            node = node.child_by_field_name("right")
    return bool(node and node.type in _FUNCTIONS)


def _unwrapped(node: Node | None) -> Node | None:
    """The function in `memo(() => {})`, but not the one in `items.map(() => {})`."""
    while node and node.type == "call_expression":
        wrapper, arguments = map(node.child_by_field_name, ("function", "arguments"))
        is_plain = wrapper and (wrapper.type == "identifier" or (wrapper.text or b"").startswith(b"React."))
        node = next(iter(arguments.named_children), None) if is_plain and arguments else None
    return node


def _test_body(node: Node) -> Node | None:
    if node.type != "call_expression":
        return None
    function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if not (function and arguments and function.end_byte - function.start_byte < 30):
        return None
    given = arguments.named_children if _TESTS & {*(function.text or b"").split(b".")} else []
    return given[-1] if given and "string" in given[0].type and given[-1].type in _FUNCTIONS else None


def _last_name(node: Node | None) -> Node | None:
    """The `c` of `a.b.c`, `a::c`, `*c` or `c<T>`."""
    while node and not (node.type.endswith("identifier") and not node.child_count):
        if node.type in _CALLS:
            return None
        fields = map(node.child_by_field_name, ("attribute", "property", "field", "name", "function", "type"))
        is_type = node.type.endswith(("_type", "type_identifier")) and node.named_child_count
        inner = node.named_children[-1 if "scoped" in node.type else 0] if is_type else None
        node = next(filter(None, fields), inner)
    return node


def _height(node: Node) -> int:
    return node.end_point.row - node.start_point.row + 1
