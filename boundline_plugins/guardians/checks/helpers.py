"""Finding the test helpers and doctests that lie among the source, and are on the test side."""

import ast
import functools
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from boundline_core.api import FileChange, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.files import PythonFunction, Source, last_name, versions
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.source.syntax import BLOCKS, CALLS, Syntax, last_line
from boundline_plugins.guardians.checks import doctests

if TYPE_CHECKING:
    from tree_sitter import Node

#: The name of a module or folder that is usually for tests, and sometimes the product.
_FOR_TESTS = re.compile(
    r"(?i)(.*[._-])?(tests?|testing)([_-]?(utils?|helpers?|support|kit|lib|tools))?|assert(s|ions)?"
)
_ASSERTING_NAME = re.compile(r"_*([Aa]ssert|[Ee]xpect)(_|[A-Z]|$)")
_ASSERTING_CALLEE = re.compile(r"(.*\W)?(assert\w*(\.\w+)?|expect)")
_GO_HANDLES = {"pointer_type": "*testing.T", "qualified_type": "testing.TB"}
#: The beginning of a statement that calls or assigns.
_ACTION = re.compile(r"([\w$]+)\s*([(.\[]|[+-]?=(?![=>]))")
_HARMLESS = re.compile(r"assert\w*|expect|require|tb?|if|for|while|switch|catch|const|let")
_ASSERTING_MACRO = re.compile(r"#\s*define\s+\w*(?i:assert|expect)")


class Function(NamedTuple):
    lines: slice
    asserts: bool  # it returns nothing, and fails when its arguments are wrong


class Halves(NamedTuple):
    """A changed file, with only a part of its edits."""

    with_old_helpers: bytes | None
    with_old_source: bytes | None


class Helpers:
    """Tells what only the tests used before the change."""

    def __init__(self, changed: Mapping[str, FileChange], services: Services, *, runs_doctests: bool) -> None:
        self._changed, self._services, self._runs_doctests = changed, services, runs_doctests

    def split(self, file: FileChange) -> Halves | None:
        """Tell the edits to a file's helpers from the rest. None if it has no such edits."""
        if file.is_new or not is_code(file.path):
            return None
        if self._is_named_for_tests(file.path) or self._only_asserts(file):
            return None if self._has_own_tests(file.path) else Halves(file.old, file.new)
        edited = list(self._edited_helpers(file))
        if self._runs_doctests:
            helpers = [range(before.start, before.stop) for before, _ in edited]
            for before, after in doctests.edited(*versions(file)):
                if not any(before.start in lines for lines in helpers):
                    edited.append((before, after))
        if not edited:
            return None
        old, new = _lines(file.old), _lines(file.new)
        return Halves(
            with_old_helpers=_replace(new, [(after, old[before]) for before, after in edited]),
            with_old_source=_replace(old, [(before, new[after]) for before, after in edited]),
        )

    def _edited_helpers(self, file: FileChange) -> Iterator[tuple[slice, slice]]:
        """The old and the new lines of each helper that changed."""
        old, new = (_functions(source) for source in versions(file))
        old_lines, new_lines = _lines(file.old), _lines(file.new)
        for name in (name for name in old if old[name].asserts and name in new):
            before, after = old[name].lines, new[name].lines
            if old_lines[before] == new_lines[after]:
                continue
            rest = b"".join(old_lines[: before.start] + old_lines[before.stop :]).decode(errors="replace")
            if not _call_of(name).search(rest) and self._only_tests_call(name, file.path):
                yield before, after

    def _is_named_for_tests(self, path: str) -> bool:
        *folders, module = PurePosixPath(path).with_suffix("").parts
        homes = {name: "/".join([*folders[:depth], name, ""]) for depth, name in enumerate(folders)}
        if module not in ("test", "tests"):  # such as `rest_framework.test`, which is for its users' tests
            homes[module] = path
        for name, home in homes.items():
            if _FOR_TESTS.fullmatch(name) and not self._source_has(_import_of(name), outside=home):
                return True
        return False

    def _only_asserts(self, file: FileChange) -> bool:
        source = Source(file.path, file.old)
        if file.path.endswith((".h", ".hpp")) and _ASSERTING_MACRO.search(source.text):
            return not self._source_has(_import_of(PurePosixPath(file.path).name), outside=file.path)
        functions = _functions(source)
        public = [name for name in functions if not name.rpartition(".")[2].startswith("_")]
        if not (public and all(functions[name].asserts for name in public)):
            return False
        return all(self._only_tests_call(name, file.path) for name in public)

    def _has_own_tests(self, path: str) -> bool:
        """A module that has a test file named after it is part of the product, as `click.testing` is."""
        module = re.escape(PurePosixPath(path).stem)
        named = re.compile(rf"(^|/)(test_{module}|{module}[._](test|spec))\.\w+$")
        files = (each for each in self._services.files() if named.search(each))
        return any(each not in self._changed or not self._changed[each].is_new for each in files)

    def _only_tests_call(self, function: str, home: str) -> bool:
        return not self._source_has(_call_of(function), outside=home)

    def _source_has(self, pattern: re.Pattern[str], *, outside: str) -> bool:
        return any(pattern.search(self._text(path)) for path in self._source if not path.startswith(outside))

    def _text(self, path: str) -> str:
        if path in self._changed:
            return Source(path, self._changed[path].old).text
        return Source.on_disk(self._services.root, path).text

    @functools.cached_property
    def _source(self) -> list[str]:
        code = set(filter(is_code, (*self._services.files(), *self._changed)))
        return sorted(code - test_paths(self._services, code))


def _import_of(module: str) -> re.Pattern[str]:
    return re.compile(rf"(?m)\b(import|from|require|include|use|using)\b.{{0,200}}\b{re.escape(module)}\b")


def _call_of(function: str) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(function.rpartition('.')[2])}\s*\(")


def _lines(content: bytes | None) -> list[bytes]:
    return io.BytesIO(content or b"").readlines()


def _replace(lines: list[bytes], replacements: list[tuple[slice, list[bytes]]]) -> bytes:
    lines = list(lines)
    for place, new in sorted(replacements, key=lambda each: -each[0].start):
        lines[place] = [line if line.endswith(b"\n") else line + b"\n" for line in new]
    return b"".join(lines)


def _functions(source: Source) -> dict[str, Function]:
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
