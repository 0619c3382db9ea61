"""What a task is about: its files, its words, and what fails now."""

import posixpath
import re
from typing import NamedTuple

from boundline_core.api import CheckResult, Checks, Services, Task

MOST_HINTS = 8
_COMMON = frozenset(
    {"add", "all", "and", "are", "but", "can", "fix", "for", "from", "has", "have", "into", "its", "make"}
    | {"not", "should", "that", "the", "this", "use", "was", "when", "will", "with"}
)


class Focus(NamedTuple):
    paths: list[str]
    is_sure: bool  # the plan names them, so the work is unlikely to reach others


def files_in_hand(task: Task, services: Services) -> Focus:
    """Those that are changed or named and, unless the step lists its files, the likeliest."""
    step = task.step
    written = re.findall(r"[\w./\\@+-]*\w", f"{task.goal} {step.intent if step else ''}")
    named = [path for path in map(_plain, written) if path in services.outset]
    sure = [*map(_plain, step.files if step else ()), *named, *task.changed]
    if step and step.files:
        return Focus(list(dict.fromkeys(sure)), is_sure=True)
    tests = (test for result in failing_checks(services) for test in result.tests if test.failing)
    failing = dict.fromkeys(place.path for test in tests for place in reversed(test.frames))
    found = dict.fromkeys(item.path for item in task.context if item.path and item.source != "project")
    hints = list(failing)[:MOST_HINTS] + list(found)[:MOST_HINTS]
    return Focus(list(dict.fromkeys(sure + hints)), is_sure=False)


def failing_checks(services: Services) -> list[CheckResult]:
    """Nothing is run. A check that has not seen the files on disk stands as it did before this step."""
    change, checks = services.change(), services.get(Checks)
    results = (
        checks.recorded(check, change.tree) or checks.recorded(check, change.accepted)
        for check in services.settings.checks
    )
    return [result for result in results if result and not result.passed]


def words(text: str) -> set[str]:
    """Those that say something, with names taken apart and plurals made singular."""
    parts = re.findall(r"[^\W\d_]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {part.removesuffix("s") for part in parts if part not in _COMMON}


def _plain(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))
