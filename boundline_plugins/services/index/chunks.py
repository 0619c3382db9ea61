"""Cutting a file into chunks. Every line that is not blank is in exactly one."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from boundline_plugins.services.index.filters import is_prose
from boundline_plugins.services.index.languages import definitions

MOST_LINES = 50
LONGEST_SYMBOL = 200
_PREAMBLE = (b"#", b"//", b"/*", b"*", b"@")  # comments, decorators and attributes
_HEADING = re.compile(rb"(#{1,6}|={1,6}) +\S")
_UNDERLINE = re.compile(rb"""([-=~^"*+#])\1{2,}\s*""")


class Chunk(NamedTuple):
    start: int  # the first line, from 1
    end: int
    symbol: str = ""
    heading: int = 0  # the line of its title, where it has a title and no symbol


def chunks(path: str, lines: list[bytes], tree: Node | None) -> Iterator[Chunk]:
    """A definition's lines, less those of the definitions inside it; or a section's. Long ones in pieces."""
    owners = [Chunk(0, 0)] * len(lines)
    for span in spans(path, lines, tree):
        owners[span.start - 1 : span.end] = [span] * (span.end - span.start + 1)
    for owner, run in itertools.groupby(range(len(lines)), owners.__getitem__):
        if filled := [row for row in run if lines[row].strip()]:
            first, height = filled[0], filled[-1] - filled[0] + 1
            size = math.ceil(height / math.ceil(height / MOST_LINES))
            for row in range(first, first + height, size):
                yield Chunk(row + 1, min(row + size, first + height), owner.symbol, owner.heading)


def spans(path: str, lines: list[bytes], tree: Node | None) -> Iterator[Chunk]:
    """Whole definitions or sections, each before those inside it."""
    if tree:
        found = list(definitions(path, tree))
        ends = {each.node.end_point.row for each in found}
        for symbol, node, titled in found:
            start, heading = _first_line(node, lines, ends), node.start_point.row + 1 if titled else 0
            yield Chunk(start, node.end_point.row + 1, symbol[-LONGEST_SYMBOL:], heading)
    elif is_prose(path):
        for start, following in itertools.pairwise([*_headings(lines), len(lines) + 1]):
            yield Chunk(start, following - 1, heading=start)


def _first_line(node: Node, lines: list[bytes], ends: set[int]) -> int:
    """With its preamble, which stops at a definition that only looks like one, such as `#hide() {}`."""
    parent = node.parent
    row = (parent if parent and parent.type == "decorated_definition" else node).start_point.row
    stop = max(0, row - MOST_LINES)
    while row > stop and row - 1 not in ends and lines[row - 1].lstrip().startswith(_PREAMBLE):
        row -= 1
    return row + 1


def _headings(lines: list[bytes]) -> Iterator[int]:
    fenced = False
    for number, (line, below) in enumerate(itertools.pairwise([*lines, b""]), 1):
        if line.startswith(b"```"):
            fenced = not fenced
        elif not fenced and (_HEADING.match(line) or (line.strip() and _UNDERLINE.fullmatch(below))):
            yield number
