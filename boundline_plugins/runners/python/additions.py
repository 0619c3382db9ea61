"""Finding the test files whose edits only add tests, and can do nothing until those tests run."""

import ast
import contextlib
import functools
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from boundline_core.api import FileChange, Invocation
from boundline_plugins._shared.source.files import PythonFunction, Source, versions

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
#: Names that a runner or Python itself looks for.
_HOOK = re.compile(r"(?i)__.*|pytest.+|(set|tear)_?(up|down).*|load_tests")
_DECORATOR = re.compile(r"pytest\.(param|mark\.\w+)|(unittest\.)?(skip(If|Unless)?|expectedFailure)")
_STAR_IMPORT = re.compile(r"import\s*\*")
_BASES: tuple[list[str], ...] = ([], ["TestCase"], ["unittest.TestCase"])


class HasEffects(Exception):
    """An edit may change what an old test does."""


class Added(NamedTuple):
    names: dict[str, list[str]]  # for each such file, as `name` or `Class.name`
    witnesses: list[str]  # the old test files that have the same imports, and so must be in the run


def find_added(invocation: Invocation) -> Added:
    found = Added({}, [])
    if any(map(_gains_getattr, invocation.edits)):
        return found  # importing a name could then run it
    for file in invocation.edits:
        if _TEST_FILE.search(file.path) and not file.is_deleted:
            edit = _File(file, invocation)
            with contextlib.suppress(HasEffects):
                found.names[file.path] = edit.added()
                found.witnesses.extend(edit.witnesses)
    return found


def _gains_getattr(file: FileChange) -> bool:
    return file.path.endswith(".py") and any(
        line.startswith(("def __getattr__", "__getattr__")) for _, line in file.added_lines()
    )


class _File:
    def __init__(self, file: FileChange, invocation: Invocation) -> None:
        self._old, self._new = versions(file)
        self._invocation, self._is_new = invocation, file.is_new
        self.witnesses: list[str] = []
        self._words = set(re.findall(r"\w+", self._old.text))

    def added(self) -> list[str]:
        if _STAR_IMPORT.search(self._old.text):
            raise HasEffects  # no name is known to be new
        if self._is_new and self._is_imported():
            raise HasEffects  # it takes the place of another module
        if not self._new.tree.body or (self._old.text.strip() and not self._old.tree.body):
            raise HasEffects  # it is too long to read, or no Python that this one knows
        return list(self._in_body(_one_name_each(self._old.tree.body), _one_name_each(self._new.tree.body)))

    def _in_body(self, old: Sequence[ast.stmt], new: Sequence[ast.stmt], holder: str = "") -> Iterator[str]:
        """Yield what `new` has beyond `old`, all of which it must have in the same order."""
        remaining = list(reversed(old))
        for node in new:
            expected = remaining[-1] if remaining else None
            if expected and ast.dump(node) == ast.dump(expected):
                remaining.pop()
            elif (
                isinstance(node, ast.ClassDef)
                and isinstance(expected, ast.ClassDef)
                and _head(node) == _head(expected)
            ):
                yield from self._in_body(expected.body, node.body, f"{holder}{node.name}.")
                remaining.pop()
            elif not _is_docstring(node):
                yield holder + self._name_of(node, in_class=bool(holder))
        if remaining:
            raise HasEffects

    def _name_of(self, node: ast.stmt, *, in_class: bool) -> str:
        """Return the one name that an added statement binds. It must be new, and the statement do no more."""
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                is_inert = _is_plain_function(node) and (name.startswith("test") or not in_class)
            case ast.ClassDef(name=name):
                is_inert = _is_plain_class(node) and not in_class
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                is_inert = _is_literal(value) and not in_class
            case ast.Import(names=[alias]):
                name = alias.asname or alias.name.partition(".")[0]
                is_inert = self._is_loaded_anyway(alias.name)
            case ast.ImportFrom(module=str(module), names=[alias], level=level):
                name = alias.asname or alias.name
                is_inert = self._is_loaded_anyway("." * level + module, alias.name) and module != "__future__"
            case _:
                raise HasEffects
        is_new = name not in self._words and name.isidentifier() and not _HOOK.fullmatch(name)
        is_the_runner = name in ("pytest", "unittest") and not (
            isinstance(node, ast.Import) and not node.names[0].asname
        )
        if not (is_inert and is_new) or is_the_runner or name in self._wanted_elsewhere:
            raise HasEffects
        return name

    @functools.cached_property
    def _wanted_elsewhere(self) -> set[str]:
        """The names that other files may take from this one: a fixture by `request.module`, or `import *`."""
        module, names = posixpath.basename(self._new.path).removesuffix(".py"), set[str]()
        for path in self._invocation.files - {self._new.path}:
            is_conftest = posixpath.basename(path) == "conftest.py"
            if not (is_conftest or _TEST_FILE.search(path)):
                continue
            text = Source.on_disk(self._invocation.root, path).text
            if module in text and _STAR_IMPORT.search(text):
                names.update(re.findall(r"\w+", text))
            elif is_conftest:
                names.update(re.findall(r"""["'.](\w+)""", text))
        return names

    def _is_imported(self) -> bool:
        module = posixpath.basename(self._new.path).removesuffix(".py")
        imports = re.compile(rf"(?m)^\s*(from|import)\s.*\b{re.escape(module)}\b")
        others = (path for path in self._invocation.files - {self._new.path} if path.endswith(".py"))
        return any(imports.search(Source.on_disk(self._invocation.root, path).text) for path in others)

    def _is_loaded_anyway(self, module: str, name: str = "") -> bool:
        """Return whether importing it runs nothing that the old tests do not run before they start."""
        if module.partition(".")[0] in ("pytest", *sys.stdlib_module_names):
            new_files = [file.path for file in self._invocation.edits if file.is_new]
            return not _has_module(new_files, module.partition(".")[0])
        if name and _has_module(self._invocation.files, f"{module.rpartition('.')[2]}/{name}"):
            wanted = rf"(from|import) {re.escape(module)}(\.{name}\b| import .*\b{name}\b)"
        else:
            wanted = rf"(from|import) {re.escape(module)}\b"
        for source in self._old_tests(is_relative=module[0] == "."):
            if re.search(f"(?m)^{wanted}", source.text):
                self.witnesses.append(source.path)
                return True
        return False

    def _old_tests(self, *, is_relative: bool) -> Iterator[Source]:
        yield self._old
        edited, folder = {file.path for file in self._invocation.edits}, posixpath.dirname(self._new.path)
        for path in sorted(self._invocation.files - edited, key=lambda path: (path.count("/"), path)):
            is_beside = posixpath.dirname(path) == folder
            if _TEST_FILE.search(path) and (is_beside or (path.startswith(f"{folder}/") and not is_relative)):
                yield Source.on_disk(self._invocation.root, path)


