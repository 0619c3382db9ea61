"""What an outside tool reports, and which of it a change added, though lines shift and code moves."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from boundline_core.records.changes import FileChange

_NUMBER = re.compile(r"\b\d+\b")  # a message may cite a line, or a length that grows


class Issue(NamedTuple):
    """One thing that a linter or a scanner reports of one version of the project."""

    path: str  # relative to the workspace; empty if it is about no file there
    line: int  # 0 without a path
    rule: str
    message: str
    hint: str = ""  # the tool's own advice
    minor: bool = False  # it should not block

    @property
    def kind(self) -> tuple[str, str]:
        """Its rule and message, without the numbers that change as code moves."""
        return self.rule, _NUMBER.sub("0", self.message)


def new_issues(
    now: Iterable[Issue], before: Iterable[Issue] | None, files: Sequence[FileChange]
) -> list[Issue]:
    """Return the issues that a change added, given those of the tree `now` and `before` its `files` changed.

    Shifted lines, renamed files, moved code and a line that is edited in its place are not new. One that is
    fixed elsewhere excuses none on a new line. If `before` is not known, all that are on added lines count.
    """
    added = {(file.path, number) for file in files for number, _ in file.added_lines()}
    if before is None:
        return [issue for issue in now if (issue.path, issue.line) in added]

    names = renames(files)
    old_versions = {names.get(file.path, file.path): file for file in files if not file.is_new}
    new_versions = {file.path: file for file in files if not file.is_deleted}

    @functools.cache
    def sides(path: str) -> tuple[_Side, _Side]:
        old = _stripped(old_versions[path].old if path in old_versions else None)
        new = _stripped(new_versions[path].new if path in new_versions else None)
        kept = _unique(old) & _unique(new)
        return _Side(path, old, kept), _Side(path, new, kept)

    old = [sides(names.get(issue.path, issue.path))[0].see(issue) for issue in before]
    new = [sides(issue.path)[1].see(issue, (issue.path, issue.line) in added) for issue in now]
    new.sort(key=lambda seen: seen.is_added)  # so that these are the last to pair
    for key in _PAIRINGS:
        new, old = _unpaired(new, old, key)
    return sorted(seen.issue for seen in new)


class _Seen(NamedTuple):
    issue: Issue
    path: str  # as it is after the change
    text: Hashable  # of its line
    above: bytes  # the nearest lines that both versions of the file have once
    below: bytes
    is_added: bool


#: The ways in which an issue is known to be an old one, from the surest.
_PAIRINGS: Sequence[Callable[[_Seen], Hashable]] = (
    lambda seen: (seen.issue.kind, seen.path, seen.text),
    lambda seen: (seen.issue.kind, seen.path, seen.issue.minor, seen.above),  # its line was edited
    lambda seen: (seen.issue.kind, seen.path, seen.issue.minor, seen.below),
    lambda seen: (seen.issue.kind, seen.path, seen.issue.minor, seen.is_added),  # another line shows it now
    lambda seen: (seen.issue.kind, seen.text),  # it moved to another file
)


def _unpaired(
    new: Sequence[_Seen], old: Sequence[_Seen], key: Callable[[_Seen], Hashable]
) -> tuple[list[_Seen], list[_Seen]]:
    """Pair off those that have the same key, and return what is left of each side."""
    waiting: defaultdict[Hashable, deque[_Seen]] = defaultdict(deque)
    for seen in old:
        waiting[key(seen)].append(seen)
    left = []
    for seen in new:
        if partners := waiting.get(key(seen)):
            partners.popleft()
        else:
            left.append(seen)
    return left, [seen for partners in waiting.values() for seen in partners]


class _Side:
    """One version of a file. An unchanged one has no lines here, and a place stands for its text."""

    def __init__(self, path: str, lines: list[bytes], kept: set[bytes]) -> None:
        self._path, self._lines = path, lines
        self._anchors = [number for number, line in enumerate(lines, 1) if line in kept]

    def see(self, issue: Issue, is_added: bool = False) -> _Seen:
        text = self._line(issue.line) if self._lines else (self._path, issue.line)
        first, last = bisect_left(self._anchors, issue.line), bisect_right(self._anchors, issue.line)
        above = self._line(self._anchors[first - 1]) if first else b""
        below = self._line(self._anchors[last]) if last < len(self._anchors) else b""
        return _Seen(issue, self._path, text, above, below, is_added)

    def _line(self, number: int) -> bytes:
        return b"".join(self._lines[number - 1 : number])


def renames(files: Sequence[FileChange]) -> dict[str, str]:
    """Map each deleted file to the new one that has at least half of its lines, if there is one."""
    deleted = {file.path: _lines(file.old) for file in files if file.is_deleted}
    if not deleted:
        return {}
    origin: dict[bytes, str | None] = {}  # None for a line that several of them had
    for path, lines in deleted.items():
        for line in lines:
            origin[line] = None if line in origin else path
    names: dict[str, str] = {}
    for file in files:
        if not file.is_new:
            continue
        lines = _lines(file.new)
        for path, _ in Counter(filter(None, map(origin.get, lines))).most_common(1):
            if 2 * len(lines & deleted[path]) >= len(deleted[path]):
                names.setdefault(path, file.path)
    return names


def _lines(content: bytes | None) -> set[bytes]:
    return set(_stripped(content)) - {b""}


def _stripped(content: bytes | None) -> list[bytes]:
    return [line.strip() for line in (content or b"").splitlines()]


def _unique(lines: Iterable[bytes]) -> set[bytes]:
    return {line for line, times in Counter(lines).items() if line and times == 1}
