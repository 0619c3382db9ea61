"""The syntax tree of a file in JavaScript, TypeScript, Go or Rust, and what all its readers ask of it.

The tree is walked once, without recursion. tree-sitter's own `parent`, `text` and queries each take time
that grows with a node's depth or size, which is quadratic on deeply nested code.
"""

from __future__ import annotations

import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.source.parsers import grammar_of, language_of, new_parser, parse, parse_bounded

if TYPE_CHECKING:
    from tree_sitter import Node

NAMES = {
    *("identifier", "property_identifier", "private_property_identifier", "field_identifier"),
    *("type_identifier", "package_identifier"),
    *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
}
STRINGS = {
    *("string", "template_string", "interpreted_string_literal", "rune_literal"),
    *("string_literal", "raw_string_literal", "char_literal"),
}
BLOCKS = {"statement_block", "block", "statement_list"}
CALLS = {"call_expression", "macro_invocation"}
FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
#: The nodes that give a value a name, with the fields that hold the two.
BINDINGS = {
    **dict.fromkeys(["variable_declarator", "public_field_definition"], ("name", "value")),
    **dict.fromkeys(["var_spec", "const_spec", "const_item", "static_item"], ("name", "value")),
    **dict.fromkeys(["assignment_expression", "assignment_statement"], ("left", "right")),
    **dict.fromkeys(["short_var_declaration", "range_clause"], ("left", "right")),
    "field_definition": ("property", "value"),
    "let_declaration": ("pattern", "value"),
}
#: The nodes such as `a.b` and `a::b`, with the fields that hold the two.
MEMBERS = {
    "member_expression": ("object", "property"),
    "selector_expression": ("operand", "field"),
    "field_expression": ("value", "field"),
    "scoped_identifier": ("path", "name"),
}

_COMMENTS = {"comment", "line_comment", "block_comment"}
_DECLARATIONS = {
    *("function_declaration", "generator_function_declaration", "function_expression", "generator_function"),
    *("method_definition", "method_declaration", "function_item"),
}
_STRING = re.compile(r"""[bc]?(?:r(#*))?(["'`])(.*)\2#*""", re.DOTALL)
_TEST_ATTRIBUTE = re.compile(r"#\[(cfg\((all\()?|\w+::)?test\b")
_HOLDS_CODE = re.compile(rb"\b(fn|if|match|static)\b|#\[")
_DEEPEST_MACRO = 4  # each level is parsed again
_LONGEST_TEXT = 500


class Function(NamedTuple):
    name: str
    line: int
    node: Node
    body: Node


