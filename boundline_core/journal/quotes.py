"""Recognising text that quotes an ignored file, wherever it has travelled.

A file's lines reach the journal in many forms: read, diffed, escaped in a tool call, or repeated by a
model. So they are matched by runs of words, whatever stands between the words.
"""

import re
from collections.abc import Iterator
from typing import Any

from boundline_core.layout import WITHHELD

_PHRASE = 12  # the letters that make a run of words distinctive
_SHORTEST_LINE = 6  # characters. A line with no such run counts whole, unless it is shorter than this
_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")

# Replay and undo go by paths, names and ids. So a string with no space in it is withheld only under a key
# for prose, and nothing is under a key for paths or for what the operator typed.
_PROSE = frozenset(
    {"arguments", "command", "content", "detail", "error", "message", "output", "question", "result"}
    | {"key", "quote", "said", "stdin", "summary", "task", "text"}
)
_VERBATIM = frozenset(
    {"by_products", "changed", "documents", "earlier", "files", "kept", "path", "paths"}
    | {"unprotected", "flags", "goal", "next_command", "settings", "continues", "proven_by"}
    | {"remade", "touched", "lost", "worktrees"}
)


class Quotes:
    """The content of the ignored files that a session has handled. False while there is none."""

    def __init__(self) -> None:
        self._phrases: set[str] = set()
        self._short_lines: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._phrases or self._short_lines)

    def add(self, content: bytes) -> None:
        for line in content.decode(errors="replace").splitlines():
            if phrases := list(_phrases(line)):
                self._phrases.update(phrases)
            elif len(line.strip()) >= _SHORTEST_LINE and _WORD.search(line):
                self._short_lines.add(line.strip())

    def are_in(self, text: str) -> bool:
        if not self._phrases.isdisjoint(_phrases(text)):
            return True
        return any(line in text for line in self._short_lines)

    def withhold(self, value: Any, key: str = "text") -> Any:
        """Return `value`, which is JSON data, with a notice in place of each line that quotes."""
        if not self or key in _VERBATIM:
            return value
        if isinstance(value, dict):
            return {name: self.withhold(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.withhold(item, key) for item in value]
        if not isinstance(value, str) or not (key in _PROSE or len(value.split(maxsplit=1)) > 1):
            return value
        lines: list[str] = []
        for line in value.split("\n"):
            if not self.are_in(line):
                lines.append(line)
            elif lines[-1:] != [WITHHELD]:
                lines.append(WITHHELD)
        return "\n".join(lines)


def _phrases(line: str) -> Iterator[str]:
    """Yield, from each word on, the shortest run of words that is distinctive."""
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", line)
    words = _WORD.findall(plain)
    for start in range(len(words)):
        phrase = ""
        for word in words[start : start + _PHRASE]:
            phrase += word
            if len(phrase) >= _PHRASE:
                yield phrase
                break
