"""Where each kind of statement is marked, and how it is made wrong there."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from boundline_plugins._shared.source.files import last_name
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.runners.python.strength.definitions import Step, shape
from boundline_plugins.runners.python.strength.edits import Edit
from boundline_plugins.runners.python.strength.markers import MarkedText

_WRONG = ("far", "near")
_MOST_FIELDS = 4  # of more, a test may fairly take a sample
_CLEAN_UP = {"close", "aclose", "flush", "release", "join", "shutdown", "sleep", "__init__"}
_CONTAINERS = {
    "list",
    "dict",
    "set",
    "deque",
    "defaultdict",
    "OrderedDict",
    "Counter",
    "bytearray",
    "frozenset",
    "tuple",
}


class Site(NamedTuple):
    number: int
    faults: tuple[str, ...] = ()  # as the probe names them. To notice one is enough
    note: str = ""  # completes "the tests pass", and is empty if they need not notice
    line: int = 0  # of the part that has changed, if the rest of the statement has not


def mark(step: Step, edit: Edit, text: MarkedText) -> list[Site]:
    """Mark a statement, and return its sites. One that only holds others has none."""
    match node := step.node:
        case ast.If(test=test):
            return [Site(text.around(test), ("negate",), "when the condition is reversed")]
        case ast.While(test=test):
            return [Site(text.around(test), ("skip",), "when the loop is skipped")]
        case ast.For(iter=items):
            return [Site(text.around(items), ("empty",), "when the loop is skipped")]
        case ast.With(items=[item]) if last_name(item.context_expr) == "suppress":
            return [Site(text.around(item.context_expr), ("no-context",), "when no error is suppressed")]
        case ast.ExceptHandler(body=[first, *_]) if _only_goes_on(node, edit):
            return [Site(text.before(first))]
        case ast.Match(subject=subject):
            return [Site(text.around(subject), _WRONG)]
        case ast.Expr(value=ast.Yield(value=ast.expr() as value)) | ast.Return(value=ast.expr() as value):
            if not _is_none(value):
                is_hash = (
                    getattr(edit.new and edit.new.nodes[0], "name", "") == "__hash__"
                )  # any value will do
                return list(_values(value, edit, text, is_expected=not is_hash))
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) | ast.AugAssign(value=value):
            return list(_assigned(value, step, edit, text))
    if not isinstance(node, ast.Expr | ast.Return | ast.Break | ast.Continue | ast.Delete):
        return []
    site = text.guard(node)
    if site is None:
        return [Site(text.before(node))]
    return [Site(site, ("skip",), "without it" if _must_be_missed(step) else "")]


def _only_goes_on(handler: ast.ExceptHandler, edit: Edit) -> bool:
    """Return whether a new handler hides an error, with no statement of its own that counts as changed."""
    first = handler.body[0]
    is_counted = any(step.node is first for step in edit.added)
    return isinstance(first, ast.Pass | ast.Return | ast.Continue | ast.Break) and not is_counted


def _assigned(value: ast.expr, step: Step, edit: Edit, text: MarkedText) -> Iterator[Site]:
    if _is_empty(value):  # what it is later filled with is what matters
        yield Site(text.around(value), ("none",))
        return
    assert edit.new
    bases = map(last_name, edit.new.owner.bases) if edit.new.owner else ()
    is_member = any(base.endswith(("Enum", "Flag")) for base in bases)
    is_label = isinstance(value, ast.Constant) and isinstance(value.value, str)
    is_only_a_name = not step.in_function and (is_member or is_label)
    is_unused = isinstance(step.node, ast.Assign) and last_name(step.node.targets[0]) == "_"
    yield from _values(value, edit, text, is_expected=not (is_only_a_name or is_unused))


def _values(value: ast.expr, edit: Edit, text: MarkedText, *, is_expected: bool) -> Iterator[Site]:
    """Mark a value, or each changed field of a display: a test may look at one and ignore the next."""
    fields = _fields(value)
    changed = [(key, field) for key, field in fields if not _is_old(key, field, edit)]
    if not changed or len(changed) > _MOST_FIELDS:
        site = text.around(*[field for _, field in changed] or [value])
        yield Site(site, _WRONG, "when its value is wrong" if is_expected else "")
        return
    for key, field in changed:
        note = f"when `{gist(ast.unparse(key or field), 40)}` is wrong" if is_expected else ""
        yield Site(text.around(field), _WRONG, note, field.lineno if len(changed) < len(fields) else 0)


def _fields(value: ast.expr) -> list[tuple[ast.expr | None, ast.expr]]:
    match value:
        case ast.Dict() if None not in value.keys:
            return list(zip(value.keys, value.values, strict=True))
        case ast.Tuple() | ast.List() | ast.Set() if not any(
            type(each) is ast.Starred for each in value.elts
        ):
            return [(None, each) for each in value.elts]
    return []


def _is_old(key: ast.expr | None, field: ast.expr, edit: Edit) -> bool:
    return shape([key, field] if key else field, edit.renamed) in edit.old_expressions


def _is_none(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and value.value is None


def _is_empty(value: ast.expr) -> bool:
    match value:
        case ast.List(elts=[]) | ast.Tuple(elts=[]) | ast.Dict(keys=[]):
            return True
        case ast.Call():
            return last_name(value) == "defaultdict" or (last_name(value) in _CONTAINERS and not value.args)
    return False


def _must_be_missed(step: Step) -> bool:
    """Return whether a test should fail without this statement. An early exit may only save time."""
    if not isinstance(step.node, ast.Expr) or "finalbody" in step.place:
        return False
    value = step.node.value
    called = value.value if isinstance(value, ast.Await | ast.YieldFrom) else value
    return isinstance(called, ast.Call) and last_name(called) not in _CLEAN_UP
