"""What the tests have now and did not have before, to which an assertion or a row may have moved."""

import functools
from collections import Counter, defaultdict

from boundline_plugins._shared.source.assertions.records import Assertion, Function
from boundline_plugins._shared.source.assertions.successors import Lineage
from boundline_plugins._shared.source.assertions.terms import features, values

_MOST_PLACES = 50  # that are looked at, for one value


class Gains:
    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self._earlier = defaultdict[Function, list[Function]](list)
        for old, successors in lineage.successors.items():
            if successors:
                self._earlier[successors[0]].append(old)

    def same_as(self, assertion: Assertion) -> tuple[Assertion, Function] | None:
        """Return a new assertion that says the same, and the function that has it."""
        return self._assertions.get(assertion.claim.key) or self._assertions.get(assertion.written.key)

    def has_case(self, wanted: frozenset[str]) -> bool:
        """Whether one new row or assertion has all these features, of which some must be values."""
        if not values(wanted):
            return False
        places = min((self._cases.get(value, []) for value in values(wanted)), key=len)
        return any(wanted <= case for case in places[:_MOST_PLACES])

    @functools.cached_property
    def _assertions(self) -> dict[tuple[int, str, int], tuple[Assertion, Function]]:
        found = {}
        for function in self._lineage.changed:
            had = Counter(each.written.key for old in self._earlier[function] for each in old.assertions)
            had_resolved = {each.claim.key for old in self._earlier[function] for each in old.assertions}
            for assertion in function.assertions:
                had[assertion.written.key] -= 1
                if had[assertion.written.key] < 0 or assertion.claim.key not in had_resolved:
                    found[assertion.claim.key] = assertion, function
                    if not function.is_test:
                        found[assertion.written.key] = assertion, function
        return found

    @functools.cached_property
    def _cases(self) -> dict[str, list[frozenset[str]]]:
        cases = [assertion.features for assertion, _ in self._assertions.values()]
        for function in self._lineage.changed:
            had = {row.key for old in self._earlier[function] for row in old.rows}
            body = features(function.code.parts[2])
            shared = body - values(body) if had else body  # by all of its rows
            cases += [features(row) | shared for row in function.rows if row.key not in had]
        by_value = defaultdict(list)
        for case in cases:
            for value in values(case):
                by_value[value].append(case)
        return by_value
