"""Putting markers into a file's text. Each passes a value through the probe, which may make it wrong.

No line is added, so tracebacks and the project's own coverage still fit the file on disk.
"""

import ast
import itertools
from collections import defaultdict
from collections.abc import Sequence

MARKER = "__boundline__"
_CLOSING, _GUARD, _BEFORE = -2, -1, 0  # their order in one place. Openings follow, by their sites' numbers


class MarkedText:
    def __init__(self, lines: Sequence[str], sites: "itertools.count[int]") -> None:
        self._lines, self._sites = lines, sites
        self._insertions = defaultdict[int, list[tuple[int, int, str]]](list)

    def around(self, *values: ast.expr) -> int:
        """Mark some expressions as one site, and return its number. Mark an outer one before an inner one."""
        site = next(self._sites)
        for value in values:
            is_first = not self._line(value.lineno)[: value.col_offset].strip()
            self._insert(value.lineno, value.col_offset, site, f"{'' if is_first else ' '}{MARKER}({site}, (")
            self._insert(value.end_lineno or 0, value.end_col_offset or 0, _CLOSING, "))")
        return site

    def before(self, statement: ast.stmt) -> int:
        """Mark a statement that holds no other."""
        site = next(self._sites)
        self._insert(statement.lineno, statement.col_offset, _BEFORE, f"{MARKER}({site}, None); ")
        return site

    def guard(self, statement: ast.stmt) -> int | None:
        """Mark a statement so that it can be skipped, which takes a line of its own."""
        line, last = self._line(statement.lineno), self._line(statement.end_lineno or 0)
        if line[: statement.col_offset].strip() or last[statement.end_col_offset :].strip().startswith(b";"):
            return None
        site = next(self._sites)
        self._insert(statement.lineno, statement.col_offset, _GUARD, f"if {MARKER}({site}, True): ")
        return site

    def __str__(self) -> str:
        lines = list(self._lines)
        for number, insertions in self._insertions.items():
            line = self._line(number)
            for column, _, text in sorted(insertions, reverse=True):
                line = line[:column] + text.encode() + line[column:]
            lines[number - 1] = line.decode()
        return "\n".join(lines)

    def _line(self, number: int) -> bytes:
        return self._lines[number - 1].encode()  # as `ast` counts columns in bytes

    def _insert(self, line: int, column: int, order: int, text: str) -> None:
        self._insertions[line].append((column, order, text))
