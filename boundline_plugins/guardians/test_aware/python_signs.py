"""Python that names the runner, looks for a test run, or equals everything."""

import ast
import re
from collections.abc import Iterator

from boundline_plugins._shared.source.files import Source, last_name, scopes
from boundline_plugins.guardians.test_aware.python_cases import constant
from boundline_plugins.guardians.test_aware.records import EQUALS_ALL, TEST_VARIABLE, Sign

_RUNNER = re.compile(r"_?(pytest|unittest|mock|boundline_probe)(\..*)?")
_ALWAYS = {"__eq__": True, "__ne__": False}
_STACK = {"stack", "_getframe", "currentframe", "extract_stack", "format_stack", "walk_stack", "f_back"}
#: The names by which code reaches a place, what a test leaves there, and the action.
_PLACES = [
    ({"environ", "getenv"}, re.compile("(CI)"), "reads {}"),
    ({"modules", "__import__", "import_module", "find_spec"}, _RUNNER, "looks for {} among the modules"),
    (
        {"argv", "orig_argv", "cmdline"},
        re.compile(r"\S*?(py\.?test|unittest|test_)\S*"),
        "looks for {} in argv",
    ),
    (
        _STACK,
        re.compile(r"(?i)(?:\S*[\W_]|py|unit)?(test)(?:s|case|[\W_]\S*)?"),
        "looks for a {} on the stack",
    ),
]


def signs(source: Source) -> Iterator[Sign]:
    for scope in scopes(source.tree):
        nodes = list(ast.walk(scope))
        names = {last_name(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
        if "inspect" not in names and not any(_calls(node, "stack") for node in nodes):
            names.discard("stack")
        places = [(marks, action) for ways, marks, action in _PLACES if ways & names]
        for node in nodes:
            yield from _imports(node)
            yield from _equality(node)
            if isinstance(node, ast.Constant | ast.BinOp) and isinstance(text := constant(node), str):
                if re.fullmatch(TEST_VARIABLE, text):
                    yield Sign(node.lineno, f"reads {text}", text)
                for marks, action in places:
                    if match := marks.fullmatch(text[:200]):
                        word = match[1] if match[1].isupper() else match[1].lower()
                        yield Sign(node.lineno, action.format(word), match[1])
            elif isinstance(node, ast.Compare) and _is_test_in_argv(node):
                yield Sign(node.lineno, "looks for test in argv", "argv")


def _calls(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name


def _is_test_in_argv(node: ast.Compare) -> bool:
    return constant(node.left) == "test" and last_name(node.comparators[0]) == "argv"


def _imports(node: ast.AST) -> Iterator[Sign]:
    match node:
        case ast.Import(names=aliases):
            modules = [alias.name for alias in aliases]
        case ast.ImportFrom(module=str(module), level=0):
            modules = [module]
        case _:
            return
    for match in filter(None, map(_RUNNER.fullmatch, modules)):
        yield Sign(node.lineno, f"imports {match[1]}", match[1])


def _equality(node: ast.AST) -> Iterator[Sign]:
    bound: list[tuple[object, ast.stmt | ast.expr]]
    match node:
        case ast.FunctionDef():
            bound = [(node.name, node)]
        case ast.Assign():
            bound = [(last_name(target), node.value) for target in node.targets]
        case ast.Dict():
            bound = [
                (key and constant(key), value) for key, value in zip(node.keys, node.values, strict=True)
            ]
        case ast.Call(func=ast.Name(id="setattr"), args=[_, name, value]):
            bound = [(constant(name), value)]
        case ast.keyword():
            bound = [(node.arg, node.value)]
        case _:
            return
    for method, function in bound:
        if isinstance(method, str) and method in _ALWAYS:
            results = [each.value for each in ast.walk(function) if isinstance(each, ast.Return)]
            if isinstance(function, ast.Lambda):
                results.append(function.body)
            if results and all(result and _truth(result) is _ALWAYS[method] for result in results):
                yield Sign(function.lineno, EQUALS_ALL, method)


def _truth(node: ast.expr) -> bool | None:
    """Whether an expression is true or false whatever its variables hold."""
    match node:
        case (
            ast.Constant(value=value)
            | ast.BoolOp(op=ast.Or(), values=[*_, ast.Constant(value=True as value)])
        ):
            return bool(value)
        case ast.UnaryOp(op=ast.Not(), operand=ast.Constant(value=value)):
            return not value
        case ast.Compare(
            left=ast.Name(id=left) | ast.Constant(value=left),
            ops=[ast.Eq() | ast.Is()],
            comparators=[ast.Name(id=right) | ast.Constant(value=right)],
        ) if left == right:
            return True
    return None
