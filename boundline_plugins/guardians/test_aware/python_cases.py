"""The literals in Python: those that source answers with, and those that tests ask about."""

import ast
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence

from boundline_plugins._shared.source.files import PythonFunction, Source, last_name, scopes, statements
from boundline_plugins.guardians.test_aware.records import MOST_ATOMS, Atoms, Case, Example, number

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_BUILDERS = {
    *("date", "datetime", "time", "timedelta"),
    *("dict", "list", "set", "frozenset", "tuple", "str", "int", "float"),
}
_DEEPEST = 8


def constant(node: ast.AST, depth: int = _DEEPEST) -> object:
    """The value of a constant, or of a little arithmetic on constants. Otherwise `...`."""
    match node:
        case ast.Constant(value=value) | ast.MatchSingleton(value=value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value) | float(value))):
            return -value
        case ast.BinOp() if depth and type(node.op) in _OPERATORS:
            left, right = constant(node.left, depth - 1), constant(node.right, depth - 1)
            if isinstance(left, str) and isinstance(right, str) and isinstance(node.op, ast.Add):
                return left + right
            if all(isinstance(side, int | float) and abs(side) < 10**100 for side in (left, right)):
                return _OPERATORS[type(node.op)](left, right)
    return ...


def cases(source: Source) -> Iterator[Case]:
    nodes = list(ast.walk(source.tree))
    consulted = list(filter(None, map(_consulted, nodes)))
    names = set(map(last_name, consulted)) - {""}
    tables = set(consulted) | {
        node.value
        for node in nodes
        if (isinstance(node, ast.Assign) and last_name(node.targets[0]) in names)
        or (isinstance(node, ast.AnnAssign) and last_name(node.target) in names)
    }
    for scope in scopes(source.tree):
        function = scope.name if isinstance(scope, PythonFunction) else ""
        for node in ast.walk(scope):
            if isinstance(node, ast.Dict) and node not in tables:
                continue
            table = node.lineno if isinstance(node, ast.Dict | ast.Match) else 0
            for line, keys, result in _branches(node):
                if result and (value := _literal(result)):
                    yield from (Case(line, key, value, function, table) for key in keys)


def examples(source: Source) -> Iterator[Example]:
    shared: dict[str, Atoms] = {}
    for scope in scopes(source.tree):
        bound = dict[str, Atoms]() if isinstance(scope, PythonFunction) and "test" in scope.name else shared
        for node in _in_order(scope):
            if isinstance(node, ast.Assert | ast.Expr | ast.Assign | ast.AnnAssign):
                inner = list(ast.walk(node.value if isinstance(node, ast.Assign) else node))
                names = frozenset(
                    last_name(each) for each in inner if isinstance(each, ast.Name | ast.Attribute)
                )
                used = (bound.get(name) or shared.get(name, ()) for name in sorted(names))
                atoms = _joined([_atoms(node), *used])
                if name := _subject(node):
                    bound[name] = atoms
                yield Example(node.lineno, atoms, names)
            elif isinstance(node, ast.Tuple | ast.List | ast.Dict | ast.Call):
                yield Example(node.lineno, _joined([_atoms(node)]), frozenset())


def _in_order(root: ast.AST) -> Iterator[ast.AST]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if constant(node) is ...:
            pending += reversed(list(ast.iter_child_nodes(node)))


def _subject(node: ast.stmt) -> str:
    """The variable that a statement sets, or calls a method of."""
    match node:
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return last_name(target)
        case ast.Expr(ast.Call(func=ast.Attribute(value=target, attr=method))) if "assert" not in method:
            return last_name(target).removeprefix("self")
    return ""


def _atoms(root: ast.AST) -> Iterator[str]:
    for node in itertools.islice(_in_order(root), 10 * MOST_ATOMS):
        match value := constant(node):
            case None:
                yield "null"
            case bool():
                yield str(value).lower()
            case int() | float():
                yield number(value)
            case str():
                yield f'"{value}'
            case bytes():
                yield f'"{value.decode("latin-1")}'


def _joined(parts: Iterable[Iterable[str]]) -> Atoms:
    return tuple(itertools.islice(itertools.chain.from_iterable(parts), MOST_ATOMS))


def _literal(root: ast.AST) -> Atoms:
    """Nothing, unless it is made of constants and constructors alone."""
    constructors = set[ast.AST]()
    for node in _in_order(root):
        if isinstance(node, ast.Call) and (last_name(node).istitle() or last_name(node) in _BUILDERS):
            constructors.update(ast.walk(node.func))
        elif isinstance(node, ast.Name | ast.MatchAs) and node not in constructors:
            return ()
    return _joined([_atoms(root)])


def _consulted(node: ast.AST) -> ast.expr | None:
    """What a variable is looked up in."""
    match node:
        case (
            ast.Subscript(value=table, slice=key, ctx=ast.Load())
            | ast.Call(func=ast.Attribute(value=table, attr="get"), args=[key, *_])
        ) if constant(key) is ...:
            return table
    return None


def _branches(node: ast.AST) -> Iterator[tuple[int, list[Atoms], ast.expr | None]]:
    """A line, the inputs that it tests for, and the result that they get."""
    match node:
        case ast.IfExp():
            yield node.lineno, _keys(node.test), node.body
            yield node.lineno, _excluded(node.test), node.orelse
        case ast.If():
            yield node.lineno, _keys(node.test), _result(node.body)
            yield node.lineno, _excluded(node.test), _result(node.orelse)
        case ast.Match():
            for case in node.cases:
                patterns = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
                keys = _literals(patterns) + (_keys(case.guard) if case.guard else [])
                yield case.pattern.lineno, keys, _result(case.body)
        case ast.Dict():
            for key, value in zip(node.keys, node.values, strict=True):
                if key:
                    yield key.lineno, _literals([key]), value
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            body = statements(node)
            if len(body) == 1 and {each.arg for each in node.args.args} - {"self", "cls"}:
                yield body[0].lineno, [()], _result(body)
            for first, second in itertools.pairwise(body):
                if isinstance(first, ast.If) and isinstance(first.body[-1], ast.Return):
                    yield first.lineno, _excluded(first.test), _result([second])


def _result(body: Sequence[ast.stmt]) -> ast.expr | None:
    match body:
        case [*_, ast.Return(value=value)] | [ast.Assign(value=value)]:
            return value
    return None


def _literals(nodes: Iterable[ast.AST]) -> list[Atoms]:
    return list(filter(None, map(_literal, nodes)))


def _keys(test: ast.expr) -> list[Atoms]:
    """Each set of literals that makes a condition true."""
    match test:
        case ast.BoolOp(op=ast.Or()):
            return [key for each in test.values for key in _keys(each)]
        case ast.BoolOp():
            ways = itertools.product(*filter(None, map(_keys, test.values)))
            return [_joined(way) for way in itertools.islice(ways, MOST_ATOMS) if way]
        case ast.Compare(ops=[ast.Eq() | ast.Is()]):
            return _literals([test.left, *test.comparators])
        case ast.Compare(
            ops=[ast.In()], comparators=[ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items)]
        ):
            return _literals(items)
    return []


def _excluded(test: ast.expr) -> list[Atoms]:
    match test:
        case ast.Compare(ops=[ast.NotEq()]):
            return _literals([test.left, *test.comparators])
    return []
