"""Showing a person exactly which test changed, and how."""

import difflib
import hashlib
import re
from collections.abc import Iterator, Sequence

from boundline_core.api import FileChange, Finding, TestResult
from boundline_plugins._shared.source.hunks import Hunk, hunks, most_telling, words
from boundline_plugins.guardians.checks.sides import Sides

MOST_LINES = 60
_MOST_TESTS = 10


def risk_with_diff(
    message: str, tests: Sequence[TestResult], sides: Sides, *, rule: str, fix: str
) -> Finding:
    """Return a risk that shows the edits to these tests or, if they have none, the likeliest cause first."""
    files, named = sides.test_files, tests[:_MOST_TESTS]
    diffs = {}  # each, and its file
    for test in named:
        for file in files:
            if file.path == test.path and (diff := edit_of(test, file)):
                diffs[diff] = file.path
    if not diffs:
        diffs = {hunk.text: hunk.path for hunk in _likeliest_causes(named, sides)}
    lines = "".join(diffs).splitlines()
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"({len(lines) - MOST_LINES:,} more lines)"]
    digests = [file.after and file.after.digest for file in files or sides.files.values()]
    return Finding(
        severity="risk",
        message=message,
        path=next(iter(diffs.values()), None),
        fix=fix,
        detail="\n".join(line[:300] for line in lines),
        rule=rule,
        key=hashlib.sha256(repr(digests).encode()).hexdigest()[:12],
    )


def _likeliest_causes(tests: Sequence[TestResult], sides: Sides) -> list[Hunk]:
    """Return the edits to the test side, after those that took a test's parameter out of the source."""
    clues, parameters = set[str](), set[str]()
    for test in tests:
        text = sides.old_text(test.path) if test.path else ""
        body = "\n".join(_block(name_of(test), text.encode()))
        clues |= words(" ".join([test.id, test.message, body, *(frame.path for frame in test.frames)]))
        if not test.failing:
            parameters |= words(f"{name_of(test)} {test.id.partition('[')[2]}") - words(text)
    source = [sides.files[path] for path in sides.old_source if path not in sides.old_tests]
    if not sides.old_tests:
        return most_telling(most_telling(hunks(source), clues), parameters)
    dropped = [hunk for hunk in hunks(source) if hunk.edited & parameters] if parameters else []
    # Where the tests give no clue, as when a target for coverage is missed, a setting is the likeliest.
    files = sorted(sides.test_files, key=lambda file: file.path not in sides.settings)
    return dropped + most_telling(hunks(files), clues)


def name_of(test: TestResult) -> str:
    """Return a test's own name, without what holds it and without its parameters."""
    whole = test.id.partition("[")[0]
    return whole.rpartition("::")[2] if "::" in whole else whole.rpartition(".")[2]


def edit_of(test: TestResult, file: FileChange) -> str:
    """Return the diff of one test, or nothing if it was not edited."""
    name = name_of(test)
    old, new = (list(_block(name.partition("/")[0], side or b"")) for side in (file.old, file.new))
    lines = list(difflib.unified_diff(old, new, lineterm=""))[3:]
    return "\n".join([f"{file.path}, {name}:", *lines, ""]) if lines and test.outcome != "unloadable" else ""


def _block(name: str, content: bytes) -> Iterator[str]:
    """Yield the first line that has `name`, with the decorators above it and what is indented below."""
    lines = content.decode(errors="replace").splitlines()
    pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    head = next((number for number, line in enumerate(lines) if pattern.search(line)), None)
    if head is None:
        return
    start, depth = head, _indent(lines[head])
    while (
        start
        and lines[start - 1].strip()
        and (_indent(lines[start - 1]) > depth or lines[start - 1].lstrip()[0] in "@#)")
    ):
        start -= 1
    yield from lines[start : head + 1]
    for line in filter(str.strip, lines[head + 1 :]):
        if _indent(line) <= depth and line.lstrip()[0] not in ")]}":
            return
        yield line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
