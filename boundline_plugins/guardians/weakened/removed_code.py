"""The names and words that a change took out of the source. Their tests may go with them."""

import functools
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from boundline_core.api import FileChange
from boundline_plugins._shared.source.assertions.reader import is_rust_test, terms_of
from boundline_plugins._shared.source.assertions.terms import Term
from boundline_plugins._shared.source.files import Source, versions
from boundline_plugins._shared.source.parsers import language_of


class RemovedCode:
    def __init__(self, files: Sequence[FileChange], test_paths: Collection[str]) -> None:
        self._files = [file for file in files if language_of(file.path) and file.path not in test_paths]

    def is_used_by(self, features: Collection[str]) -> bool:
        return any(feature.removeprefix("=") in self._names for feature in features)

    @functools.cached_property
    def _names(self) -> set[str]:
        removed, added = set[str](), set[str]()
        for file in self._files:
            before, after = versions(file)
            old, new = set(_declared(before)), set(_declared(after))
            removed |= old - new
            added |= new - old
            if file.is_deleted:
                removed.add(PurePosixPath(file.path).stem)
        return {name for name in removed - added if len(name) > 1}


def _declared(source: Source) -> Iterator[str]:
    """Yield the names that a test may share with the source. Those of locals and of calls are left out."""
    pending = [(terms_of(source), False)]
    while pending:
        term, is_local = pending.pop()
        if term.kind == "function":
            if is_rust_test(term):
                continue
            yield from (parameter.head for parameter in term.parts[0].parts)
        if _is_shared(term, is_local):
            yield term.head
        elif term.kind == "assign" and term.parts[0].kind == "member":
            yield term.parts[0].head
        pending += [(part, is_local or term.kind == "function") for part in term.parts]


def _is_shared(term: Term, is_local: bool) -> bool:
    if term.kind == "string":
        return " " not in term.head
    if term.kind in ("name", "member"):
        return term.head[:1].isupper() or (term.kind == "name" and not is_local)
    return term.kind in ("function", "group", "pair")
