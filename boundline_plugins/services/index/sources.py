"""Indexed files as they are on disk now. The index keeps no text, so none that it shows can be stale."""

import functools
import re
from pathlib import Path

from tree_sitter import Node

from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.services.index.chunks import Chunk, spans
from boundline_plugins.services.index.filters import LeftOut, content_of
from boundline_plugins.services.index.languages import parse

LONGEST_TITLE = 80
_QUOTED = re.compile(r"""(['"`])(.*?)(?:\1|$)""")


class Source:
    def __init__(self, root: Path, path: str) -> None:
        self.path = path
        try:
            self.content = content_of(root, path)
        except LeftOut:  # since the refresh, a moment ago
            self.content = b""
        self.lines = self.content.split(b"\n")

    @functools.cached_property
    def tree(self) -> Node | None:
        return parse(self.path, self.content)

    @functools.cached_property
    def spans(self) -> list[Chunk]:
        return list(spans(self.path, self.lines, self.tree))

    def text(self, start: int, end: int) -> str:
        return b"\n".join(self.lines[start - 1 : end]).decode(errors="replace")

    def label(self, chunk: Chunk) -> str:
        """Its symbol, or else its heading or its test's title."""
        if not chunk.heading:
            return chunk.symbol
        line = masked(self.text(chunk.heading, chunk.heading)).strip("#= \t")
        if (quoted := _QUOTED.search(line)) and self.tree:
            line = quoted[2]
        return gist(line, LONGEST_TITLE)

    def around(self, line: int) -> Chunk:
        """The innermost definition or section."""
        inside = (span for span in self.spans if span.start <= line <= span.end)
        return min(inside, key=lambda span: span.end - span.start, default=Chunk(line, line))
