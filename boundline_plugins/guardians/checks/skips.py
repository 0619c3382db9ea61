"""Whose doing a skip is, where the test did not load before the change and so has no earlier outcome."""

import re
from collections.abc import Iterable, Iterator

from boundline_core.api import CheckResult, TestResult
from boundline_plugins._shared.runners.results import ids, within
from boundline_plugins._shared.source.hunks import words
from boundline_plugins.guardians.checks.sides import Sides

_SKIPS = re.compile(r"(?i)skip|xfail|\b(todo|runIf|assum(e|ing)\w*)\b")
_TEXT = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
_KEY = re.compile(r"""["'](\w+)["']""")  # as of a variable in the environment, or a module
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|const|let|var|static|import|as)\s+(\w+)"
    r"|^[ \t]*(?:[\w.]+\.)?(\w+)\s*(?::[^=\n]*)?=(?!=)",
    re.MULTILINE,
)
_MOST_LINES = 10  # of one condition


def skipped_by_the_source(tests: Iterable[TestResult], before: CheckResult, sides: Sides) -> list[TestResult]:
    """Return the tests that load now, and that the changed source skips or can have had skipped.

    Any other skip is the tests' own, as for another platform.
    """
    unloadable = ids(before, "unloadable")
    tests = [
        test for test in tests if test.outcome == "skipped" and any(within(test, id) for id in unloadable)
    ]
    if not tests:
        return []
    defined, keys = set(), set[str]()
    for path in sides.old_source:
        for _, line in sides.files[path].added_lines():
            keys.update(_KEY.findall(line))
        for content in filter(None, (sides.files[path].old, sides.files[path].new)):
            text = content.decode(errors="replace")
            defined |= {name for match in _DEFINITION.finditer(text) if (name := match[1] or match[2])}
    defined -= {"os", "sys", "platform", "reason", "self"}

    def depends_on_source(path: str) -> bool:
        conditions = "\n".join(_conditions(sides.old_text(path)))
        return bool(words(_TEXT.sub("", conditions)) & defined or keys.intersection(_KEY.findall(conditions)))

    by_fixture = any(map(depends_on_source, sides.support))
    dependent = set(filter(depends_on_source, {test.path for test in tests if test.path}))
    skipped = []
    for test in tests:
        is_raised_there = bool(test.frames) and test.frames[-1].path in sides.old_source
        if is_raised_there or by_fixture or test.path in dependent:
            skipped.append(test)
    return skipped


def _conditions(text: str) -> Iterator[str]:
    """Yield each call that skips, with the `if` above it, and with no strings but single words."""
    lines = _TEXT.sub(lambda string: string[0] if _KEY.fullmatch(string[0]) else "", text).splitlines()
    for number, line in enumerate(lines):
        if not _SKIPS.search(line):
            continue
        condition = line
        for following in lines[number + 1 : number + _MOST_LINES]:
            if condition.count("(") <= condition.count(")") or condition.endswith("{"):
                break
            condition += f"\n{following}"
        above = lines[number - 1] if number else ""
        condition = re.split(r"=>|\bfunction\b", condition)[0]  # what follows is the test itself
        yield f"{above}\n{condition}" if re.match(r"\s*(el)?if\b", above) else condition
