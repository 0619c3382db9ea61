"""Putting the parts of a diff in the order in which they bear on something."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from boundline_core.api import FileChange

_LINES = 20  # a longer hunk is cut into several


class Hunk(NamedTuple):
    path: str
    line: int  # of its first edit, in the new file
    text: str  # with the names of the files above it
    edited: frozenset[str] = frozenset()  # the words that it adds or removes


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def hunks(files: Iterable[FileChange]) -> Iterator[Hunk]:
    for file in files:
        head, *parts = re.split(r"(?m)^(?=@@ )", file.diff())
        if not parts:
            yield Hunk(file.path, 1, head)
        last = max(1, len((file.new or b"").splitlines()))
        for part in parts:
            place, *lines = part.removesuffix("\n").split("\n")
            first = max(1, int(re.findall(r"\+(\d+)", place)[0]))
            for start in range(0, len(lines), _LINES):
                piece = lines[start : start + _LINES]
                removed, added = ("\n".join(line for line in piece if line[:1] == sign) for sign in "-+")
                if removed or added:
                    text = "\n".join([f"{head}{place}{' further on' if start else ''}", *piece, ""])
                    edit = start + next(n for n, line in enumerate(piece) if line[:1] in "-+")
                    number = first + sum(line[:1] in "+ " for line in lines[:edit])
                    yield Hunk(file.path, min(number, last), text, frozenset(words(removed) | words(added)))


def most_telling(parts: Iterable[Hunk], clues: set[str]) -> list[Hunk]:
    """Sort hunks by the clues in their edited lines and their file's name. A rare clue counts for more."""
    found = {hunk: clues & (hunk.edited | words(hunk.path)) for hunk in parts}
    frequency = Counter(word for each in found.values() for word in each)
    return sorted(found, key=lambda hunk: -sum(1 / frequency[word] for word in found[hunk]))
