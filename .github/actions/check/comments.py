"""Reading `/boundline accept ID` in a comment."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

COMMAND = "/boundline accept"
_RISK_ID = re.compile(r"[^=]+:[0-9a-f]{8}-[0-9a-f]{32}")
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|code|del|details|pre)\b", re.IGNORECASE)


def mentions_command(body: str) -> bool:
    return COMMAND in " ".join(body.lower().split())


def accepted_ids(body: str) -> list[str]:
    """Return the ids on each line that is the command and whole ids, and nothing else."""
    ids = []
    for line in _own_lines(body):
        words = line.split()
        if " ".join(words[:2]).lower() == COMMAND and all(map(_RISK_ID.fullmatch, words[2:])):
            ids += words[2:]
    return ids


def _own_lines(body: str) -> Iterator[str]:
    """Yield the plain lines of top-level paragraphs: nothing quoted, listed, hidden or set as code."""
    open_tags = 0
    for block in MarkdownIt().enable("strikethrough").parse(body.removeprefix("\ufeff")):
        if block.type == "html_block":
            open_tags += _opened(block)
        line: str | None = ""  # None once it has markup
        for part in [*(block.children or ()), Token("softbreak", "", 0)]:
            if part.type in ("softbreak", "hardbreak"):
                if line and block.level == 1 and part.level == 0 and open_tags <= 0:
                    yield line
                line = ""
            elif part.type == "text" and line is not None:
                line += part.content
            else:
                line = None
                open_tags += _opened(part) if part.type == "html_inline" else 0


def _opened(html: Token) -> int:
    return sum(-1 if slash else 1 for slash in _QUOTING_TAG.findall(html.content))
