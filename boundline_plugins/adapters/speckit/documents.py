"""Spec Kit's Markdown: reading it, and telling a template from a finished document."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from boundline_plugins.adapters.speckit.answers import Stop

CONSTITUTION = ".specify/memory/constitution.md"
LARGEST = 1_000_000
CODE_SPAN = re.compile(r"`[^`]*`")

_TEXTS = ("paragraph_open", "heading_open", "tr_open", "html_block")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_UNFILLED = re.compile(r"#.*\[(FEATURE|FEATURE NAME|PROJECT_NAME)\]|\W*\[[ xX]\] TXXX\b")
#: Comments, code spans and struck-out text within a paragraph.
_ASIDE = re.compile(r"<!--.{0,5000}?-->|(?<!`)(`++)(?:.{1,1000}?)(?<!`)\1(?!`)|~~.{1,1000}?~~", re.DOTALL)


class Document:
    def __init__(self, content: bytes) -> None:
        text = content.decode("utf-8-sig")
        self.lines = _LINE.findall(text)  # with their endings
        self.start = len(content) - len(text.encode())  # of the first line, in bytes
        #: The indexes of the lines of each table.
        self.tables: list[range] = []
        #: The indexes of the lines in code blocks and comments.
        self.inert: set[int] = set()
        self._texts: set[range] = set()
        for block in MarkdownIt().enable("table").disable("inline").parse(text):
            if not block.map:
                continue
            indexes = range(*block.map)
            if block.type == "table_open":
                self.tables.append(indexes)
            if block.type in _TEXTS:
                self._texts.add(indexes)
            if _is_inert(block):
                self.inert.update(indexes)

    def prose(self) -> list[tuple[int, str]]:
        """Return the lines that are neither blank nor inert, with their numbers."""
        lines = []
        for index, line in enumerate(self.lines):
            if line.strip() and index not in self.inert:
                lines.append((index + 1, line.strip()))
        return lines

    def is_template(self, template: "Document | None") -> bool:
        """Whether it has a placeholder for a title, or hardly a line of its own."""
        lines = [line for _, line in self.prose()]
        given = {line for _, line in template.prose()} if template else set()
        return any(map(_UNFILLED.match, lines)) or sum(line not in given for line in lines) <= len(lines) / 10

    def plain_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the numbered lines, without any code, comments or struck-out text."""
        for block in sorted(self._texts, key=lambda block: block.start):
            text = "\n".join(self.lines[index].rstrip() for index in block)
            text = _ASIDE.sub(lambda aside: "\n" * aside[0].count("\n"), text)
            if block.start not in self.inert:
                yield from enumerate(text.split("\n"), block.start + 1)


def _is_inert(block: Token) -> bool:
    return block.type == "fence" or (block.type == "html_block" and block.content.lstrip().startswith("<!--"))


def read(root: Path, path: str) -> Document | None:
    file = root / path
    if not file.is_file():
        return None
    if not file.resolve().is_relative_to(root):
        raise Stop(f"{path} is a link that leads out of the workspace.")
    if file.stat().st_size > LARGEST:
        raise Stop(f"{path} is larger than {LARGEST:,} bytes.")
    content = file.read_bytes()
    if b"\0" not in content:
        with contextlib.suppress(UnicodeError):
            return Document(content)
    raise Stop(f"{path} is not UTF-8 text. Save it as UTF-8.")
