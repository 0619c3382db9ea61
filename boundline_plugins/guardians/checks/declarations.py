"""Finding the code of a test that ran, as it was and as it is."""

import re
from collections import defaultdict
from collections.abc import Iterable

from boundline_core.api import TestResult
from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins._shared.source.assertions.successors import Lineage, trace
from boundline_plugins.guardians.checks.sides import Sides

_PLACEHOLDER = re.compile(r"\$\{|%[sdifjop#]|\$\w")


def lineage_of(sides: Sides) -> Lineage:
    files = sides.test_files
    return trace(files, [file.path for file in files if not file.path.endswith(".rs")])


class Declarations:
    """The tests of one version of the changed files."""

    def __init__(self, functions: Iterable[Function]) -> None:
        self._by_name = defaultdict[str, list[Function]](list)
        self._titled_by_rows = defaultdict[str, list[Function]](list)
        for function in functions:
            if function.is_test and _PLACEHOLDER.search(function.name):
                self._titled_by_rows[function.path].append(function)
            elif function.is_test:
                self._by_name[function.name].append(function)

    def of(self, test: TestResult) -> list[Function]:
        """Return each that may be this test."""
        name = own_name(test)
        names = (test.id.rpartition("::")[2], name.partition("[")[0], name.rpartition(".")[2])
        named = next((self._by_name[each] for each in names if each in self._by_name), [])
        found = [function for function in named if test.path in (function.path, None)]
        found = found or self._titled_by_rows.get(test.path or "", [])
        return [each for each in found if _is_inside(test, each)] or found

    def only(self, test: TestResult) -> Function | None:
        """Return the one that is this test, if that is clear. The groups around it tell namesakes apart."""
        found = self.of(test)
        if len(found) > 1 or (found and _PLACEHOLDER.search(found[0].name)):
            found = [each for each in found if _is_inside(test, each)]
        longest = max(map(_length_of_groups, found), default=0)
        found = [each for each in found if _length_of_groups(each) == longest]
        return found[0] if len(found) == 1 else None


def _is_inside(test: TestResult, function: Function) -> bool:
    return all(group in test.id for group in function.names[:-1])


def _length_of_groups(function: Function) -> int:
    return sum(map(len, function.names[:-1]))


def own_name(test: TestResult) -> str:
    """Return a test's id without what holds it, but with its parameters."""
    holder, bracket, parameters = test.id.partition("[")
    return holder.rpartition("::")[2] + bracket + parameters
