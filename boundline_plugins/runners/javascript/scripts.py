"""A script as V8 ran it, and which places in the source its counts stand for."""

import bisect
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from boundline_plugins.runners.javascript.source_maps import Pairs, Position, decode, sources_of

#: jest and vitest put this before the first line, and their maps do not count it.
_WRAPPER = re.compile(
    r"""\(\{"Object\.<anonymous>":function\([^)]*\)\{|(['"])use strict\1;async \([^)]*\)=>\{\{"""
)
_MOST_OUTSIDE = 0.05  # of a map's places
_LINE_END = re.compile("[\n\u2028\u2029]")


def units(text: str) -> int:
    """Return a text's length as JavaScript counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def line_lengths(text: str) -> list[int]:
    return [units(line) for line in _LINE_END.split(text)]


def unwrapped(text: str) -> tuple[int, str]:
    """Split a script into the length of its wrapper and the rest."""
    wrapper = _WRAPPER.match(text)
    return (wrapper.end(), text[wrapper.end() :]) if wrapper else (0, text)


class Script:
    """It may have run many times. Without a map, it is the text of its own file."""

    def __init__(
        self,
        file: Path,
        lengths: Sequence[int],
        source_map: tuple[Mapping[str, Any], Path] | None,
        shift: int = 0,
    ) -> None:
        self._starts = list(itertools.accumulate((length + 1 for length in lengths), initial=shift))
        self._runs: set[tuple[tuple[int, int, bool], ...]] = set()
        self._pairs: dict[Path, Pairs] | None = None
        self.sources = [file]
        if source_map:
            self.sources = sources_of(*source_map)
            decoded = decode(source_map[0]["mappings"])
            self._pairs = {
                self.sources[number]: pairs for number, pairs in decoded.items() if _fit(pairs, lengths)
            }

    def add(self, functions: Iterable[Mapping[str, Any]]) -> None:
        """Take in the counts of one run, in V8's own form."""
        ranges = []
        for function in functions:
            for each in function["ranges"]:
                # The code that makes a function may run though the function does not.
                is_function = each is function["ranges"][0] and not each["count"]
                ranges.append((each["startOffset"] + is_function, each["endOffset"], each["count"] > 0))
        self._runs.add(tuple(ranges))

    def has_run(self, source: Path, start: Position, end: Position) -> bool | None:
        """Return whether the code that begins at `start` ran, or None if the map has no place for it."""
        offsets = [self._starts[line] + column for line, column in self._places(source, start, end)]
        if not offsets:
            return None
        return any(_is_counted(offset, ranges) for ranges in self._runs for offset in offsets)

    def _places(self, source: Path, start: Position, end: Position) -> list[Position]:
        places = [start]
        if self._pairs is not None:
            pairs = self._pairs.get(source, [])
            within = pairs[bisect.bisect_left(pairs, (start,)) : bisect.bisect_left(pairs, (end,))]
            places = [place for origin, place in within if origin == within[0][0]]
        return [place for place in places if place[0] < len(self._starts)]


def _fit(pairs: Pairs, lengths: Sequence[int]) -> bool:
    """Return whether a map's places lie within the script's lines. A wrapper of several lines shifts them."""
    outside = sum(line >= len(lengths) or column > lengths[line] for _, (line, column) in pairs)
    return outside <= _MOST_OUTSIDE * len(pairs)


def _is_counted(offset: int, ranges: Iterable[tuple[int, int, bool]]) -> bool:
    """The innermost range decides."""
    around = [(end - start, not has_run) for start, end, has_run in ranges if start <= offset < end]
    return bool(around) and not min(around)[1]