def _has_module(files: Iterable[str], path: str) -> bool:
    return any(f"/{file}".endswith((f"/{path}.py", f"/{path}/__init__.py")) for file in files)


def _one_name_each(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Return the statements, with an import of several names as several imports."""
    statements: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.ImportFrom):
            statements += [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
        elif isinstance(node, ast.Import):
            statements += [ast.Import([alias]) for alias in node.names]
        else:
            statements.append(node)
    return statements


def _head(node: ast.ClassDef) -> list[str]:
    return [node.name, *map(ast.dump, (*node.bases, *node.keywords, *node.decorator_list))]


def _is_docstring(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and ">>>" not in str(node.value.value)
    )


def _is_plain_class(node: ast.ClassDef) -> bool:
    for inner in node.body:
        is_method = isinstance(inner, PythonFunction) and _is_plain_function(inner) and inner.name[:2] != "__"
        if not (is_method or _is_docstring(inner)):
            return False
    is_derived = node.keywords or list(map(ast.unparse, node.bases)) not in _BASES
    return not is_derived and all(map(_is_mark, node.decorator_list))


def _is_plain_function(node: PythonFunction) -> bool:
    """Return whether defining it runs nothing but a runner's own marks."""
    arguments = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    annotations = filter(None, [node.returns, *(argument.annotation for argument in arguments)])
    defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
    return (
        all(map(_is_mark, node.decorator_list))
        and all(map(_is_literal, defaults))
        and all(map(_is_type, annotations))
    )


def _is_mark(node: ast.expr) -> bool:
    if not isinstance(node, ast.Call):
        return bool(_DECORATOR.fullmatch(ast.unparse(node)))
    values = [*node.args, *(keyword.value for keyword in node.keywords)]
    iterates_a_name = any(isinstance(value, ast.Name) for value in values)  # which could be a generator
    return _is_mark(node.func) and all(map(_is_literal, values)) and not iterates_a_name


def _is_literal(node: ast.AST) -> bool:
    if isinstance(node, ast.Call | ast.Attribute):
        return _is_mark(node)
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.operand, ast.Constant)
    if isinstance(node, ast.Dict):
        return all(isinstance(key, ast.Constant) for key in node.keys) and all(map(_is_literal, node.values))
    if isinstance(node, ast.List | ast.Tuple):
        return all(map(_is_literal, node.elts))
    return isinstance(node, ast.Constant | ast.Name)


def _is_type(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(value=ast.Name(id=module)):
            return module == "pytest" or module in sys.stdlib_module_names
        case ast.Subscript(value=ast.Name(id="list" | "dict" | "set" | "tuple" | "type") | ast.Attribute()):
            return _is_type(node.value) and _is_type(node.slice)
        case ast.Tuple(elts=parts):
            return all(map(_is_type, parts))
        case ast.BinOp(left=left, right=ast.Constant(value=None)):
            return _is_type(left)
    return isinstance(node, ast.Constant | ast.Name)
