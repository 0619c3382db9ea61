"""Finding the doctests that a change has edited."""

import ast
import contextlib
from collections.abc import Iterator

from boundline_plugins._shared.source.files import PythonFunction, Source


def edited(old: Source, new: Source) -> Iterator[tuple[slice, slice]]:
    """The old and the new lines of each docstring that has lost an example, or expects another result."""
    if old.language != "python" or ">>>" not in old.text:
        return
    after = dict(_docstrings(new.tree))
    for name, before in _docstrings(old.tree):
        if name in after and not _examples(before) <= _examples(after[name]):
            yield _lines(before), _lines(after[name])


def _docstrings(
    node: ast.Module | ast.ClassDef | PythonFunction, name: str = ""
) -> Iterator[tuple[str, ast.Constant]]:
    match node.body:
        case [ast.Expr(value=ast.Constant(value=str()) as docstring), *_]:
            yield name, docstring
    for inner in node.body:
        if isinstance(inner, ast.ClassDef | PythonFunction):
            yield from _docstrings(inner, f"{name}.{inner.name}")


def _examples(docstring: ast.Constant) -> set[tuple[str, str]]:
    import doctest

    with contextlib.suppress(ValueError):  # the runner will say what is wrong with it
        return {
            (each.source, each.want) for each in doctest.DocTestParser().get_examples(str(docstring.value))
        }
    return set()


def _lines(docstring: ast.Constant) -> slice:
    return slice(docstring.lineno - 1, docstring.end_lineno)
