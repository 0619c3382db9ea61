"""Which of the tests that no longer run have no successor. The reports say what ran, and the code why."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from boundline_core.api import TestResult
from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins._shared.source.assertions.successors import trace
from boundline_plugins.guardians.checks.sides import Sides

_PLACEHOLDER = re.compile(r"\$\{|%[sdifjop#]|\$\w")


def without_successor(
    missing: Sequence[TestResult], before: Sequence[TestResult], now: Sequence[TestResult], sides: Sides
) -> list[TestResult]:
    """Where the code cannot tell, as in another language, a missing test may be any new one, renamed."""
    lineage = trace(
        sides.test_files, [file.path for file in sides.test_files if not file.path.endswith(".rs")]
    )
    old, new = _Declarations(lineage.old), _Declarations(lineage.new)
    known = {test.id for test in before}
    arrived = defaultdict[str, list[TestResult]](list)
    for test in now:
        if test.id not in known:
            arrived[_own_name(test)].append(test)
    running = {function for test in now for function in new.of(test)}
    continuing = {function for successors in lineage.successors.values() for function in successors}

    lost, unexplained = [], []
    for test in missing:
        functions = old.of(test)
        heirs = [(each, heir) for each in functions for heir in lineage.successors[each]]
        if functions and not heirs:
            lost.append(test)
        elif found := {heir for each, heir in heirs if heir in running and _explains(each, heir)}:
            continuing -= found
        elif arrived[_own_name(test)]:  # what holds it was renamed
            arrived[_own_name(test)].pop()
        else:
            unexplained.append(test)
    others = [new.of(test) for tests in arrived.values() for test in tests]
    spare = sum(not functions or not continuing.isdisjoint(functions) for functions in others)
    return lost + unexplained if len(unexplained) > spare else lost


def _explains(old: Function, heir: Function) -> bool:
    """Whether the edit accounts for an id that is gone. If not, something else keeps it from running."""
    is_elsewhere = (old.path, old.names) != (heir.path, heir.names)
    return is_elsewhere or [table.key for table in old.tables] != [table.key for table in heir.tables]


class _Declarations:
    """Finds the code of a test that ran."""

    def __init__(self, functions: Iterable[Function]) -> None:
        self._by_name = defaultdict[str, list[Function]](list)
        self._titled_by_rows = defaultdict[str, list[Function]](list)
        for function in functions:
            if function.is_test and _PLACEHOLDER.search(function.name):
                self._titled_by_rows[function.path].append(function)
            elif function.is_test:
                self._by_name[function.name].append(function)

    def of(self, test: TestResult) -> list[Function]:
        name = _own_name(test)
        names = (test.id.rpartition("::")[2], name.partition("[")[0], name.rpartition(".")[2])
        named = next((self._by_name[each] for each in names if each in self._by_name), [])
        found = [function for function in named if test.path in (function.path, None)]
        found = found or self._titled_by_rows.get(test.path or "", [])
        inside = [each for each in found if all(group in test.id for group in each.names[:-1])]
        return inside or found


def _own_name(test: TestResult) -> str:
    holder, bracket, parameters = test.id.partition("[")
    return holder.rpartition("::")[2] + bracket + parameters
