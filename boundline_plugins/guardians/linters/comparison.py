"""Telling new issues from old ones, though lines shift, files are renamed and code moves."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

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
    """By count per file, rule and message. Where a count rose, the issues on new lines are the new ones."""
    if not Counter(map(kind, now)) - Counter(map(kind, before)):
        return []
    names, new_line, old_line = renames(files), source_line(new), source_line(old)

    def old_kind(issue: Issue) -> tuple[str, str, str]:
        return kind(issue._replace(path=names.get(issue.path, issue.path)))

    # Pair them on the same text in the same file, then on an edited line, then in another file.
    for new_key, old_key in (
        (lambda each: (kind(each), new_line(each)), lambda each: (old_kind(each), old_line(each))),
        (kind, old_kind),
        (lambda each: (kind(each)[1:], new_line(each)), lambda each: (kind(each)[1:], old_line(each))),
    ):
        now, before = (
            without(now, new_key, map(old_key, before)),
            without(before, old_key, map(new_key, now)),
        )
    return list(now)


def on_added_lines(issues: Iterable[Issue], files: Sequence[FileChange]) -> list[Issue]:
    added = {(file.path, number) for file in files for number, _ in file.added_lines()}
    return [issue for issue in issues if (issue.path, issue.line) in added]


def source_line(version: Version) -> Callable[[Issue], bytes]:
    lines = functools.cache(lambda path: (version.read(path) or b"").splitlines())
    return lambda issue: b"".join(lines(issue.path)[issue.line - 1 : issue.line]).strip()


def renames(files: Sequence[FileChange]) -> dict[str, str]:
    """For a deleted file, the new one that has at least half of its lines."""
    gone = {file.path: _lines(file.old) for file in files if file.is_deleted}
    if not gone:
        return {}
    sharers = Counter(line for lines in gone.values() for line in lines)
    owners = {line: path for path, lines in gone.items() for line in lines if sharers[line] == 1}
    names: dict[str, str] = {}
    for file in (file for file in files if file.is_new):
        lines = _lines(file.new)
        for path, _ in Counter(owners[line] for line in lines if line in owners).most_common(1):
            if 2 * len(lines & gone[path]) >= len(gone[path]):
                names.setdefault(path, file.path)
    return names


def _lines(content: bytes | None) -> set[bytes]:
    return {line.strip() for line in (content or b"").splitlines()} - {b""}
