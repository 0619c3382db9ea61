"""Python's broad `except` and `suppress`."""

import ast
from collections.abc import Iterator, Sequence

from boundline_plugins._shared.source.files import last_name
from boundline_plugins.guardians.shortcuts.records import NARROW_IT, REPORTING, Shortcut

_BROAD = {"Exception", "BaseException"}


def find(tree: ast.Module) -> Iterator[Shortcut]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Try | ast.TryStar):
            for handler in node.handlers:
                if _is_broad(handler.type) and not _deals_with_it(handler):
                    message = "This `except` catches every error, and neither raises, logs nor uses it."
                    yield Shortcut(handler.lineno, message, NARROW_IT, _calls(node.body))
            if any(isinstance(statement, ast.Return) for statement in node.finalbody):
                message = "A `return` in `finally` drops every error."
                yield Shortcut(node.finalbody[-1].lineno, message, "Return after it.", _calls(node.body))
        elif isinstance(node, ast.With | ast.AsyncWith):
            for call in (item.context_expr for item in node.items):
                if (
                    isinstance(call, ast.Call)
                    and last_name(call) == "suppress"
                    and any(map(_is_broad, call.args))
                ):
                    yield Shortcut(
                        call.lineno, "This `suppress` hides every error.", NARROW_IT, _calls(node.body)
                    )


def _is_broad(caught: ast.expr | None) -> bool:
    if isinstance(caught, ast.Tuple):
        return any(map(_is_broad, caught.elts))
    return caught is None or last_name(caught) in _BROAD


def _deals_with_it(handler: ast.ExceptHandler) -> bool:
    for statement in handler.body:
        match statement:
            case ast.Delete() | ast.Assign(targets=[ast.Name(id="_")]) | ast.Expr(value=ast.Name()):
                continue  # these only quiet a linter
        for node in ast.walk(statement):
            if isinstance(node, ast.Raise) or (isinstance(node, ast.Name) and node.id == handler.name):
                return True
            if isinstance(node, ast.Call) and REPORTING.search(last_name(node)):
                return True
    return False


def _calls(body: Sequence[ast.stmt]) -> str:
    """Return what tells a guarded block from others, wherever it is moved."""
    names = [
        last_name(node) for statement in body for node in ast.walk(statement) if isinstance(node, ast.Call)
    ]
    return " ".join(names)
