"""Warning of the shortcuts that a change added, and not of those that it kept or moved."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from boundline_core.api import Change, Finding, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.files import Source, versions
from boundline_plugins._shared.source.pairs import without
from boundline_plugins._shared.source.parsers import language_of
from boundline_plugins._shared.text.wording import capped
from boundline_plugins.guardians.shortcuts import hollow, stubs, suppressions, swallowed
from boundline_plugins.guardians.shortcuts.records import Shortcut

#: Each is given a file, and whether it is on the tests' side.
_FINDERS: dict[str, Callable[[Source, bool], Iterator[Shortcut]]] = {
    "stubs": stubs.find,
    "suppressions": suppressions.find,
    "hollow-tests": hollow.find,
    "swallowed-errors": swallowed.find,
}
_RULES = {
    "stubs": "stub",
    "suppressions": "suppression",
    "hollow-tests": "hollow",
    "swallowed-errors": "swallowed",
}


class _Found(NamedTuple):
    source: Source
    shortcut: Shortcut

    def message(self) -> str:
        return self.shortcut.message

    def code(self) -> object:
        return self.shortcut.code or self.message_and_text()

    def message_and_text(self) -> tuple[str, str, str]:
        return self.shortcut.message, self.source.path, self.source.line(self.shortcut.line)


def judge(name: str, change: Change, services: Services) -> Iterator[Finding]:
    code = {file.path: versions(file) for file in change.files if language_of(file.path)}
    tests = test_paths(services, code)

    def find(sources: Iterable[Source]) -> list[_Found]:
        found: list[_Found] = []
        for source in sources:
            shortcuts = sorted(_FINDERS[name](source, source.path in tests))
            found += (_Found(source, shortcut) for shortcut in shortcuts)
        return found

    now = find(new for _, new in code.values())
    if not now:
        return
    findings = [
        Finding(
            severity="warning",
            message=shortcut.message,
            path=source.path,
            line=shortcut.line,
            fix=shortcut.fix,
            rule=_RULES[name],
            key=source.line(shortcut.line),
        )
        for source, shortcut in _added(find(old for old, _ in code.values()), now)
    ]
    yield from capped(findings)


def _added(before: list[_Found], now: list[_Found]) -> list[_Found]:
    """Pair old with new: first on the same code or text, then on an edited line or in another file."""
    for key in (_Found.code, _Found.message_and_text, _Found.message):
        before, now = without(before, key, map(key, now)), without(now, key, map(key, before))
    return now
