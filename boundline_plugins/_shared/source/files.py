"""A file of code, parsed when it is first asked for: Python by `ast`, and other languages by tree-sitter."""

import ast
import contextlib
import functools
import io
import tokenize
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import FileChange
from boundline_plugins._shared.source.parsers import language_of, parse_python
from boundline_plugins._shared.source.syntax import Syntax, line_of

MOST_SOURCE_BYTES = 1_000_000  # a larger file reads as empty

PythonFunction = ast.FunctionDef | ast.AsyncFunctionDef


class Source:
    def __init__(self, path: str, content: bytes | None) -> None:
        self.path = path
        self.language = language_of(path)
        self._is_too_large = len(content or b"") > MOST_SOURCE_BYTES
        self._content = content if content and not self._is_too_large else b""

    @classmethod
    def on_disk(cls, root: Path, path: str) -> "Source":
        with contextlib.suppress(OSError):
            if (root / path).is_file():
                with (root / path).open("rb") as file:
                    return cls(path, file.read(MOST_SOURCE_BYTES + 1))
        return cls(path, None)

    @functools.cached_property
    def text(self) -> str:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8-sig", "replace").read()

    @functools.cached_property
    def tree(self) -> ast.Module:
        """Empty if it does not parse, which is for the `syntax` guardian to say."""
        return parse_python(self._content) or ast.Module([], [])

    @functools.cached_property
    def syntax(self) -> Syntax:
        """The tree of a file that is not in Python."""
        return Syntax(self.path, self.text.encode())

    @property
    def is_unread(self) -> bool:
        """Whether it has content, but is too large or too broken for its tree to be trusted."""
        if not self._content:
            return self._is_too_large
        if self.language == "python":
            return not self.tree.body and parse_python(self._content) is None
        return self.syntax.is_unread

    @functools.cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def line(self, number: int) -> str:
        return "".join(self._lines[number - 1 : number]).strip()[:200]

    def comments(self) -> Iterator[tuple[int, str]]:
        """Yield each line of each comment, with its number."""
        if self.language != "python":
            for comment in self.syntax.comments:
                text = self.syntax.content[comment.start_byte : comment.end_byte].decode(errors="replace")
                yield from enumerate(text.removesuffix("\n").split("\n"), line_of(comment))
            return
        with contextlib.suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens(io.StringIO(self.text).readline):
                if token.type == tokenize.COMMENT:
                    yield token.start[0], token.string


def versions(file: FileChange) -> tuple[Source, Source]:
    return Source(file.path, file.old), Source(file.path, file.new)


def last_name(node: ast.AST) -> str:
    """`c`, of `a.b.c`, `a.b.c()` or `a.b.c[T]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def statements(function: PythonFunction) -> list[ast.stmt]:
    """Its body, without the docstring."""
    return function.body if ast.get_docstring(function, clean=False) is None else function.body[1:]


def scopes(tree: ast.Module) -> Iterator[PythonFunction | ast.stmt]:
    """The outermost functions and methods, and the statements that lie outside them."""
    for node in tree.body:
        yield from node.body if isinstance(node, ast.ClassDef) else [node]
