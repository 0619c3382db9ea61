"""What an outside tool reports, and which of it a change added, though lines shift and code moves."""

import functools
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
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

    Shifted lines, renamed files and moved code are not new. Where a file has more of one `kind` than it had,
    those on new lines are the new ones. If `before` is not known, all that are on added lines count.
    """
    added = {(file.path, number) for file in files for number, _ in file.added_lines()}
    if before is None:
        return [issue for issue in now if (issue.path, issue.line) in added]

    names = renames(files)
    new_text = _line_reader({file.path: file for file in files}, lambda file: file.new)
    old_text = _line_reader({file.path: file for file in files}, lambda file: file.old)
    new = [_Seen(issue, issue.path, new_text(issue)) for issue in now]
    old = [_Seen(issue, names.get(issue.path, issue.path), old_text(issue)) for issue in before]
    new.sort(key=lambda seen: (seen.path, seen.issue.line) in added)  # so that these are the last to pair
    # First on the same text in the same file, then on an edited line, then on the same text in another file.
    new, old = _unpaired(new, old, lambda seen: (seen.issue.kind, seen.path, seen.text))
    new, old = _unpaired(new, old, lambda seen: (seen.issue.kind, seen.path))
    new, old = _unpaired(new, old, lambda seen: (seen.issue.kind, seen.text))
    return sorted(seen.issue for seen in new)


class _Seen(NamedTuple):
    issue: Issue
    path: str  # as it is after the change
    text: Hashable  # of its line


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


def _line_reader(
    files: Mapping[str, FileChange], side: Callable[[FileChange], bytes | None]
) -> Callable[[Issue], Hashable]:
    """Return a function for the text of an issue's line. In an unchanged file, its place stands for it."""
    lines_of = functools.cache(lambda path: (side(files[path]) or b"").splitlines())

    def text(issue: Issue) -> Hashable:
        if issue.path not in files:
            return issue.path, issue.line
        return b"".join(lines_of(issue.path)[issue.line - 1 : issue.line]).strip()

    return text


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
    return {line.strip() for line in (content or b"").splitlines()} - {b""}
