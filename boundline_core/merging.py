"""A three-way merge of lines. Unlike git's, it accepts changes that touch without overlapping."""

import difflib
import io
from typing import NamedTuple


class _Hunk(NamedTuple):
    start: int
    stop: int
    lines: tuple[bytes, ...]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with both sets of changes, or None if they overlap."""
    if ours in (base, theirs) or theirs == base:
        return ours if theirs == base else theirs
    if any(b"\0" in side for side in (base, ours, theirs)):
        return None
    lines = io.BytesIO(base).readlines()
    merged, last = list[bytes](), _Hunk(-1, 0, ())
    for hunk in sorted(_hunks(lines, ours) | _hunks(lines, theirs)):
        if hunk.start < last.stop or (hunk.start, hunk.stop) == (last.start, last.stop):
            return None
        merged += [*lines[last.stop : hunk.start], *hunk.lines]
        last = hunk
    merged += lines[last.stop :]
    return b"".join(merged) if all(line.endswith(b"\n") for line in merged[:-1]) else None


def _hunks(base: list[bytes], changed: bytes) -> set[_Hunk]:
    lines = io.BytesIO(changed).readlines()
    return {
        _Hunk(start, stop, tuple(lines[first:last]))
        for kind, start, stop, first, last in difflib.SequenceMatcher(None, base, lines).get_opcodes()
        if kind != "equal"
    }
