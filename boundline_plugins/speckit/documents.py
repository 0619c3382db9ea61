"""Spec Kit's Markdown: reading it, and telling a template or an open question from a finished document."""

import contextlib
import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from boundline_plugins.speckit.answers import Stop

CONSTITUTION = ".specify/memory/constitution.md"
LARGEST = 1_000_000
CODE_SPAN = re.compile(r"`[^`]*`")

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_UNFILLED = re.compile(r"#.*\[(FEATURE|FEATURE NAME|PROJECT_NAME)\]|\W*\[[ xX]\] TXXX\b")
_QUESTION = re.compile(r"\[NEEDS[ _]CLARIFICATION(?!\] markers?\b)|:\** *NEEDS CLARIFICATION", re.IGNORECASE)


class Document:
    def __init__(self, content: bytes) -> None:
        text = content.decode("utf-8-sig")
        self.lines = _LINE.findall(text)  # with their endings
        self.start = len(content) - len(text.encode())  # of the first line, in bytes
        blocks = MarkdownIt().disable("inline").parse(text)
        #: The indexes of the lines in code blocks and comments.
        self.inert = {
            index for block in blocks if block.map and _is_inert(block) for index in range(*block.map)
        }

    def prose(self) -> list[tuple[int, str]]:
        """The other lines that are not blank, by their numbers."""
        return [
            (n, line.strip())
            for n, line in enumerate(self.lines, 1)
            if line.strip() and n - 1 not in self.inert
        ]

    def is_template(self, template: "Document | None") -> bool:
        """It has a placeholder for a title, or hardly a line of its own."""
        lines = [line for _, line in self.prose()]
        given = {line for _, line in template.prose()} if template else set()
        return any(map(_UNFILLED.match, lines)) or sum(line not in given for line in lines) <= len(lines) / 10

    def questions(self) -> list[tuple[int, str]]:
        return [(number, line) for number, line in self.prose() if _QUESTION.search(CODE_SPAN.sub("", line))]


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
