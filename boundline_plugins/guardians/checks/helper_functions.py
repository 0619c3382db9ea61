"""A file's functions, and which of them do nothing but assert."""

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.source.files import PythonFunction, Source, last_name
from boundline_plugins._shared.source.syntax import BLOCKS, CALLS, Syntax, last_line

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTING_NAME = re.compile(r"_*([Aa]ssert|[Ee]xpect)(_|[A-Z]|$)")
_ASSERTING_CALLEE = re.compile(r"(.*\W)?(assert\w*(\.\w+)?|expect)")
_GO_HANDLES = {"pointer_type": "*testing.T", "qualified_type": "testing.TB"}
#: The beginning of a statement that calls or assigns.
_ACTION = re.compile(r"([\w$]+)\s*([(.\[]|[+-]?=(?![=>]))")
_HARMLESS = re.compile(r"assert\w*|expect|require|tb?|if|for|while|switch|catch|const|let")


class Function(NamedTuple):
    lines: slice
    asserts: bool  # it returns nothing, and fails when its arguments are wrong


def functions_in(source: Source) -> dict[str, Function]:
    """Return the outermost functions and methods, by name."""
    if source.language == "python":
        return dict(_python_functions(source.tree.body))
    return dict(_other_functions(source.syntax)) if source.language else {}


def _python_functions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Function]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _python_functions(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, PythonFunction):
            start = min(each.lineno for each in (node, *node.decorator_list))
            yield prefix + node.name, Function(slice(start - 1, node.end_lineno), _python_asserts(node))


def _python_asserts(function: PythonFunction) -> bool:
    if _ASSERTING_NAME.match(function.name):
        return True
    asserts = False
    for node in ast.walk(function):
        match node:
            case ast.Return(value=ast.expr()) | ast.Yield():
                return False
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                return False  # it does work, and the assertion only guards that
            case ast.Expr(value=ast.Call() | ast.Await() as call) if not _is_assertion(call):
                return False
            case ast.Assert():
                asserts = True
            case ast.Raise(exc=ast.expr() as error):
                asserts |= last_name(error) == "AssertionError"
            case ast.Call():
                asserts |= _is_assertion(node)
    return asserts and not function.name.startswith("__")


def _is_assertion(call: ast.expr) -> bool:
    return last_name(call).startswith("assert") or last_name(call) == "fail"


def _other_functions(syntax: Syntax) -> Iterator[tuple[str, Function]]:
    end = 0
    for name, line, node, _ in syntax.functions():
        if node.start_byte >= end and not syntax.is_inline_test(node):  # the outermost only
            end = node.end_byte
            asserts = bool(_ASSERTING_NAME.match(name)) or _other_asserts(syntax, name, node)
            yield name, Function(slice(line - 1, last_line(node)), asserts)


def _other_asserts(syntax: Syntax, name: str, function: "Node") -> bool:
    if syntax.language == "rust" and function.child_by_field_name("return_type"):
        return False
    asserts = name.startswith("assert")
    for node in syntax.within(function):
        if node.type in ("return_statement", "return_expression") and syntax.children(node):
            return False
        if _does_work(syntax, node):
            return False
        if node.type in CALLS:
            asserts |= bool(_ASSERTING_CALLEE.fullmatch(syntax.compact(syntax.call(node)[0])))
        elif node.type in _GO_HANDLES:
            asserts |= syntax.compact(node) == _GO_HANDLES[node.type]
    return asserts


def _does_work(syntax: Syntax, node: "Node") -> bool:
    """Whether a node is a statement that calls or assigns anything, other than to assert."""
    parent = syntax.parent(node) or node
    if parent.type not in BLOCKS and parent.type not in ("expression_statement", "await_expression"):
        return False
    action = _ACTION.match(syntax.text(node))
    return action is not None and not _HARMLESS.fullmatch(action[1])
