"""Telling new issues from old ones, though lines shift, files are renamed and code moves."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from boundline_core.api import FileChange
from boundline_plugins._shared.source.pairs import without
from boundline_plugins.guardians.linters.tools import Issue
from boundline_plugins.guardians.linters.versions import Version

_NUMBER = re.compile(r"\b\d+\b")  # a message may cite a line, or a length that grows


def kind(issue: Issue) -> tuple[str, str, str]:
    return issue.path, issue.rule, _NUMBER.sub("0", issue.message)


def introduced(
    now: Sequence[Issue], before: Sequence[Issue], new: Version, old: Version, files: Sequence[FileChange]
) -> list[Issue]:
    """Return the new issues, by their count per file, rule and message.

    Where a count rose, the issues on new lines are the new ones.
    """
    if not Counter(map(kind, now)) - Counter(map(kind, before)):
        return []
    names, new_line, old_line = renames(files), source_line(new), source_line(old)

    def old_kind(issue: Issue) -> tuple[str, str, str]:
        return kind(issue._replace(path=names.get(issue.path, issue.path)))

    def cancel_pairs(new_key: Callable[[Issue], Hashable], old_key: Callable[[Issue], Hashable]) -> None:
        nonlocal now, before
        new_keys, old_keys = map(new_key, now), map(old_key, before)
        now, before = without(now, new_key, old_keys), without(before, old_key, new_keys)

    # First on the same text in the same file, then on an edited line, then on the same text in another file.
    cancel_pairs(lambda each: (kind(each), new_line(each)), lambda each: (old_kind(each), old_line(each)))
    cancel_pairs(kind, old_kind)
    cancel_pairs(lambda each: (kind(each)[1:], new_line(each)), lambda each: (kind(each)[1:], old_line(each)))
    return list(now)


def on_added_lines(issues: Iterable[Issue], files: Sequence[FileChange]) -> list[Issue]:
    added = {(file.path, number) for file in files for number, _ in file.added_lines()}
    return [issue for issue in issues if (issue.path, issue.line) in added]


def source_line(version: Version) -> Callable[[Issue], bytes]:
    lines = functools.cache(lambda path: (version.read(path) or b"").splitlines())
    return lambda issue: b"".join(lines(issue.path)[issue.line - 1 : issue.line]).strip()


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
