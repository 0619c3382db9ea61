"""Putting other people's text into Markdown, so that it shows as it was written."""

import re

from boundline_core.api import printable

_PIECE = re.compile(r"(?<!\S)`([^`]+)`(?=[.,;:]?(?!\S))|[^\s\[]*\[[^\[\]]{0,200}\]\S*|\S+")
# Markup, and what a forge would turn into a link, a mention or an order to close an issue.
_MARKUP = re.compile(
    r"[\\`*\[\]{}<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|://|www\.|GH-\d|:[\w+-]+:", re.IGNORECASE
)
# A first word that could open a block: a rule, a list, a comment, a directive.
_BLOCK_OPENER = re.compile(r"^(?:[^\w`]|\d+[.)])\S*")


def plain(text: str) -> str:
    """Return one line that shows as it was written: a word that could be markup is set as code."""

    def piece(match: re.Match[str]) -> str:
        if not _MARKUP.search(match[0]):
            return match[0]
        if match[1]:
            return code(match[1])
        word = match[0].rstrip(".,;")  # so that a test's id or an address can be copied
        return code(word) + match[0][len(word) :]

    return _PIECE.sub(piece, printable(" ".join(text.split())))


def code(text: str) -> str:
    line = printable(" ".join(text.splitlines()))
    ticks = "`" * (max(map(len, re.findall("`*", line))) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def item(text: str) -> str:
    """As `plain`, for text that begins a paragraph or a list item."""
    return _BLOCK_OPENER.sub(lambda word: code(word[0]), plain(text))
