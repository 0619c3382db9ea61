"""A three-way merge of lines.

Unlike git's, it accepts changes that touch without overlapping. And where lines repeat so that a
change could lie in several places, it claims them all: a conflict is better than a guess.
"""

import difflib
import io
import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class _Hunk(NamedTuple):
    start: int
    stop: int
    lines: tuple[bytes, ...]


def merge(base: bytes, ours: bytes, theirs: bytes, *, keep_both: bool = False) -> bytes | None:
    """`base` with both sets of changes, or None if they overlap.

    With `keep_both`, two additions at one place are no overlap.
    """
    if ours in (base, theirs) or theirs == base:
        return ours if theirs == base else theirs
    if any(b"\0" in side for side in (base, ours, theirs)):
        return None
    lines, *sides = (io.BytesIO(side).readlines() for side in (base, ours, theirs))
    hunks = sorted({hunk for side in sides for hunk in _hunks(lines, side)})
    merged, last = list[bytes](), _Hunk(-1, 0, ())
    for hunk in _with_additions_joined(hunks) if keep_both else hunks:
        if hunk.start < last.stop or (hunk.start, hunk.stop) == (last.start, last.stop):
            return None
        merged += [*lines[last.stop : hunk.start], *hunk.lines]
        last = hunk
    merged += lines[last.stop :]
    return b"".join(merged) if all(line.endswith(b"\n") for line in merged[:-1]) else None


def _with_additions_joined(hunks: Iterable[_Hunk]) -> Iterator[_Hunk]:
    """Join two additions at one place, if one can go first without the other ending up inside it."""
    for (start, stop), group in itertools.groupby(hunks, lambda hunk: (hunk.start, hunk.stop)):
        rivals = list(group)
        for first, second in itertools.permutations(rivals, 2) if start == stop else ():
            if min(_indents(first)) >= _indents(second)[0]:
                rivals = [_Hunk(start, stop, first.lines + second.lines)]
                break
        yield from rivals


def _indents(hunk: _Hunk) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in hunk.lines if line.strip()] or [0]


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[_Hunk]:
    """Only lines that occur once on each side anchor the comparison."""
    unique = _once(old) & _once(new)
    olds, news = ([n for n, line in enumerate(side) if line in unique] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, [old[n] for n in olds], [new[n] for n in news])
    anchors = [
        (olds[a + n], news[b + n]) for a, b, size in matcher.get_matching_blocks() for n in range(size)
    ]
    for (i, j), (k, m) in itertools.pairwise([(-1, -1), *anchors, (len(old), len(new))]):
        yield from _between_anchors(i + 1, old[i + 1 : k], new[j + 1 : m])


def _between_anchors(offset: int, old: list[bytes], new: list[bytes]) -> Iterator[_Hunk]:
    if old == new:
        return
    head, tail, shorter = _alike(old, new), _alike(reversed(old), reversed(new)), min(len(old), len(new))
    head, tail = min(head, shorter - tail), min(tail, shorter - head)
    old, new, offset = old[head : len(old) - tail], new[head : len(new) - tail], offset + head
    places = [n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other]
    if len(old) == len(new) and 2 * len(places) <= len(old):  # a few lines were changed where they stand
        yield from (_Hunk(offset + n, offset + n + 1, (new[n],)) for n in places)
    else:
        yield _Hunk(offset, offset + len(old), tuple(new))


def _once(lines: list[bytes]) -> set[bytes]:
    return {line for line, count in Counter(lines).items() if count == 1}


def _alike(one: Iterable[bytes], other: Iterable[bytes]) -> int:
    """How many lines the two begin with in common."""
    return sum(itertools.takewhile(bool, map(operator.eq, one, other)))
