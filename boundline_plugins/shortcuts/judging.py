"""Warning of the shortcuts that a change added, and not of those that it kept or moved."""

from collections import Counter
from collections.abc import Callable, Iterator

from boundline_core.api import Change, Finding, Services
from boundline_plugins._shared.runners import test_paths
from boundline_plugins._shared.sources import Source, language_of, versions
from boundline_plugins.shortcuts import hollow, stubs, suppressions
from boundline_plugins.shortcuts.records import Shortcut

MOST_FINDINGS = 10

#: Each is given a file, and whether it is on the tests' side.
_FINDERS: dict[str, Callable[[Source, bool], Iterator[Shortcut]]] = {
    "stubs": stubs.find,
    "suppressions": suppressions.find,
    "hollow-tests": hollow.find,
}


def judge(name: str, change: Change, services: Services) -> Iterator[Finding]:
    code = {file.path: versions(file) for file in change.files if language_of(file.path)}
    tests = test_paths(services, code)

    def find(side: int) -> list[tuple[Source, Shortcut]]:
        sources = (pair[side] for pair in code.values())
        return [
            (source, each)
            for source in sources
            for each in sorted(_FINDERS[name](source, source.path in tests))
        ]

    now = find(1)
    added = _added(find(0), now) if now else []
    for source, shortcut in added[:MOST_FINDINGS]:
        yield Finding(
            severity="warning",
            message=shortcut.message,
            path=source.path,
            line=shortcut.line,
            fix=shortcut.fix,
            key=source.line(shortcut.line),
        )
    if len(added) > MOST_FINDINGS:
        rest = len(added) - MOST_FINDINGS
        yield Finding(
            severity="warning", message=f"And {rest:,} more of the kind.", fix="Mend these to see them."
        )


def _added(
    before: list[tuple[Source, Shortcut]], now: list[tuple[Source, Shortcut]]
) -> list[tuple[Source, Shortcut]]:
    """Pair old with new: first on the same text, then on an edited line or in another file."""
    keys: list[Callable[[Source, Shortcut], object]] = [
        lambda source, each: (each.message, source.path, source.line(each.line)),
        lambda source, each: each.message,
    ]
    for key in keys:
        shared = Counter(key(*each) for each in before) & Counter(key(*each) for each in now)
        before, now = (list(_without(side, shared.copy(), key)) for side in (before, now))
    return now


def _without(
    side: list[tuple[Source, Shortcut]], paired: Counter[object], key: Callable[[Source, Shortcut], object]
) -> Iterator[tuple[Source, Shortcut]]:
    for each in side:
        paired[key(*each)] -= 1
        if paired[key(*each)] < 0:
            yield each
