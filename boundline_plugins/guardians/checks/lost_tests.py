"""Which of the tests that no longer run have no successor. The reports say what ran, and the code why."""

from collections import defaultdict
from collections.abc import Sequence

from boundline_core.api import TestResult
from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins.guardians.checks.declarations import Declarations, lineage_of, own_name
from boundline_plugins.guardians.checks.sides import Sides


def without_successor(
    missing: Sequence[TestResult], before: Sequence[TestResult], now: Sequence[TestResult], sides: Sides
) -> list[TestResult]:
    """Where the code cannot tell, as in another language, a missing test may be any new one, renamed."""
    lineage = lineage_of(sides)
    old, new = Declarations(lineage.old), Declarations(lineage.new)
    known = {test.id for test in before}
    arrived = defaultdict[str, list[TestResult]](list)
    for test in now:
        if test.id not in known:
            arrived[own_name(test)].append(test)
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
        elif arrived[own_name(test)]:  # what holds it was renamed
            arrived[own_name(test)].pop()
        else:
            unexplained.append(test)
    others = [new.of(test) for tests in arrived.values() for test in tests]
    spare = sum(not functions or not continuing.isdisjoint(functions) for functions in others)
    return lost + unexplained if len(unexplained) > spare else lost


def _explains(old: Function, heir: Function) -> bool:
    """Whether the edit accounts for an id that is gone. If not, something else keeps it from running."""
    is_elsewhere = (old.path, old.names) != (heir.path, heir.names)
    return is_elsewhere or [table.key for table in old.tables] != [table.key for table in heir.tables]
