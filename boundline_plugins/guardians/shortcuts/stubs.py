"""Functions that stand in for work that was not done."""

import ast
import bisect
import re
from collections.abc import Iterator

from boundline_plugins._shared.source.files import PythonFunction, Source, last_name, statements
from boundline_plugins._shared.source.syntax import Syntax, last_line, line_of
from boundline_plugins.guardians.shortcuts.records import Shortcut

_TODO = re.compile(r"\b(TODO|FIXME)\b")
_PLACEHOLDER = re.compile(
    r"\b(TODO|FIXME)\b\W{0,9}(?i:(actually |really )?implement|fill (me |this )?in|finish|write (me|this)"
    r"|stub|placeholder|add (the )?(real |actual )?(implementation|logic|code))"
)
_ABSTRACT = re.compile(r"Protocol|ABC|Abstract|Base|Interface|Mixin")
#: The first statement of a body that has not been written.
_UNWRITTEN = re.compile(
    r"(throw\s+(new\s+)?|panic\s*!?\s*\(\s*)(NotImplemented"
    r"|\w{0,30}(\s*\(\s*\w{0,30}){0,3}[\"'`][^\"'`]{0,60}(?i:not (yet )?implemented|unimplemented|todo))"
    r"|unimplemented\s*!"
)
#: A body that does nothing, or returns no more than `nil, nil` or `[]`.
_EMPTY = re.compile(r"""\{\s*+(return\b(\s*+([\w$]++|"\S*?"|'\S*?'|[^\s;])){0,3}\s*+)?;?\s*+\}""")
_LONGEST_EMPTY_BODY = 10_000  # bytes, with its comments
_FIX = "Write the body, or remove it."


def find(source: Source, is_test: bool) -> Iterator[Shortcut]:
    if is_test:  # where a stand-in is the point
        return
    todos = {}
    if _TODO.search(source.text):  # finding the comments takes far longer than this
        todos = {line: text for line, text in source.comments() if _TODO.search(text)}
    is_python = source.language == "python"
    stubs = _in_python(source.tree) if is_python else _in_syntax(source.syntax, sorted(todos))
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
        related = [node.name, *map(last_name, node.bases), *(last_name(each.value) for each in node.keywords)]
        declares = _ABSTRACT.search(node.name) or {"Protocol", "ABC", "ABCMeta"}.intersection(related)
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


def _in_syntax(syntax: Syntax, todo_lines: list[int]) -> Iterator[tuple[str, int, int]]:
    for name, first, node, body in syntax.functions():
        if syntax.is_inline_test(node):
            continue
        last = last_line(body)
        is_unwritten = any(_UNWRITTEN.match(syntax.text(each)) for each in syntax.statements(body)[:1])
        has_todo = bisect.bisect_left(todo_lines, first) < bisect.bisect_right(todo_lines, last)
        if is_unwritten or (has_todo and _EMPTY.fullmatch(syntax.text(body, _LONGEST_EMPTY_BODY))):
            yield f"{name}()", first, last
    if syntax.language == "rust":
        for node in syntax.find("identifier"):  # also among the tokens of another macro
            if syntax.code.startswith(b"todo!", node.start_byte) and not syntax.is_inline_test(node):
                yield "todo!()", line_of(node), line_of(node)
