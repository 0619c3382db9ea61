"""Matching the lines of two versions of a file, in time that grows about as their length does."""

import difflib
import statistics
from collections import Counter
from collections.abc import Sequence

MOST_PAIRS = 250_000  # of lines, that difflib's own search may weigh


class Aligner(difflib.SequenceMatcher[str]):
    """difflib is quadratic. So a long stretch is first halved, at a line that each side has once."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        old, new = self._old[alo:ahi], self._new[blo:bhi]
        if len(old) * len(new) <= MOST_PAIRS:
            return super().find_longest_match(alo, ahi, blo, bhi)
        if size := _alike(old, new):
            return difflib.Match(alo, blo, size)
        if size := _alike(old[::-1], new[::-1]):
            return difflib.Match(alo + len(old) - size, blo + len(new) - size, size)
        in_old, in_new = Counter(old), Counter(new)
        places = {line: n for n, line in enumerate(new) if in_old[line] == in_new[line] == 1}
        pairs = [(n, places[line]) for n, line in enumerate(old) if line in places]
        if not pairs:
            return difflib.Match(alo, blo, 0)
        middle = [statistics.median_low(side) for side in zip(*pairs, strict=True)]
        a, b = min(pairs, key=lambda pair: abs(pair[0] - middle[0]) + abs(pair[1] - middle[1]))
        return difflib.Match(alo + a, blo + b, 1)


def _alike(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines the two begin with in common."""
    differences = (n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))
