"""Comparing each old test with those that continue it, and wording what it lost."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from boundline_core.api import Change, Finding, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins._shared.source.assertions.successors import Lineage, trace
from boundline_plugins._shared.source.assertions.terms import features
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.text.wording import capped, count, gist
from boundline_plugins.guardians.weakened.gains import Gains
from boundline_plugins.guardians.weakened.pairing import pair
from boundline_plugins.guardians.weakened.precision import how_weaker
from boundline_plugins.guardians.weakened.removed_code import RemovedCode
from boundline_plugins.guardians.weakened.rows import dropped_rows

_FIX = "Keep what the test checked. If that was wrong, assert the right result as exactly."


class _Loss(NamedTuple):
    old_line: int
    path: str
    line: int | None
    message: str


def judge(change: Change, services: Services) -> Iterator[Finding]:
    tests = test_paths(services, [file.path for file in change.files])
    lineage = trace(change.files, tests)
    comparison = _Comparison(change, lineage, RemovedCode(change.files, tests))
    found: dict[tuple[str, int], Finding] = {}  # tests may share a helper or a table
    for function in lineage.old:
        for loss in comparison.losses(function):
            finding = Finding(
                severity="warning",
                rule="weakened",
                message=loss.message,
                path=loss.path,
                line=loss.line,
                fix=_FIX,
            )
            found.setdefault((function.path, loss.old_line), finding)
    yield from capped([*found.values(), *_shadowed(lineage)])


def _shadowed(lineage: Lineage) -> Iterator[Finding]:
    """Point at each Python test that newly takes the name of another, which then never runs."""
    allowed = Counter((test.path, test.names) for test in lineage.old)
    seen = Counter[tuple[str, tuple[str, ...]]]()
    for test in lineage.new:
        key = test.path, test.names
        seen[key] += 1
        is_plain = test.is_test and not any(each.conditions for each in test.assertions)
        if is_plain and test.path.endswith(".py") and seen[key] > allowed[key] > 0:
            yield Finding(
                severity="warning",
                rule="weakened",
                message=f"Two tests are now named {test.name}, so the first of them never runs.",
                path=test.path,
                line=test.line,
                fix="Give the new one a name of its own.",
            )


class _Comparison:
    def __init__(self, change: Change, lineage: Lineage, removed: RemovedCode) -> None:
        self._files = {file.path: file for file in change.files}
        self._lineage, self._removed = lineage, removed
        self._gains = Gains(lineage)
        self._old_sources: dict[str, Source] = {}
        self._kept = {function.key for function in lineage.new}
        self._neighbours = lineage.neighbours()

    def losses(self, old: Function) -> Iterator[_Loss]:
        successors = self._lineage.successors[old]
        if successors and successors[0].key != old.key:
            yield from self._of_assertions(old, successors)
            yield from self._of_rows(old, successors)
        elif not successors and self._is_missed(old):
            line = None
            if not self._files[old.path].is_deleted:
                line = self._neighbours[old].line if old in self._neighbours else 1
            yield _Loss(
                old.line, old.path, line, f"The test {_name(old)} is gone, and no other continues it."
            )

    def _is_missed(self, old: Function) -> bool:
        """A helper is not, nor a duplicate, nor the test of code that is gone too."""
        return old.is_test and old.key not in self._kept and not self._removed.is_used_by(old.features)

    def _of_assertions(self, old: Function, successors: list[Function]) -> Iterator[_Loss]:
        gone = []
        for before, now, holder in pair(old, successors, self._gains):
            if now is None:
                if not self._removed.is_used_by(before.features):
                    gone.append(before)
            elif how := how_weaker(before, now, has_more_rows=len(holder.rows) > len(old.rows)):
                message = f"An assertion of {_name(holder)} {how}. It was `{self._quote(old, before.line)}`."
                yield _Loss(before.line, holder.path, now.line, message)
        if gone:
            lines = list(dict.fromkeys(each.line for each in gone))
            rest = f" and {len(lines) - 1:,} more" if lines[1:] else ""
            message = f"{_name(successors[0])} no longer checks `{self._quote(old, lines[0])}`{rest}."
            yield _Loss(lines[0], successors[0].path, successors[0].line, message)

    def _of_rows(self, old: Function, successors: list[Function]) -> Iterator[_Loss]:
        rows = dropped_rows(old, successors, self._gains)
        if rows := [row for row in rows if not self._removed.is_used_by(features(row))]:
            now = successors[0]
            position = next(n for n, table in enumerate(old.tables) if rows[0] in table.parts)
            line = now.tables[min(position, len(now.tables) - 1)].line if now.tables else now.line
            cells = [term.head for term in rows[0].walk() if not term.parts]
            example = gist(", ".join(reversed(cells)), 80)
            yield _Loss(
                rows[0].line, now.path, line, f"{_name(now)} has lost {count(len(rows), 'case')}: {example}."
            )

    def _quote(self, function: Function, line: int) -> str:
        if function.path not in self._old_sources:
            self._old_sources[function.path] = Source(function.path, self._files[function.path].old)
        return gist(self._old_sources[function.path].line(line).removesuffix("{"), 100)


def _name(function: Function) -> str:
    name = gist(function.name, 100)
    if "${" in name:  # a title that is made anew for each row
        name = gist(next((each for each in reversed(function.names) if "${" not in each), name), 100)
    return name if name.isidentifier() else f'"{name}"'
