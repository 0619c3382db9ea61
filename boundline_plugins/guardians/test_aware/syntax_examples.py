"""The literals that tests in JavaScript, Go or Rust ask about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.syntax import BINDINGS, NAMES, STRINGS, Syntax, last_line, line_of
from boundline_plugins.guardians.test_aware.records import MOST_ATOMS, Atoms, Example
from boundline_plugins.guardians.test_aware.syntax_literals import MOST_NODES, atom

if TYPE_CHECKING:
    from tree_sitter import Node

_STATEMENTS = {"expression_statement", "lexical_declaration", "variable_declaration", "let_declaration"}
_SEQUENCES = {"program", "source_file", "statement_list"}  # these begin where their first statement does
_LISTS = {
    *("arguments", "argument_list", "array", "object", "literal_value", "token_tree"),
    *("array_expression", "tuple_expression", "parenthesized_expression"),
}
_BLOCK = re.compile(rb"\{[ \t]*\n")
_UNINFORMATIVE = {"_", "err"}


class _Piece(NamedTuple):
    """What is known of a node. It is worked out once, though a node lies in the rows of all around it."""

    node: Node
    start: int
    limit: int  # the end of the statement that it is, or else of the innermost list that holds it
    line: int
    reaches: int  # the line on which its brackets or quotes close
    is_chained: bool  # it follows a dot
    is_block: bool  # its statements, on lines of their own, are examples of their own
    name: str
    atom: str | None


def examples(source: Source) -> Iterator[Example]:
    """Yield an example for each statement, and for each line inside one, which may be a row of a table."""
    syntax = source.syntax
    only_inline = "#[cfg(test)]" in source.text
    pieces = list(_pieces(syntax))
    bound: dict[str, Atoms] = {}
    for first in _beginnings(pieces):
        if only_inline and not syntax.is_inline_test(pieces[first].node):
            continue
        row = _row(pieces, first)
        target_end = _target_end(row)
        names = frozenset(piece.name for piece in row if piece.name and piece.start >= target_end)
        found = [piece.atom for piece in row if piece.atom]
        for name in sorted(names):
            found += bound.get(name, ())
        atoms = tuple(found[:MOST_ATOMS])
        for piece in row:
            if piece.start >= target_end:
                break
            if piece.name and piece.name not in _UNINFORMATIVE:
                bound[piece.name] = atoms
        yield Example(row[0].line, atoms, names)


def _pieces(syntax: Syntax) -> Iterator[_Piece]:
    list_ends = [len(syntax.code)]
    for node in syntax.nodes:
        kind, start = node.type, node.start_byte
        if kind in _SEQUENCES:
            continue
        while len(list_ends) > 1 and list_ends[-1] <= start:
            list_ends.pop()
        before = syntax.code[max(0, start - 80) : start].rstrip()[-1:]
        bracket = syntax.code[start : start + 1]
        yield _Piece(
            node=node,
            start=start,
            limit=node.end_byte if kind in _STATEMENTS else list_ends[-1],
            line=line_of(node),
            reaches=last_line(node) if kind in STRINGS or bracket in b"([{" else line_of(node),
            is_chained=before == b".",
            is_block=bool(_BLOCK.match(syntax.code, start)) and before not in b"([,:=",
            name=syntax.text(node) if kind in NAMES else "",
            atom=atom(syntax, node),
        )
        if kind in _LISTS:
            list_ends.append(node.end_byte)


def _beginnings(pieces: Sequence[_Piece]) -> Iterator[int]:
    """Yield the index of the first piece of each line, and of each statement that follows another on it."""
    line, previous_end = 0, None
    for index, piece in enumerate(pieces):
        is_statement = piece.node.type in _STATEMENTS
        if piece.line > line or (is_statement and previous_end is not None and piece.start >= previous_end):
            line, previous_end = piece.line, None
            yield index
        if is_statement:
            previous_end = piece.limit


def _row(pieces: Sequence[_Piece], first: int) -> list[_Piece]:
    """Return the pieces to the end of the line, of the brackets that it opens, and of a chain of calls."""
    row = [pieces[first]]
    limit, line = row[0].limit, row[0].reaches
    for piece in pieces[first + 1 : first + MOST_NODES]:
        if piece.start >= limit or (piece.line > line and not piece.is_chained):
            break
        if piece.is_block and piece.start > row[0].start:
            break
        line = max(line, piece.reaches)
        row.append(piece)
    return row


def _target_end(row: Sequence[_Piece]) -> int:
    """Return where the names end that a row begins by setting. 0 if it takes a value apart or adds to one."""
    for node in (piece.node for piece in row[:4]):
        if node.type in BINDINGS and (target := node.child_by_field_name(BINDINGS[node.type][0])):
            operator = node.child_by_field_name("operator")
            is_taken_apart = target.type.endswith("pattern") and target.named_child_count > 1
            return 0 if is_taken_apart or (operator and operator.type != "=") else target.end_byte
    return 0
