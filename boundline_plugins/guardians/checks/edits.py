"""What a change did to one test: the diff of its code, or else the edits that most likely bear on it."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from boundline_core.api import TestResult
from boundline_plugins._shared.source.alignment import Aligner
from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.hunks import Hunk, hunks, most_telling, words
from boundline_plugins.guardians.checks.comparison import name_of
from boundline_plugins.guardians.checks.declarations import Declarations, lineage_of
from boundline_plugins.guardians.checks.sides import Sides

_SKIP_WORDS = {"skip", "skipif", "skipIf", "Skip", "xfail", "ignore", "only"}


class _Block(NamedTuple):
    """The code of a test, with its decorators. A deleted one has no lines."""

    path: str
    line: int
    lines: list[str]


class Edits:
    """The edits to the test side of a change."""

    def __init__(self, sides: Sides) -> None:
        self._sides, lineage = sides, lineage_of(sides)
        self._old, self._new = Declarations(lineage.old), Declarations(lineage.new)
        self._successors = {old: found[0] for old, found in lineage.successors.items() if found}
        self._predecessors = {new: old for old, new in self._successors.items()}
        self._neighbours = lineage.neighbours()
        self._old_lines = functools.cache(self._read_old)
        self._new_lines = functools.cache(self._read_new)
        self._compare = functools.cache(self._diff_of_functions)

    def of(self, test: TestResult) -> Hunk | None:
        """Return the diff of a test's own code, if that was edited."""
        if test.outcome == "unloadable":
            return None
        if old := self._old.only(test):
            return self._compare(old, self._successors.get(old))
        if new := self._new.only(test):
            return self._compare(self._predecessors.get(new), new)
        if self._old.of(test) or not test.path or test.path not in self._sides.old_tests:
            return None
        return self._diff_by_name(name_of(test).partition("/")[0], test.path)

    def likeliest_causes(self, tests: Iterable[TestResult]) -> list[Hunk]:
        """Return the edits to the test side, after those that took a test's parameter out of the source."""
        clues, parameters = set[str](), set[str]()
        for test in tests:
            lines = self._old_lines(test.path) if test.path else []
            block = _named(name_of(test), "", lines)
            clues |= words(" ".join([test.id, test.message, *(frame.path for frame in test.frames)]))
            clues |= words("\n".join(block.lines if block else ()))
            if test.outcome == "skipped":
                clues |= _SKIP_WORDS
            if not test.failing:
                parameters |= words(f"{name_of(test)} {test.id.partition('[')[2]}") - words("\n".join(lines))
        if not self._sides.old_tests:
            return most_telling(most_telling(self._in_source, clues), parameters)
        dropped = [hunk for hunk in self._in_source if hunk.edited & parameters] if parameters else []
        return dropped + most_telling(self._on_test_side, clues)

    @functools.cached_property
    def _in_source(self) -> list[Hunk]:
        sides = self._sides
        return list(hunks(sides.files[path] for path in sides.old_source if path not in sides.old_tests))

    @functools.cached_property
    def _on_test_side(self) -> list[Hunk]:
        """Where the tests give no clue, as when a target for coverage is missed, a setting is likeliest."""
        sides = self._sides
        return list(hunks(sorted(sides.test_files, key=lambda file: file.path not in sides.settings)))

    def _diff_of_functions(self, old: Function | None, new: Function | None) -> Hunk | None:
        if old and new and (tables := _tables_outside(old)) and tables != _tables_outside(new):
            return None  # its cases were edited, and they matter more
        before = _declared(old, self._old_lines(old.path)) if old else []
        if new:
            return _diff(
                new.name, before, _Block(new.path, new.first_line, _declared(new, self._new_lines(new.path)))
            )
        assert old
        line = self._neighbours[old].first_line if old in self._neighbours else 1
        return _diff(old.name, before, _Block(old.path, line, []))

    def _diff_by_name(self, name: str, path: str) -> Hunk | None:
        """Compare a test that no parser reads."""
        before, after = (_named(name, path, read(path)) for read in (self._old_lines, self._new_lines))
        if before and not after:
            after = _Block(path, min(before.line, len(self._new_lines(path))), [])
        return _diff(name, before.lines if before else [], after) if after else None

    def _read_old(self, path: str) -> list[str]:
        file = self._sides.files.get(path)
        text = Source(path, file.old).text if file else self._sides.old_text(path)
        return text.removesuffix("\n").split("\n")

    def _read_new(self, path: str) -> list[str]:
        return Source(path, self._sides.files[path].new).text.removesuffix("\n").split("\n")


def _diff(name: str, old: list[str], now: _Block) -> Hunk | None:
    """Return the diff of one test, at the first line that it lost or, failing that, gained."""
    groups = list(Aligner(old, now.lines).get_grouped_opcodes())
    if not groups:
        return None
    diff, gained, lost = [f"{now.path}, {name}:"], list[int](), list[int]()
    for group in groups:
        if gained or lost:
            diff.append(f"@@ line {now.line + group[0][3]} @@")
        for tag, old_start, old_end, start, end in group:
            if tag == "equal":
                diff += (f" {line}" for line in now.lines[start:end])
                continue
            diff += (f"-{line}" for line in old[old_start:old_end])
            diff += (f"+{line}" for line in now.lines[start:end])
            (gained if tag == "insert" else lost).append(start)
    offset = min((lost or gained)[0], max(0, len(now.lines) - 1))
    return Hunk(now.path, now.line + offset, "\n".join([*diff, ""]))


def _tables_outside(function: Function) -> list[int]:
    """Return the keys of the tables that a test runs over, and that its own code does not hold."""
    return [
        each.key for each in function.tables if not function.first_line <= each.line <= function.last_line
    ]


def _declared(function: Function, lines: list[str]) -> list[str]:
    return lines[function.first_line - 1 : function.last_line]


def _named(name: str, path: str, lines: list[str]) -> _Block | None:
    """Return the first line that has `name`, with the decorators above it and what is indented below."""
    pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    head = next((number for number, line in enumerate(lines) if pattern.search(line)), None)
    if head is None:
        return None
    start, end, depth = head, head + 1, _indent(lines[head])
    while start and _belongs_to(lines[start - 1], depth, "@#)"):
        start -= 1
    for number in range(end, len(lines)):
        if _belongs_to(lines[number], depth, ")]}"):
            end = number + 1
        elif lines[number].strip():
            break
    return _Block(path, start + 1, lines[start:end])


def _belongs_to(line: str, depth: int, signs: str) -> bool:
    return bool(line.strip()) and (_indent(line) > depth or line.lstrip()[0] in signs)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
