"""Asking a person about old tests: once for each, at the place of its edit, and with the diff."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeGuard, TypeVar

import attrs

from boundline_core.api import Finding, TestResult
from boundline_plugins._shared.source.hunks import Hunk
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.checks.sides import Sides

if TYPE_CHECKING:
    from boundline_plugins.guardians.checks.edits import Edits

T = TypeVar("T")

MOST_LINES = 60
MOST_PLACES = 10  # in one file, with a risk of their own; the rest share one
_MOST_TRACED = 200  # tests that were not edited themselves, whose cause is looked for
_PRECEDENCE = {"skipped": 0, "missing": 1}  # either says more than that the old form does not pass


@attrs.frozen
class Question:
    """What happened to some tests. Its `opening` is a sentence that their names complete."""

    opening: str
    tests: Sequence[TestResult]
    sides: Sides
    rule: str = attrs.field(kw_only=True)
    fix: str = attrs.field(kw_only=True)


@attrs.define
class _Place:
    tests: list[TestResult] = attrs.Factory(list)
    hunks: list[Hunk] = attrs.Factory(list)  # the first is where a reviewer should look


def is_blocker(item: Finding | Question) -> TypeGuard[Finding]:
    return isinstance(item, Finding) and item.severity == "blocker"


def edits_to(sides: Sides) -> Edits:
    from boundline_plugins.guardians.checks.edits import Edits  # with the parsers, which few changes need

    return Edits(sides)


def as_findings(items: Iterable[T | Question]) -> list[T | Finding]:
    """Put risks in the place of the questions, ahead of all else."""
    questions, others = list[Question](), list[T]()
    for item in items:
        if isinstance(item, Question):
            questions.append(item)
        else:
            others.append(item)
    return [*_risks(questions), *others]


def _risks(questions: Sequence[Question]) -> Iterator[Finding]:
    """Yield a risk for each place. A test that several questions name is left to the most telling one."""
    old_forms = [test for each in questions if each.rule == "old-tests" for test in each.tests]
    failing = {test.id for test in old_forms if test.failing}
    asked = set[tuple[str, str, str | None]]()
    for question in sorted(questions, key=lambda each: _PRECEDENCE.get(each.rule, len(_PRECEDENCE))):
        sides, key = question.sides, _key(question.sides)
        tests = []
        for test in question.tests:
            is_deleted_file = test.outcome == "unloadable" and _is_deleted(test.path, sides)
            if (key, "" if is_deleted_file else test.id, test.path) not in asked:
                tests.append(test)
        asked.update((key, id, test.path) for test in tests for id in (test.id, ""))
        for place in _places(tests, sides) if tests else ():
            message = f"{question.opening} {some([test.id for test in place.tests])}."
            if question.rule in _PRECEDENCE:
                message += _consequence(place.tests, failing)
            yield _risk(message, place.hunks, sides, question.rule, question.fix)


def risk_of_test_side(message: str, sides: Sides, *, rule: str, fix: str) -> Finding:
    """Return a risk that is about no one test, and so shows all edits to the test side."""
    return _risk(message, edits_to(sides).likeliest_causes(()), sides, rule, fix)


def _places(tests: Sequence[TestResult], sides: Sides) -> Iterator[_Place]:
    """Group tests by their own edit or, if they have none, by the edit that is their likeliest cause."""
    edits = edits_to(sides)
    by_hunk: dict[Hunk | None, _Place] = {}
    causes: list[Hunk] = []
    traced = 0
    for test in tests:
        own = edits.of(test)
        if not own and traced < _MOST_TRACED:
            causes, traced = edits.likeliest_causes([test]), traced + 1
        hunks = [own] if own else causes
        by_hunk.setdefault(next(iter(hunks), None), _Place([], list(hunks))).tests.append(test)

    by_file = defaultdict[str | None, list[_Place]](list)
    for hunk, place in by_hunk.items():
        place.hunks[1:] = [each for each in place.hunks[1:] if each not in by_hunk]  # another risk has those
        by_file[hunk.path if hunk else None].append(place)
    for path, places in by_file.items():
        apart = 0 if _is_deleted(path, sides) else MOST_PLACES
        yield from places[:apart]
        if rest := places[apart:]:
            tests = [test for place in rest for test in place.tests]
            yield _Place(tests, [place.hunks[0] for place in rest])


def _is_deleted(path: str | None, sides: Sides) -> bool:
    return path in sides.files and sides.files[path].is_deleted


def _consequence(tests: Sequence[TestResult], failing: set[str]) -> str:
    number = sum(test.id in failing for test in tests)
    if not number:
        return ""
    return f" Without the edit, {'it' if len(tests) == 1 else f'{number:,} of them'} would fail."


def _risk(message: str, hunks: Sequence[Hunk], sides: Sides, rule: str, fix: str) -> Finding:
    lines = "".join(hunk.text for hunk in hunks).splitlines()
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"({len(lines) - MOST_LINES:,} more lines)"]
    return Finding(
        severity="risk",
        rule=rule,
        message=message,
        path=hunks[0].path if hunks else None,
        line=hunks[0].line if hunks else None,
        fix=fix,
        detail="\n".join(line[:300] for line in lines),
        key=_key(sides),
    )


def _key(sides: Sides) -> str:
    """Return a hash of the whole test side, since any edit there can change what a test means."""
    digests = [file.after and file.after.digest for file in sides.test_files or sides.files.values()]
    return hashlib.sha256(repr(digests).encode()).hexdigest()[:12]
