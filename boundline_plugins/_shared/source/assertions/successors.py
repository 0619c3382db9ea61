"""Which new or changed tests continue an old one: renamed, moved, split, merged or parametrized."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import attrs

from boundline_core.api import FileChange
from boundline_plugins._shared.source.assertions.reader import functions_of
from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins._shared.source.assertions.terms import features, values
from boundline_plugins._shared.source.files import Source, versions
from boundline_plugins._shared.source.parsers import language_of

_MOST_SHARERS = 30  # a feature that more tests have does not lead to one of them
_MOST_CANDIDATES = 20
_MOST_ROWS = 50
_COMMON_VALUES = {"=true", "=false", "=null", "=0", "=1", "="}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


@attrs.frozen
class Lineage:
    old: list[Function]
    new: list[Function]
    changed: list[Function]  # those of `new` that were not there, or not so
    successors: dict[Function, list[Function]]  # of each old one. The first is the nearest

    def neighbours(self) -> dict[Function, Function]:
        """Return where each old function would stand now: at the next that stayed, or else at the last."""
        following = {function.path: function for function in self.new}
        found = {}
        for function in reversed(self.old):
            for successor in self.successors[function][:1]:
                if successor.path == function.path:
                    following[function.path] = successor
            if function.path in following:
                found[function] = following[function.path]
        return found


def trace(files: Iterable[FileChange], test_paths: Collection[str]) -> Lineage:
    """Compare the tests in changed files. A file that no longer parses is for another guardian."""
    old: list[Function] = []
    new: list[Function] = []
    for file in files:
        language, is_test_file = language_of(file.path), file.path in test_paths
        if not language or not (
            is_test_file or (language == "rust" and b"test" in (file.old or file.new or b""))
        ):
            continue
        before, after = versions(file)
        if not (after.is_unread or _is_newly_broken(before, after)):
            old += functions_of(before, is_test_file=is_test_file)
            new += functions_of(after, is_test_file=is_test_file)

    successors = _by_identity(old, new)
    earlier = {found[0]: function for function, found in successors.items()}
    changed = [each for each in new if each not in earlier or earlier[each].key != each.key]
    search = _Search(old, changed, earlier)
    for function in old:
        if function not in successors:
            successors[function] = search.successors(function)
    return Lineage(old, new, changed, successors)


def _is_newly_broken(before: Source, after: Source) -> bool:
    """A grammar may also lack something that both versions use."""
    if after.language == "python" or not before.text:
        return False
    return after.syntax.root.has_error and not before.syntax.root.has_error


def _by_identity(old: list[Function], new: list[Function]) -> dict[Function, list[Function]]:
    """Pair those that kept their place, or else their code, or else their name."""
    found: dict[Function, list[Function]] = {}
    taken = set[Function]()
    for key in (
        lambda each: (each.path, each.names, each.key),
        lambda each: (each.path, each.names),
        lambda each: each.key,
        lambda each: each.names,
        lambda each: (each.path, each.name),
    ):
        free = defaultdict(list)
        for function in reversed(new):
            if function not in taken:
                free[function.is_test, key(function)].append(function)
        for function in old:
            if function not in found and (alike := free[function.is_test, key(function)]):
                found[function] = [alike.pop()]
                taken.update(found[function])
    return found


class _Search:
    """Looks for what set an old test apart from the others. What most tests have counts for little."""

    def __init__(
        self, old: list[Function], changed: list[Function], earlier: dict[Function, Function]
    ) -> None:
        self._old, self._earlier = old, earlier
        self._changed = [each for each in changed if each.is_test]
        self._frequency = Counter[str]()
        self._gained_by = defaultdict[str, list[Function]](list)

    def successors(self, test: Function) -> list[Function]:
        if not self._frequency:
            self._index()
        votes = Counter[Function]()
        for feature in sorted(test.features | _name_words(test)):
            votes.update(self._gained_by[feature][:_MOST_SHARERS])
        candidates = [each for each, _ in votes.most_common(_MOST_CANDIDATES)]
        scores = {each: self._score(test, each) for each in candidates}
        found = sorted((each for each in candidates if scores[each] > 0.5), key=lambda each: -scores[each])
        return found + [each for each in candidates if each not in found and self._has_a_part(test, each)]

    def _has_a_part(self, test: Function, candidate: Function) -> bool:
        """Whether it has taken over one of the test's assertions or rows, as when a test is split."""
        before = self._earlier.get(candidate)
        had = {each.claim.key for each in before.assertions} if before else set()
        claims = {each.claim.key for each in test.assertions if values(each.features) - _COMMON_VALUES}
        if not (claims - had).isdisjoint(each.claim.key for each in candidate.assertions):
            return True
        gained = self._gained(candidate)
        rows = (values(features(row)) for row in test.rows[:_MOST_ROWS])
        return any(row - _COMMON_VALUES and row <= gained for row in rows)

    def _index(self) -> None:
        for function in self._old:
            self._frequency.update(function.features)
        for function in self._changed:
            for feature in self._gained(function):
                self._gained_by[feature].append(function)

    def _gained(self, function: Function) -> frozenset[str]:
        before = self._earlier.get(function)
        return function.features - before.features if before else function.features | _name_words(function)

    def _score(self, test: Function, candidate: Function) -> float:
        whole = self._weight(test.features) or 1
        kept = self._weight(test.features & candidate.features) / whole
        if candidate in self._earlier:  # it must have taken something over
            return kept if self._weight(test.features & self._gained(candidate)) > 0.15 * whole else 0
        words, others = _name_words(test), _name_words(candidate)
        likeness = len(words & others) / (len(words | others) or 1)
        return kept + (0.3 * likeness if likeness >= 0.5 else 0)

    def _weight(self, features: Iterable[str]) -> float:
        return sum((2 if each.startswith("=") else 1) / self._frequency[each] ** 0.5 for each in features)


def _name_words(function: Function) -> frozenset[str]:
    words = {word.lower() for word in _WORD.findall(function.name)} - {"test", "should"}
    return frozenset(f"#{word}" for word in words)