class Syntax:
    """Has the named nodes of a file in the order of the source, with the comments set apart."""

    def __init__(self, path: str, content: bytes) -> None:
        self.language = language_of(path)
        root = _parse(path, content)
        self.is_unread = root is None  # it would take too long, and reads as empty
        self.root = root or parse(_grammar(path), b"")
        self.nodes: list[Node] = []
        self.comments: list[Node] = []
        self.content = content
        self._positions: dict[Node, int] = {}
        self._parents: list[Node | None] = []
        self._by_type = defaultdict[str, list["Node"]](list)
        self._macro_bodies: dict[Node, list[Node]] = {}
        self._walk()
        self._starts = [node.start_byte for node in self.nodes]

    @functools.cached_property
    def code(self) -> bytes:
        """The content, with spaces in the place of comments."""
        code = bytearray(self.content)
        for comment in self.comments:
            span = slice(comment.start_byte, comment.end_byte)
            code[span] = re.sub(rb"[^\n]", b" ", self.content[span])
        return bytes(code)

    def find(self, *types: str) -> list[Node]:
        """Return the nodes of these types, in the order of the source."""
        found = [node for kind in types for node in self._by_type.get(kind, ())]
        return sorted(found, key=self._positions.__getitem__)

    def between(self, start: int, stop: int) -> Iterator[Node]:
        """Yield the nodes that begin between two byte offsets."""
        positions = range(bisect.bisect_left(self._starts, start), bisect.bisect_left(self._starts, stop))
        return map(self.nodes.__getitem__, positions)

    def within(self, node: Node) -> Iterator[Node]:
        """Yield a node and all that it holds."""
        positions = range(self._positions[node], bisect.bisect_left(self._starts, node.end_byte))
        return map(self.nodes.__getitem__, positions)

    def parent(self, node: Node) -> Node | None:
        return self._parents[self._positions[node]]

    def children(self, node: Node | None) -> list[Node]:
        """Return the named children, without comments. Those of a Rust macro's brackets are read as code."""
        if node is None:
            return []
        children = self._macro_bodies.get(node) or node.named_children
        return [child for child in children if child.type not in _COMMENTS]

    def statements(self, block: Node | None) -> list[Node]:
        """Return the statements of a block, which Go's grammar wraps in a list."""
        children = self.children(block)
        return self.children(children[0]) if children and children[0].type == "statement_list" else children

    def text(self, node: Node | None, most: int = _LONGEST_TEXT) -> str:
        """Return the first `most` bytes of a node, without comments."""
        if node is None:
            return ""
        start = node.start_byte
        return self.code[start : min(node.end_byte, start + most)].decode(errors="replace")

    def compact(self, node: Node | None) -> str:
        """Return the beginning of a node's text, without white space."""
        return "".join(self.text(node).split())

    def string(self, node: Node | None) -> str | None:
        """Return what a string holds, with its escapes as they were written. None for any other node."""
        if node is None or node.type not in STRINGS:
            return None
        is_interpolated = any(child.type == "template_substitution" for child in node.named_children)
        if is_interpolated and node.end_byte - node.start_byte > _LONGEST_TEXT:  # these can nest
            return self.text(node)[1:]
        match = _STRING.fullmatch(self.text(node, len(self.code)))
        return match[3] if match else None

    def member(self, node: Node | None) -> tuple[Node | None, str]:
        """Split `a.b.c` into the node `a.b` and the name `c`. A plain name has no owner."""
        if node is not None and node.type in MEMBERS:
            owner, name = map(node.child_by_field_name, MEMBERS[node.type])
            return owner, self.text(name)
        return None, self.text(node) if node is not None and node.type in NAMES else ""

    def last_name(self, node: Node | None) -> str:
        """Return the `c` of `a.b.c`."""
        return self.member(node)[1]

    def call(self, node: Node) -> tuple[Node | None, list[Node]]:
        """Split a call, or the use of a Rust macro, into what it calls and its arguments."""
        if node.type != "macro_invocation":
            return node.child_by_field_name("function"), self.children(node.child_by_field_name("arguments"))
        arguments = self.children(node.named_children[-1])
        if len(arguments) == 1 and arguments[0].type in ("tuple_expression", "parenthesized_expression"):
            arguments = self.children(arguments[0])
        return node.child_by_field_name("macro"), arguments

    def functions(self) -> Iterator[Function]:
        """Yield the functions and methods that have a name and a body in braces, the outer ones first."""
        for node in self.find(*_DECLARATIONS | FUNCTION_VALUES):
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            name = name or self._bound_name(node)
            if name and body and body.type in BLOCKS and (word := self.last_name(name).removeprefix("#")):
                yield Function(word, last_line(name), node, body)

    @functools.cached_property
    def attributes(self) -> dict[Node, list[Node]]:
        """The attributes of each Rust item that has any."""
        found = {}
        for parent in dict.fromkeys(map(self.parent, self.find("attribute_item"))):
            attributes = []
            for child in self.children(parent):
                if child.type == "attribute_item":
                    attributes.append(child)
                elif attributes:
                    found[child], attributes = attributes, []
        return found

    def is_inline_test(self, node: Node) -> bool:
        """Whether a node lies in one of Rust's test modules or test functions."""
        return bisect.bisect_right(self._test_bounds, node.start_byte) % 2 == 1

    @functools.cached_property
    def _test_bounds(self) -> list[int]:
        """The offsets at which the outermost inline tests begin and end, in turn."""
        spans = []
        for item, attributes in self.attributes.items():
            is_for_tests = any(_TEST_ATTRIBUTE.match(self.compact(each)) for each in attributes)
            if is_for_tests and self.code.find(b"{", item.start_byte, item.end_byte) >= 0:
                spans.append((attributes[0].start_byte, item.end_byte))
        bounds: list[int] = []
        for start, end in sorted(spans):
            if not bounds or start >= bounds[-1]:
                bounds += [start, end]
        return bounds

    def _bound_name(self, function: Node) -> Node | None:
        """Return the name in `name = () => {}` or `name: function () {}`."""
        parent = self.parent(function)
        if parent is None or (parent.type not in BINDINGS and parent.type != "pair"):
            return None
        return parent.child_by_field_name("key" if parent.type == "pair" else BINDINGS[parent.type][0])

    def _walk(self) -> None:
        pending: list[tuple[Node, Node | None, int]] = [(self.root, None, 0)]
        while pending:
            node, parent, macros = pending.pop()
            kind = node.type
            if kind in _COMMENTS:
                self.comments.append(node)
                continue
            self._positions[node] = len(self.nodes)
            self.nodes.append(node)
            self._parents.append(parent)
            self._by_type[kind].append(node)
            children = node.named_children
            is_macro = kind == "token_tree" and parent and parent.type in ("macro_invocation", "macro_rule")
            if is_macro and macros < _DEEPEST_MACRO:
                macros += 1
                children = self._macro_bodies[node] = self._parse_macro(node)
            for child in reversed(children):
                pending.append((child, node, macros))

    def _parse_macro(self, brackets: Node) -> list[Node]:
        """Parse what a Rust macro is given, which the grammar leaves as tokens, if it looks like code."""
        from tree_sitter import Range

        size, after = len(self.content), (brackets.end_point[0] + 1, 0)
        parser = new_parser("rust")
        parser.included_ranges = [brackets.range, Range(after, (after[0], 1), size, size + 1)]
        root = parser.parse(self._with_semicolon).root_node
        if root.has_error and not _HOLDS_CODE.search(self.content, brackets.start_byte, brackets.end_byte):
            return brackets.named_children
        children = [child for child in root.named_children if child.start_byte < size]
        if len(children) == 1 and children[0].type == "expression_statement":
            return children[0].named_children
        return children

    @functools.cached_property
    def _with_semicolon(self) -> bytes:
        """The content, and a semicolon with which any of its expressions parses as a statement."""
        return self.content + b";"


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    return node.end_point[0] + 1


def _grammar(path: str) -> str:
    return grammar_of(path) or {"go": "go", "rust": "rust"}.get(language_of(path) or "", "tsx")


def _parse(path: str, content: bytes) -> Node | None:
    root = parse_bounded(_grammar(path), content)
    if root and root.has_error and _grammar(path) == "javascript":  # Flow's types mostly read as TypeScript's
        typed = parse_bounded("tsx", content)
        return typed if typed and not typed.has_error else root
    return root
