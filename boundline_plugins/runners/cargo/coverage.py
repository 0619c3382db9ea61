"""Which changed statements Rust's tests executed. That takes another build, and so a run of its own."""

import bisect
import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boundline_core.api import Invocation, Statement
from boundline_plugins._shared.runners.strength.changes import Changed, Doubt, changed_statements, describe
from boundline_plugins._shared.source.files import Source

_LOSES_COUNTS = re.compile(r"\.(kill|env_clear)\(\)|\blibc::(kill|fork|_exit)\(|\b(escargot|trybuild)::")

_NO_TOOLS = Doubt("Rust's llvm-cov is missing (`rustup component add llvm-tools` installs it)")
_NEEDS_A_BUILD = Doubt("", pending=True)
_FAILED = Doubt("the tests did not pass with coverage on")
_NOT_COMPILED = Doubt("this build leaves it out, or has no count for it")
_CONSTANT = Doubt("it may run at compile time")
_SUBPROCESS = Doubt("the tests may run it in a process that keeps no counts")


def orders(invocation: Invocation) -> dict[str, Any]:
    files = {str(invocation.root / each.path) for each in changed_statements(invocation, "rust")}
    return {"watched": sorted(files), "is_trial": bool(files and invocation.pending)}


def statements(invocation: Invocation) -> tuple[Statement, ...]:
    files = (invocation.scratch / "cargo-shim").glob("*.coverage/result.json")
    runs = [json.loads(file.read_bytes()) for file in files]
    if not runs:
        return ()
    return describe(changed_statements(invocation, "rust"), _Coverage(runs, invocation).has_run)


class _Coverage:
    """What every run of the tests in one check saw."""

    def __init__(self, runs: list[dict[str, Any]], invocation: Invocation) -> None:
        self._runs, self._invocation = runs, invocation

    def has_run(self, changed: Changed) -> bool | Doubt | None:
        file = self._invocation.root / changed.path
        runs = [run for run in self._runs if file.is_relative_to(run["workspace"])]
        if not runs:
            return None
        if not all(run["has_tools"] for run in runs):
            return _NO_TOOLS
        if not self._invocation.pending:
            return _NEEDS_A_BUILD
        counts = [count for run in runs for count in _counts(run, file, changed)]
        if any(counts):
            return True
        if any(run["status"] or run["files"] is None for run in runs):
            return _FAILED
        if not counts:
            return _NOT_COMPILED
        if _is_in_const_function(changed):
            return _CONSTANT
        return _SUBPROCESS if self._may_lose_counts else False

    @functools.cached_property
    def _may_lose_counts(self) -> bool:
        paths = (path for path in self._invocation.files if re.search(r"(^|/)tests/.*\.rs$", path))
        return any(_LOSES_COUNTS.search(Source.on_disk(self._invocation.root, path).text) for path in paths)


def _counts(run: dict[str, Any], file: Path, changed: Changed) -> Iterator[int]:
    """Yield the count of each segment that overlaps a unit. A segment lasts until the next one begins."""
    segments = (run["files"] or {}).get(str(file), [])
    start, end = ([line + 1, column + 1] for line, column in (changed.unit.start, changed.unit.end))
    first = bisect.bisect_right(segments, start, key=lambda segment: segment[:2]) - 1
    last = bisect.bisect_left(segments, end, key=lambda segment: segment[:2])
    for _, _, count, has_count, _, is_gap in segments[max(first, 0) : last]:
        if has_count and not is_gap:
            yield count


def _is_in_const_function(changed: Changed) -> bool:
    pattern = rf"\bconst\s+(unsafe\s+)?fn\s+{re.escape(changed.unit.function)}\b"
    return bool(re.search(pattern, changed.source.text))
