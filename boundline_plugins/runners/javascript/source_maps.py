"""Reading a source map: which places in a script were made from which in the source."""

import base64
import json
import os
import re
import string
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

Position = tuple[int, int]  # a line and a column in UTF-16 units, both from 0
Pairs = list[tuple[Position, Position]]  # each place in the source with one in the script, sorted

_URL = re.compile(r"^//[#@] sourceMappingURL=(\S+)\s*$", re.MULTILINE)
_DIGITS = {
    digit: value
    for value, digit in enumerate(f"{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}+/")
}


def find_map(text: str, script: Path) -> tuple[dict[str, Any], Path] | None:
    """Return a script's map, and the folder that its sources are relative to."""
    urls = _URL.findall(text)
    try:
        if urls and urls[-1].startswith("data:"):
            return json.loads(base64.b64decode(urls[-1].partition(",")[2])), script.parent
        if urls and (file := script.parent / unquote(urls[-1])).is_file():
            return json.loads(file.read_bytes()), file.parent
    except (OSError, ValueError):
        return None
    return None


def sources_of(source_map: Mapping[str, Any], folder: Path) -> list[Path]:
    base = folder / _as_path(source_map.get("sourceRoot") or "")
    return [Path(os.path.normpath(base / _as_path(name or ""))) for name in source_map["sources"]]


def decode(mappings: str) -> dict[int, Pairs]:
    """Return the pairs of each source, by its number in the map."""
    pairs = defaultdict[int, Pairs](list)
    source = line = column = 0
    for script_line, segments in enumerate(mappings.split(";")):
        script_column = 0
        for segment in filter(None, segments.split(",")):
            steps = list(_numbers(segment))
            script_column += steps[0]
            if len(steps) >= 4:
                source, line, column = source + steps[1], line + steps[2], column + steps[3]
                pairs[source].append(((line, column), (script_line, script_column)))
    return {source: sorted(each) for source, each in pairs.items()}


def _as_path(name: str) -> str:
    return unquote(name.removeprefix("file://")) if name.startswith("file://") else name


def _numbers(segment: str) -> Iterator[int]:
    """Decode base 64 quantities: five bits a digit, the lowest first, and the sign in the lowest of all."""
    value = shift = 0
    for digit in map(_DIGITS.__getitem__, segment):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
