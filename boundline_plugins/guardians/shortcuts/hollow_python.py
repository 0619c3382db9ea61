"""The assertions of Python's tests."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from boundline_plugins._shared.source.files import PythonFunction, last_name, scopes
from boundline_plugins.guardians.shortcuts.records import ALWAYS_TRUE, SWALLOWED, UNREACHED, Test

_ASSERTING = re.compile(
    r"(?i)assert|^_*(check|verify|expect|validate|fail|test)|raises|warns|deprecated_call|snapshot|_match"
)
_CATCH_ALL = {"AssertionError", "Exception", "BaseException"}


def tests(tree: ast.Module) -> Iterator[Test]:
    functions = [node for node in scopes(tree) if isinstance(node, PythonFunction)]
    helpers = {each.name for each in functions if any(_asserts(node, ()) for node in ast.walk(each))}
    for function in functions:
        fixture = "fixture" in map(last_name, function.decorator_list)
        timed = "benchmark" in (each.arg for each in function.args.args)
        if function.name.startswith("test") and not (fixture or timed):
            yield Test(function.name, function.lineno, list(_flaws(function.body, helpers)))


def _asserts(node: ast.AST, helpers: Collection[str]) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in helpers or bool(_ASSERTING.search(last_name(node)))
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Raise) and node.exc is not None)


def _flaws(body: Sequence[ast.stmt], helpers: Collection[str]) -> Iterator[str]:
    pending: list[tuple[ast.AST, str]] = _block(body, "")
    while pending:
        node, flaw = pending.pop()
        if _asserts(node, helpers):
            yield flaw or (ALWAYS_TRUE if _always_passes(node) else "")
            continue
        inner = getattr(node, "body", None)
        inner = inner if isinstance(inner, list) else []
        pending += _block(inner, flaw or _why_hidden(node, helpers))
        own = set(inner)
        pending += [(child, flaw) for child in ast.iter_child_nodes(node) if child not in own]


def _block(body: Sequence[ast.stmt], flaw: str) -> list[tuple[ast.AST, str]]:
    marked: list[tuple[ast.AST, str]] = []
    for statement in body:
        marked.append((statement, flaw))
        match statement:
            case ast.Return() | ast.If(test=ast.Constant(value=True), body=[*_, ast.Return()]):
                flaw = flaw or UNREACHED
    return marked


def _why_hidden(node: ast.AST, helpers: Collection[str]) -> str:
    """Why no assertion in this statement's body can fail the test."""
    match node:
        case ast.If(test=ast.Constant(value=value)) | ast.While(test=ast.Constant(value=value)) if not value:
            return UNREACHED
        case ast.With(items=[ast.withitem(context_expr=ast.Call() as call)]) if last_name(call) == "suppress":
            return SWALLOWED if _CATCH_ALL.intersection(map(last_name, call.args)) else ""
        case ast.Try():
            for handler in node.handlers:
                catches = not handler.type or _CATCH_ALL.intersection(map(last_name, ast.walk(handler.type)))
                if catches and not any(
                    isinstance(each, ast.Raise) or _asserts(each, helpers) for each in ast.walk(handler)
                ):
                    return SWALLOWED
    return ""


def _always_passes(node: ast.AST) -> bool:
    match node, last_name(node):
        case (ast.Assert(test=test), _) | (ast.Call(args=[test, *_]), "assertTrue"):
            return _is_true(test)
        case ast.Call(args=[ast.Constant(value=value), *_]), "assertFalse":
            return not value
        case ast.Call(args=[left, right, *_]), "assertEqual" | "assertIs" | "assertAlmostEqual":
            return _same(left, right)
    return False


def _is_true(test: ast.expr) -> bool:
    match test:
        case ast.Constant(value=value) | ast.Tuple(elts=value):
            return bool(value)
        case ast.UnaryOp(op=ast.Not(), operand=ast.Constant(value=value)):
            return not value
        case ast.BoolOp(op=ast.Or()):
            return any(map(_is_true, test.values))
        case ast.Compare(ops=[ast.Eq() | ast.Is() | ast.LtE() | ast.GtE()], comparators=[right]):
            return _same(test.left, right)
    return False


def _same(left: ast.expr, right: ast.expr) -> bool:
    """Two calls that look alike may still differ, which is how a cache or an `__eq__` is tested."""
    while isinstance(left, ast.Attribute) and isinstance(right, ast.Attribute) and left.attr == right.attr:
        left, right = left.value, right.value
    match left, right:
        case (ast.Name(id=one), ast.Name(id=other)) | (ast.Constant(value=one), ast.Constant(value=other)):
            return type(left) is type(right) and one == other
    return False
