"""What a task is about: its files, its words, and what fails now."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from boundline_core.api import CheckResult, Checks, Services, Task

MOST_HINTS = 8
_COMMON = frozenset(
    {"add", "all", "and", "are", "but", "can", "fix", "for", "from", "has", "have", "into", "its", "make"}
    | {"not", "should", "that", "the", "this", "use", "was", "when", "will", "with"}
)


def relevant_files(task: Task, services: Services) -> list[str]:
    """Return the files that are changed or named and, unless the step lists its files, the likeliest."""
    listed, intent = (task.step.files, task.step.intent) if task.step else ((), "")
    paths = [_normalized(path) for path in listed]
    for word in re.findall(r"[\w./\\@+-]*\w", f"{task.goal} {intent}"):
        if (path := _normalized(word)) in services.outset:
            paths.append(path)
    paths += task.changed
    if not listed:
        retrieved = [item.path for item in task.context if item.path and item.source != "project"]
        paths += _unique(_failing_files(services))[:MOST_HINTS]
        paths += _unique(retrieved)[:MOST_HINTS]
    return _unique(paths)


def failing_checks(services: Services) -> list[CheckResult]:
    """Return the failures on record. A check that has not seen these files stands as before the step."""
    change, checks = services.change(), services.get(Checks)
    failed = []
    for check in services.settings.checks:
        result = checks.recorded(check, change.tree) or checks.recorded(check, change.accepted)
        if result and not result.passed:
            failed.append(result)
    return failed


def _failing_files(services: Services) -> Iterator[str]:
    """Yield the files in the failing tests' tracebacks, the innermost first."""
    for result in failing_checks(services):
        for test in result.tests:
            if test.failing:
                yield from (frame.path for frame in reversed(test.frames))


def _unique(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(paths))


def words(text: str) -> set[str]:
    """Return the words that say something, with names taken apart and plurals made singular."""
    parts = re.findall(r"[^\W\d_]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {part.removesuffix("s") for part in parts if part not in _COMMON}


def _normalized(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))
