"""The code that no reviewer expects a test for: logging, errors, types, and what runs only elsewhere."""

import ast
import re
from collections.abc import Sequence

from boundline_plugins._shared.source.files import last_name

_LOGGER = re.compile(r"(?i)(^|_|get)log(ger|ging)?$|^warnings$")
_LOGGING = {"debug", "info", "warn", "warning", "error", "exception", "critical", "log", "trace"}
_DECLARATIONS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypedDict", "getLogger", "get_logger"}
_TYPE = re.compile(
    r"[A-Z][a-z]\w*|None|list|dict|tuple|set|frozenset|type|str|bytes|int|float|bool|object|complex"
)
_PLATFORM = re.compile(
    r"(?<![\w.])(__name__ ==|sys\.(platform|version_info|implementation)|platform\.\w+\(|os\.name\b)"
)
_PLATFORM_FLAG = re.compile(r"TYPE_CHECKING|_?(IS_)?(WIN(DOWS|32)?|MACOS|PYPY|PY_?\d\w*)")
_NO_COVER = re.compile(r"#.*\bpragma:?\s*no\s*cover")


def is_inert(node: ast.AST) -> bool:
    """Return whether a statement only declares, documents, asserts or logs."""
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Global() | ast.Nonlocal() | ast.Pass() | ast.Assert():
            return True
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return True
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method))):
            return method in _LOGGING and bool(_LOGGER.search(last_name(owner)))
        case ast.Expr(value=ast.Call(func=ast.Name(id="warn"))):
            return True
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"), keywords=keywords)):
            return any(last_name(keyword.value) == "stderr" for keyword in keywords)
        case ast.If():
            return all(map(is_inert, node.body + node.orelse)) and not _binds(node.test)
        case ast.AnnAssign(annotation=annotation) if last_name(annotation) == "TypeAlias":
            return True
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return _declares(name, value)
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            return _declares(name, value)
        case ast.AugAssign(target=ast.Name(id="__all__")):
            return True
    return type(node).__name__ == "TypeAlias"


def runs_elsewhere(node: ast.AST, line: str) -> bool:
    """Return whether all of a statement is for another platform, or is marked as beyond the tests."""
    match node:
        case ast.If(test=value) | ast.Assign(value=value) if _asks_for_a_platform(value):
            return True
        case ast.ExceptHandler(type=ast.Name(id="ImportError" | "ModuleNotFoundError")):
            return True
    return bool(_NO_COVER.search(line))


def leads_to_error(block: Sequence[ast.AST]) -> bool:
    """Return whether a block only prepares what it then raises."""
    return isinstance(block[-1], ast.Raise) and all(
        isinstance(node, ast.Assign | ast.AugAssign | ast.Expr) for node in block[:-1]
    )


def _asks_for_a_platform(value: ast.expr) -> bool:
    match value:
        case ast.BoolOp(values=values):
            return any(map(_asks_for_a_platform, values))
        case ast.UnaryOp(operand=part) | ast.IfExp(test=part):
            return _asks_for_a_platform(part)
        case ast.Name() | ast.Attribute():
            return bool(_PLATFORM_FLAG.fullmatch(last_name(value)))
    is_question = isinstance(value, ast.Compare) or last_name(value) == "startswith"
    return is_question and bool(_PLATFORM.search(ast.unparse(value)))


def _binds(test: ast.expr) -> bool:
    return any(isinstance(node, ast.NamedExpr) for node in ast.walk(test))


def _declares(name: str, value: ast.expr) -> bool:
    if name.startswith("__") and name.endswith("__"):
        return True
    if isinstance(value, ast.Call):
        return last_name(value) in _DECLARATIONS
    return name.lstrip("_")[:1].isupper() and isinstance(value, ast.Subscript | ast.BinOp) and _is_type(value)


def _is_type(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.BitOr) and _is_type(node.left)
    return bool(_TYPE.fullmatch(last_name(node)))
