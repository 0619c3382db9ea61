"""A module as its definitions, and each as a flat list of steps that layout and types do not change."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import attrs

from boundline_plugins._shared.source.files import PythonFunction, last_name
from boundline_plugins.runners.python.strength import exemptions

Node = ast.stmt | ast.ExceptHandler

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_UNSEEN = {*_BLOCKS, "annotation", "returns", "type_comment", "type_params", "simple", "kind", "ctx"}


class Step(NamedTuple):
    """A statement, without those that it holds."""

    node: ast.AST
    place: tuple[str, ...]  # the blocks that it lies in
    is_exempt: bool  # a change to it matters, but it needs no test of its own
    in_function: bool


@attrs.frozen
class Definition:
    """An outermost function or method, a constant, or else all the other statements of a module or class."""

    nodes: list[ast.stmt]
    lines: Sequence[str]  # of its file
    is_named: bool
    owner: ast.ClassDef | None

    @property
    def span(self) -> tuple[int, int]:
        node = self.nodes[0]
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        return first, node.end_lineno or first

    @property
    def text(self) -> list[Sequence[str]]:
        if self.is_named:
            return [self.lines[self.span[0] - 1 : self.span[1]]]
        return [self.lines[node.lineno - 1 : node.end_lineno] for node in self.nodes]

    def steps(self) -> list[Step]:
        return list(self._steps(self.nodes, (), is_exempt=False, in_function=False))

    def local_names(self) -> set[str]:
        names = set()
        for node in ast.walk(self.nodes[0]) if self.is_named else ():
            match node:
                case (
                    ast.Name(ctx=ast.Store(), id=name) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name))
                ):
                    names.add(name)
        return names

    def _steps(
        self, block: Sequence[ast.AST], place: tuple[str, ...], *, is_exempt: bool, in_function: bool
    ) -> Iterator[Step]:
        if block and place and exemptions.leads_to_error(block):
            block = block[-1:]
        for node in block:
            if exemptions.is_inert(node):
                continue
            line = self.lines[getattr(node, "lineno", 1) - 1]
            is_skipped = is_exempt or exemptions.runs_elsewhere(node, line)
            yield Step(node, place, is_skipped or isinstance(node, ast.Raise), in_function)
            is_inside = in_function or isinstance(node, PythonFunction)
            for name in _BLOCKS:
                inner = getattr(node, name, [])
                yield from self._steps(inner, (*place, name), is_exempt=is_skipped, in_function=is_inside)


def definitions(tree: ast.Module, lines: Sequence[str]) -> dict[str, Definition]:
    """Return a module's definitions, each under a key that another version of it has too."""
    found: dict[str, Definition] = {}
    namesakes = Counter[str]()

    def visit(body: list[ast.stmt], prefix: str, owner: ast.ClassDef | None) -> None:
        for node in body:
            name = _name(node)
            if exemptions.is_inert(node) or "overload" in map(last_name, getattr(node, "decorator_list", ())):
                continue
            if isinstance(node, ast.ClassDef):
                visit(node.body, f"{prefix}{node.name}.", node)
            elif name:
                namesakes[prefix + name] += 1
                found[f"{prefix}{name} {namesakes[prefix + name]}"] = Definition([node], lines, True, owner)
            else:
                found.setdefault(prefix, Definition([], lines, False, owner)).nodes.append(node)

    visit(tree.body, "", None)
    return found


def shape(node: object, renamed: Collection[str] = (), *, is_step: bool = False) -> str:
    """Return what a node does, as text. The `renamed` locals look alike, and a step has no blocks."""
    match node:
        case ast.Name(id=name) | ast.arg(arg=name):
            return "?" if name in renamed else name
        case ast.Call(args=[_, value]) if last_name(node) == "cast":
            return shape(value, renamed)
        case ast.AnnAssign(target=target, value=value):
            return shape(ast.Assign([target], value), renamed)  # type: ignore[arg-type]
        case ast.Raise(exc=error):
            return f"raise {error and last_name(error)}"
        case ast.ExceptHandler(type=caught):
            return f"except {shape(caught)}"
        case ast.AST():
            unseen = _UNSEEN if is_step else _UNSEEN.difference(_BLOCKS)
            fields = (getattr(node, name, None) for name in node._fields if name not in unseen)
            return f"{type(node).__name__}({','.join(shape(field, renamed) for field in fields)})"
        case list():
            return f"[{','.join(shape(item, renamed) for item in node)}]"
    return hex(node) if type(node) is int else repr(node)


def _name(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return node.name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""
