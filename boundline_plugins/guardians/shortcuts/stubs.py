"""Functions that stand in for work that was not done."""

import ast
import re
from collections.abc import Iterator

from boundline_plugins._shared.source.files import PythonFunction, Source, last_name, statements
from boundline_plugins._shared.source.tokens import Tokens
from boundline_plugins.guardians.shortcuts.records import Shortcut

_TODO = re.compile(r"\b(TODO|FIXME)\b")
_PLACEHOLDER = re.compile(
    r"\b(TODO|FIXME)\b\W{0,9}(?i:(actually |really )?implement|fill (me |this )?in|finish|write (me|this)"
    r"|stub|placeholder|add (the )?(real |actual )?(implementation|logic|code))"
)
_ABSTRACT = re.compile(r"Protocol|ABC|Abstract|Base|Interface|Mixin")
_UNWRITTEN = re.compile(
    r"{ (throw (new )?|panic (! )?\( )(NotImplemented"
    r"|[\w (]{0,30}[\"'`][^\"'`]{0,60}(?i:not (yet )?implemented|unimplemented|todo))|{ unimplemented !"
)
_FIX = "Write the body, or remove it."


def find(source: Source, is_test: bool) -> Iterator[Shortcut]:
    if is_test:  # where a stand-in is the point
        return
    todos = {}
    if _TODO.search(source.text):  # finding the comments takes far longer than this
        todos = {line: text for line, text in source.comments() if _TODO.search(text)}
    stubs = _in_python(source.tree) if source.language == "python" else _in_tokens(source.tokens, set(todos))
    for name, first, last in stubs:
        yield Shortcut(first, f"{name} is a stub.", _FIX)
        for line in range(first, last + 1):
            todos.pop(line, None)
    for line, text in todos.items():
        if _PLACEHOLDER.search(text):
            yield Shortcut(line, "A new TODO stands in for code.", "Write the code, or remove the comment.")


def _in_python(tree: ast.Module) -> Iterator[tuple[str, int, int]]:
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    inherited = {last_name(base) for node in classes for base in node.bases}
    bodies = [("", tree.body, False)]
    for node in classes:
        kin = [node.name, *map(last_name, node.bases), *(last_name(each.value) for each in node.keywords)]
        declares = _ABSTRACT.search(node.name) or {"Protocol", "ABC", "ABCMeta"}.intersection(kin)
        if not declares and node.name not in inherited:
            bodies.append((f"{node.name}.", node.body, bool(node.bases)))
    for owner, body, overrides in bodies:
        for function in body:
            if isinstance(function, PythonFunction) and _is_stub(function, overrides=overrides):
                yield f"{owner}{function.name}()", function.lineno, function.end_lineno or function.lineno


def _is_stub(function: PythonFunction, *, overrides: bool) -> bool:
    decorators = set(map(last_name, function.decorator_list)) - {"staticmethod", "classmethod", "property"}
    match statements(function):
        case [ast.Raise(exc=ast.expr() as error)] if last_name(error).startswith("NotImplemented"):
            return not any(
                "abstract" in name or name in ("overload", "singledispatch") for name in decorators
            )
        case [ast.Pass() | ast.Expr(ast.Constant())]:
            # Doing nothing is a whole job for an override, a special method, or what a decorator fills in.
            return not (decorators or overrides or function.name.startswith("__"))
    return False


def _in_tokens(tokens: Tokens, todos: set[int]) -> Iterator[tuple[str, int, int]]:
    tests = tokens.inline_tests()
    for name, start, body in tokens.functions():
        opening = tokens.text(body, min(tokens.after(body), body + 12))
        first, last = tokens.lines[start], tokens.lines[tokens.after(body) - 1]
        empty = re.fullmatch(r"{ (return (\S+ ){0,3})?(; )?}", opening)
        if start not in tests and (
            _UNWRITTEN.match(opening) or (empty and not todos.isdisjoint(range(first, last + 1)))
        ):
            yield f"{name}()", first, last
    for place, word in enumerate(tokens.words):
        if word == "todo" and tokens[place + 1] == "!" and tokens.language == "rust" and place not in tests:
            yield "todo!()", tokens.lines[place], tokens.lines[place]
