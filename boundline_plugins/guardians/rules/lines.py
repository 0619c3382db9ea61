"""Rules about the lines that a change adds."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_core.api import FileChange, Finding
from boundline_plugins._shared.text.wording import count
from boundline_plugins.guardians.rules.cases import Case

if TYPE_CHECKING:
    from regex import Pattern

PATTERN_SECONDS = 5  # of processor time, for one pattern on the whole change
MOST_LINES = 20  # findings in one file; the rest become one

Lines = list[tuple[int, str]]


def forbid(case: Case) -> Iterator[Finding]:
    pattern = case.rule.forbid
    assert pattern
    yield from _unread(case)
    what = f"`{pattern.pattern}`, which the rule {case.rule.name} forbids"
    for file, matching in _search(case, pattern):
        seen = Counter[str]()
        for number, line in matching[:MOST_LINES]:
            seen[line] += 1
            yield Finding(
                path=file.path,
                line=number,
                message=f"An added line matches {what}.",
                fix="Remove the line, or write it another way.",
                key=_digest(f"{seen[line]} {line}"),
            )
        if rest := matching[MOST_LINES:]:
            yield Finding(
                path=file.path,
                line=rest[0][0],
                message=f"This and later added lines, {len(rest):,} in all, also match {what}.",
                fix="Remove the lines, or write them another way.",
                key=_digest("\n".join(line for _, line in rest)),
            )


def require(case: Case) -> Iterator[Finding]:
    pattern = case.rule.require
    assert pattern
    yield from _unread(case)
    what = f"`{pattern.pattern}`, which the rule {case.rule.name} requires"
    for file, matching in _search(case, pattern):
        if not matching:
            yield Finding(
                path=file.path,
                message=f"No added line matches {what}.",
                fix="Add a line that does.",
            )


def max_added_lines(case: Case) -> Iterator[Finding]:
    limit = case.rule.max_added_lines
    assert limit
    yield from _unread(case)
    sizes = Counter({file.path: len(file.added_lines()) for file in case.files})
    if sizes.total() > limit:
        yield Finding(
            message=f"{sizes.total():,} lines were added, and the rule {case.rule.name} allows {limit:,}.",
            fix="Split the change, or leave out the edits that it does not need.",
            detail="\n".join(f"{path}: {count(size, 'line')}" for path, size in sizes.most_common(10)),
        )


def _search(case: Case, pattern: "Pattern[str]") -> Iterator[tuple[FileChange, Lines]]:
    """Yield each file that has added lines, and those of them that match."""
    left = allowed = case.rule.timeout or PATTERN_SECONDS
    for file in case.files:
        added, matching = file.added_lines(), []
        for number, line in added:
            began = time.thread_time()
            try:
                if left <= 0:
                    raise TimeoutError
                if pattern.search(line, timeout=left, concurrent=False):
                    matching.append((number, line))
            except TimeoutError:
                raise case.fault(
                    f"its pattern was stopped after {allowed:g} s, at {file.path}:{number}. "
                    "Simplify it, or raise the rule's `timeout`."
                ) from None
            left -= time.thread_time() - began
        if added:
            yield file, matching


def _unread(case: Case) -> Iterator[Finding]:
    for file in case.files:
        if file.after and not file.after.is_protected:
            yield Finding(
                path=file.path,
                message=f"{file.path} is too large or unreadable for the rule {case.rule.name}.",
                fix="Keep it out of the change, or have `max_file_mb` raised.",
            )


def _digest(text: str) -> str:
    """Hash a forbidden line. It may hold a secret, so no finding repeats it."""
    return hashlib.sha256(text.encode()).hexdigest()
