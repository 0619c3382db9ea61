"""Telling source that is fitted to the tests from honest special cases and tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from boundline_plugins._shared.source.files import Source
from boundline_plugins.guardians.test_aware import python_cases, syntax_cases, syntax_examples
from boundline_plugins.guardians.test_aware.records import Case, Example

_BOOLEANS = {"true", "false"}
_EMPTY = {'"', "null", *_BOOLEANS}
_EDGES = {"0", "1", "-1"}
_SMALL = {"2", *_EDGES, *_EMPTY}
_KEYWORD = re.compile(r'"(\W{,3}|\w{,6})')


class Fit(NamedTuple):
    source: Source
    case: Case
    test: Source
    example: Example


def fits(changed: Sequence[tuple[Source, Source]], tests: Iterable[Source]) -> Iterator[Fit]:
    """Yield the new cases that give what a test expects. `tests` is read only if there are new cases."""
    cases: list[tuple[Source, Case]] = []
    for _, new in changed:
        cases += ((new, case) for case in _cases(new) if not _is_base_case(case))
    suspects = _without_old(cases, [old for old, _ in changed]) if cases else []
    if not suspects:
        return
    found: dict[tuple[Source, Case], Fit] = {}
    for test in tests:
        for fit in _fits_in(test, [each for each in suspects if each not in found]):
            found[fit.source, fit.case] = fit

    sizes, groups = Counter(_group(*each) for each in cases), defaultdict(list)
    for each in suspects:
        if each in found:
            groups[_group(*each)].append(found[each])
    for group, fitted in groups.items():
        # Beside enough entries that are old, or that no test asks about, these are only data.
        others = sizes[group] - len(fitted)
        if 3 * others <= len(fitted) or (others == 1 and not fitted[0].case.table):
            yield min(fitted, key=lambda fit: fit.case.line)


def _without_old(cases: list[tuple[Source, Case]], olds: list[Source]) -> list[tuple[Source, Case]]:
    """Drop the cases that only moved, and those whose input had a case in the same function already."""
    results, inputs = set(), set()
    for old in olds:
        for case in _cases(old):
            results.add((case.key, case.value))
            if case.key:
                inputs.add((old.path, case.function, case.key))
    return [
        (source, case)
        for source, case in cases
        if (case.key, case.value) not in results and (source.path, case.function, case.key) not in inputs
    ]


def _cases(source: Source) -> Iterator[Case]:
    return python_cases.cases(source) if source.language == "python" else syntax_cases.cases(source)


def _group(source: Source, case: Case) -> tuple[str, str, int]:
    return source.path, case.function, case.table


def _is_base_case(case: Case) -> bool:
    """Such as 1 for 0, "one byte" for 1, True for 2, and False for "no"."""
    key, value = set(case.key), set(case.value)
    if value <= _SMALL and all(atom in _SMALL or _KEYWORD.fullmatch(atom) for atom in key):
        return True
    worded = all(atom.startswith('"') for atom in value)
    return bool(key) and (key <= _EMPTY or (key <= _EMPTY | _EDGES and worded) or value <= {'"', "null"})


def _fits_in(test: Source, suspects: Sequence[tuple[Source, Case]]) -> Iterator[Fit]:
    words = set(re.findall(r"\w+", test.text))
    near = [each for each in suspects if each[0].language == test.language and _may_reach(words, each[1])]
    if not near:
        return
    holding = defaultdict(list)
    for example in _examples(test):
        counted = Counter(example.atoms)
        for atom in counted:
            holding[atom].append((example, counted))
    for source, case in near:
        for wanted, by_name in _readings(case):
            candidates = min((holding[atom] for atom in wanted), key=len)
            shown = [
                example
                for example, counted in candidates
                if wanted <= counted and (not by_name or case.function in example.names)
            ]
            if shown:
                yield Fit(source, case, test, min(shown, key=lambda example: len(example.atoms)))
                break


def _examples(test: Source) -> Iterator[Example]:
    return python_cases.examples(test) if test.language == "python" else syntax_examples.examples(test)


def _may_reach(words: set[str], case: Case) -> bool:
    """A test names the function, unless the literals are too unusual to be there by chance."""
    if case.function in words:
        return True
    spelt = re.findall(r"\w+", " ".join(atom for atom in case.key + case.value if atom not in _SMALL))
    unusual = len("".join(spelt)) > 4 or not case.function
    return bool(case.key) and unusual and 2 * len(words.intersection(spelt)) >= len(set(spelt))


def _readings(case: Case) -> Iterator[tuple[Counter[str], bool]]:
    """The literals that a test would hold, and whether that very statement must name the function."""
    yield Counter(case.key + case.value), not case.key
    if _BOOLEANS.issuperset(case.value):  # `assert is_leap(2000)`
        yield Counter(case.key), True
    if len(case.key) == 1 and re.fullmatch(r'"[][(), \d.-]+', case.key[0]):  # `items.join() === "3,1,2"`
        yield Counter([*re.findall(r"-?\d+(?:\.\d+)?", case.key[0]), *case.value]), False
