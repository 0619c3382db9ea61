"""Which language a file is in, and the parser for each. A grammar is imported when it is first needed.

Python is parsed by `ast` wherever code is judged or rewritten, since that must read it as the interpreter
does. Its grammar here serves the index, which must also read what this interpreter refuses.
"""

import ast
import functools
import importlib
import posixpath
import re
import threading
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Parser

_LANGUAGE = re.compile(r"\.(?:(?P<python>py)|(?P<js>[cm]?[jt]sx?)|(?P<go>go)|(?P<rust>rs))$")
_GRAMMARS = {
    **dict.fromkeys([".py", ".pyi", ".pyw"], "python"),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], "javascript"),
    **dict.fromkeys([".ts", ".mts", ".cts"], "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
_CHUNK_BYTES = 256
_MOST_PASSES = 10  # over a file; real code takes two or three
_FREE_READS = 10_000

_FILENAME = "<judged source>"
_ast_lock = threading.Lock()  # before Python 3.11.8, two threads in `ast.parse` can raise SystemError

warnings.filterwarnings("ignore", module=_FILENAME)


def language_of(path: str) -> str | None:
    """Return `python`, `js` (TypeScript too), `go` or `rust`: the languages that guardians read."""
    match = _LANGUAGE.search(path)
    return match.lastgroup if match else None


def grammar_of(path: str) -> str | None:
    """Return the name of the tree-sitter grammar for a file."""
    return _GRAMMARS.get(posixpath.splitext(path)[1].lower())


def parse_python(source: str | bytes) -> ast.Module | None:
    """Parse a module without showing its warnings. Return None if this interpreter refuses it."""
    with _ast_lock:
        try:
            return ast.parse(source, _FILENAME)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def new_parser(grammar: str) -> "Parser":
    """Return a parser for one thread's use. It costs a few microseconds."""
    from tree_sitter import Parser

    return Parser(_load(grammar))


def parse(grammar: str, content: bytes) -> "Node":
    """Return the root of a syntax tree. What the grammar cannot place lies in `ERROR` nodes."""
    return new_parser(grammar).parse(content).root_node


def parse_bounded(grammar: str, content: bytes) -> "Node | None":
    """Parse in linear time, or return None. Take a node's text from `content`, and not from `Node.text`.

    At each comment or string that is never closed, tree-sitter reads to the end of the file and starts again.
    """
    reads_left = _FREE_READS + _MOST_PASSES * len(content) // _CHUNK_BYTES

    def read(offset: int, _point: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return content[offset : offset + _CHUNK_BYTES] if reads_left > 0 else b""

    root = new_parser(grammar).parse(read).root_node
    return root if reads_left > 0 else None


@functools.cache
def _load(grammar: str) -> "Language":
    from tree_sitter import Language

    if grammar in ("typescript", "tsx"):  # one package holds both
        return Language(getattr(importlib.import_module("tree_sitter_typescript"), f"language_{grammar}")())
    return Language(importlib.import_module(f"tree_sitter_{grammar}").language())
