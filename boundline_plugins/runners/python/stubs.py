"""Old source with empty stand-ins for new names. An import error shows nothing about a new test.

They are appended, and each steps aside if its name turns out to exist: by inheritance, say, or `import *`.
"""

import ast
import builtins
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from boundline_plugins._shared.source.parsers import parse_python

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_VALUE = 'type("object", (), {"__call__": lambda *args, **kwargs: object()})()'
_ERRORS = ("Error", "Exception", "Warning")
_OPERATORS = ("__call__", "__getitem__", "__setitem__", "__add__", "__sub__", "__mul__", "__truediv__")
_IGNORING = """\
def _ignoring(old, most, names):
    import functools
    if isinstance(old, (staticmethod, classmethod)):
        return type(old)(_ignoring(old.__func__, most, names))
    if not isinstance(old, type(_ignoring)):
        return old
    @functools.wraps(old)
    def stand_in(*args, **kwargs):
        return old(*args[:most], **{name: kwargs[name] for name in kwargs if name not in names})
    return stand_in
"""


class _Parameters(NamedTuple):
    positional: list[str]
    names: set[str]
    takes_more: bool


def with_stubs(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if not path.endswith(".py") or new is None:
        return old
    old_module, new_module = parse_python(old or b""), parse_python(new)
    if not (old_module and new_module):
        return old
    try:
        before, after = _bound(old_module.body), _bound(new_module.body)
    except RecursionError:  # a very long chain of `elif`
        return old
    return (old or b"") + "".join(_additions(before, after)).encode()


def _additions(before: dict[str, ast.AST], after: dict[str, ast.AST]) -> Iterator[str]:
    classes = {name for name, node in after.items() if isinstance(node, ast.ClassDef)}
    gone = {_shape(node): name for name, node in before.items() if name not in after}
    for name, node in after.items():
        if name in before:
            yield from _new_members(name, before[name], node)
            yield from _new_parameters(name, before[name], node)
        elif not (name.startswith("__") or (before and hasattr(builtins, name))):
            missing = f"{name!r} not in globals()"
            if isinstance(node, ast.Import | ast.ImportFrom):  # what it names may be real, or a stub itself
                yield _attempt(missing, ast.unparse(node))
            elif isinstance(node, _Function | ast.ClassDef) and _shape(node) in gone:  # only renamed
                yield _attempt(missing, f"{name} = {gone[_shape(node)]}")
            yield _attempt(missing, _stub(name, node, classes))


def _new_members(owner: str, old: ast.AST, new: ast.AST) -> Iterator[str]:
    if not (isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)):
        return
    before, after = _members(old), _members(new)
    gone = {_shape(node): name for name, node in before.items() if name not in after}
    for name, node in after.items():
        if name in before:
            yield from _new_members(f"{owner}.{name}", before[name], node)
            yield from _new_parameters(f"{owner}.{name}", before[name], node)
        elif name in _OPERATORS or not name.startswith("__"):
            missing = f"not hasattr({owner}, {name!r})"
            if isinstance(node, _Function) and _shape(node) in gone:
                yield _attempt(missing, f"{owner}.{name} = vars({owner})[{gone[_shape(node)]!r}]")
            yield _attempt(missing, f"{_stub('_stand_in', node, set())}\n{owner}.{name} = _stand_in")


def _new_parameters(name: str, old: ast.AST, new: ast.AST) -> Iterator[str]:
    """Have an old function, or a dataclass, accept the new arguments and ignore them."""
    before, after = _parameters(old), _parameters(new)
    if not (before and after) or not (added := sorted(after.names - before.names)):
        return
    # Elsewhere than at the end, a new parameter would shift the old source's own arguments.
    is_at_end = after.positional[: len(before.positional)] == before.positional and not before.takes_more
    most = len(before.positional) if is_at_end else None
    owner, _, member = (f"{name}.__init__" if isinstance(old, ast.ClassDef) else name).rpartition(".")
    found, target = (f"vars({owner})[{member!r}]", f"{owner}.{member}") if owner else (name, name)
    yield _attempt("True", f"{_IGNORING}{target} = _ignoring({found}, {most}, {added})")


def _parameters(node: ast.AST) -> _Parameters | None:
    if isinstance(node, _Function):
        positional = [each.arg for each in node.args.posonlyargs + node.args.args]
        names = {*positional, *(each.arg for each in node.args.kwonlyargs)}
        return None if node.args.kwarg else _Parameters(positional, names, bool(node.args.vararg))
    if isinstance(node, ast.ClassDef) and node.decorator_list and "__init__" not in _bound(node.body):
        fields = [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
        return _Parameters(["self", *fields], set(fields), takes_more=bool(node.bases))
    return None


def _attempt(condition: str, code: str) -> str:
    return f"\ntry:\n    if {condition}:\n{textwrap.indent(code, ' ' * 8)}\nexcept Exception:\n    pass\n"


def _stub(name: str, node: ast.AST, classes: set[str]) -> str:
    if isinstance(node, ast.ClassDef):
        written = [ast.unparse(base) for base in node.bases]
        bases = [base for base in written if base in classes or hasattr(builtins, base)]
        if not bases and any(base.endswith(_ERRORS) for base in written):
            bases = ["Exception"]
        body = ["def __init__(self, *args, **kwargs): pass"]
        for each, member in _members(node).items():
            if each in _OPERATORS or not each.startswith("__"):
                body.append(_stub(each, member, set()))
        return f"class {name}({', '.join(bases)}):\n" + textwrap.indent("\n".join(body), "    ")
    if isinstance(node, _Function) and not any("property" in ast.unparse(d) for d in node.decorator_list):
        keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
        return f"{keyword} {name}(*args, **kwargs): return object()"
    return f"{name} = {_VALUE}"


def _shape(node: ast.AST) -> str:
    """What a definition is, apart from its name."""
    return ast.dump(node).replace(f"name={getattr(node, 'name', '')!r}", "", 1)


def _members(node: ast.ClassDef) -> dict[str, ast.AST]:
    assigned: dict[str, ast.AST] = {}
    for each in ast.walk(node):
        match each:
            case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                assigned[each.attr] = each
    return assigned | _bound(node.body)


def _bound(body: Iterable[ast.AST]) -> dict[str, ast.AST]:
    """What a module or class binds, and the first statement that binds each."""
    found: dict[str, ast.AST] = {}
    for node in body:
        names: dict[str, ast.AST] = {}
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names = {node.name: node}
            case ast.Import() | ast.ImportFrom() if getattr(node, "module", "") != "__future__":
                names = {(a.asname or a.name).partition(".")[0]: node for a in node.names if a.name != "*"}
            case ast.Assign() | ast.AnnAssign():
                stored = (each for each in ast.walk(node) if isinstance(each, ast.Name))
                names = {each.id: node for each in stored if isinstance(each.ctx, ast.Store)}
            case ast.If() | ast.Try() | ast.ExceptHandler() | ast.With():
                names = _bound(ast.iter_child_nodes(node))
        for name, statement in names.items():
            found.setdefault(name, statement)
    return found
