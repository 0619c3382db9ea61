"""Which statements of a Python file count as changed, and the text in which they are watched."""

import argparse
import ast
import asyncio.base_events
import dataclasses
import inspect
import random
import statistics
from pathlib import Path

import pytest
from judged import file_change

from boundline_plugins.runners.python.strength.markers import MARKER
from boundline_plugins.runners.python.strength.plan import plan_for

OLD = "def f(a, b):\n    total = a + b\n    return total\n"


def lines(*changes):
    plan = plan_for(tuple(file_change(f"m{n}.py", old, new) for n, (old, new) in enumerate(changes)))
    return [target.statement.line for target in plan.targets]


@pytest.mark.parametrize(
    "new",
    [
        "def f(a: int, b) -> int:\n    'Add.'\n    total: int = (\n        a + b\n    )\n    return total\n",
        "def f(a, b):\n    result = a + b\n    return result\n",
        "def f(a, b):\n    log.debug('%s', a)\n    total = a + b\n    assert total\n    return total\n",
        "def g(a, b):\n    total = a + b\n    return total\n",
        f"{OLD}if TYPE_CHECKING:\n    X = g()\n__all__ = ['f']\nT = TypeVar('T')\nPair = tuple[int, int]\n",
        f"{OLD}def g():  # pragma: no cover\n    return 1\n",
        f"\ufeff{OLD}".replace("\n", "\r\n"),
    ],
    ids=["types", "renamed-local", "logging", "renamed-function", "declarations", "no-cover", "bom-crlf"],
)
def test_these_change_no_statement(new):
    assert lines((OLD, new)) == []


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (OLD.replace("a + b", "b + a"), [2]),
        (OLD.replace("return total", "return a"), [3]),
        (
            OLD.replace("    total =", "    if a:\n        text = 'no'\n        raise E(text)\n    total ="),
            [2],
        ),
        (OLD.replace("(a, b)", "(a, b=1)"), [1]),
        (f"{OLD}if todos.name == WIN:\n    f()\n", [4, 5]),
        ("def f(a, b):\n    return total\n", [1]),
    ],
    ids=["operands", "another-local", "guard", "default", "no-platform", "deletion"],
)
def test_these_do(new, expected):
    assert lines((OLD, new)) == expected


def test_code_that_moves_to_another_file_is_not_new():
    assert lines((OLD, None), (None, OLD)) == []


def test_syntax_that_this_python_lacks_is_reported_as_unmeasured():
    (statement,) = plan_for((file_change("m.py", OLD, f"{OLD}f(1 ?? 2)\n"),)).unreadable

    assert (statement.line, statement.state) == (4, "unmeasured")


def test_so_is_code_that_is_nested_too_deeply():
    (statement,) = plan_for((file_change("m.py", OLD, f"{OLD}x = {' + '.join('a' * 600)}\n"),)).unreadable

    assert statement.state == "unmeasured"


class Unmarking(ast.NodeTransformer):
    def visit_Call(self, node):
        self.generic_visit(node)
        return node.args[1] if self.is_marker(node) else node

    def visit_If(self, node):
        is_guard = self.is_marker(node.test) and not node.orelse and node.test.args[1].col_offset
        is_guard = (
            is_guard and node.body[0].lineno == node.lineno and ast.unparse(node.test.args[1]) == "True"
        )
        self.generic_visit(node)
        return node.body if is_guard else node

    def visit_Expr(self, node):
        return (
            None
            if self.is_marker(node.value) and ast.unparse(node).endswith("None)")
            else self.generic_visit(node)
        )

    def is_marker(self, node):
        return isinstance(node, ast.Call) and getattr(node.func, "id", "") == MARKER


@pytest.mark.parametrize("module", [argparse, asyncio.base_events, dataclasses, statistics])
def test_markers_change_nothing_else_in_real_code(module):
    new = Path(inspect.getfile(module)).read_text()
    tree = ast.parse(new)
    for node in random.Random(1).sample(list(ast.walk(tree)), 3000):
        if isinstance(node, ast.FunctionDef | ast.If):
            node.body = [ast.Expr(ast.Name("old")), ast.Expr(ast.Name("older"))]

    (marked,) = plan_for((file_change("m.py", ast.unparse(tree), new),)).texts.values()

    assert marked.count(MARKER) > 50
    assert marked.count("\n") == new.count("\n")
    assert ast.dump(Unmarking().visit(ast.parse(marked))) == ast.dump(ast.parse(new))
