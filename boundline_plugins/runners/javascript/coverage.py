"""Which changed statements the tests executed, by V8's own coverage."""

import functools
import posixpath
import re
from pathlib import Path
from typing import Any

from boundline_core.api import Invocation, Statement
from boundline_plugins._shared.runners.reports import own_path
from boundline_plugins._shared.runners.strength.changes import Changed, Doubt, changed_statements, describe
from boundline_plugins._shared.runners.strength.units import Point
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.parsers import language_of
from boundline_plugins.runners.javascript.builds import with_imports
from boundline_plugins.runners.javascript.counts import Counts
from boundline_plugins.runners.javascript.scripts import units
from boundline_plugins.runners.javascript.sides import is_test
from boundline_plugins.runners.javascript.source_maps import Position

_BUILT = re.compile(r"(^|/)(dist|build|out|umd|cjs|esm)/|[.-](min|bundle|umd)\.[cm]?js$")
_EVALUATES = re.compile(r"\b(readFile\w*|fromFile|esbuild|rollup|webpack|playwright|puppeteer)\b")

_TAKEN = Doubt("the project's own coverage takes V8's counts", pending=True)
_BLIND = Doubt("some tests ran where V8's coverage could not be taken")
_NO_MAP = Doubt("the tests run a build of it that has no source map")
_ELSEWHERE = Doubt("the tests may run it in another process")
_AS_TEXT = Doubt("the tests may read it and run it as text")


def watching(invocation: Invocation) -> dict[str, Any] | None:
    """Return the probe's orders, or None if there is nothing to measure."""
    if not (changed := changed_statements(invocation, "js")):
        return None
    unwatched = sorted(_unwatched(changed, invocation))
    return {"root": f"{invocation.root}/", "unwatched": unwatched, "isTrial": bool(invocation.pending)}


def statements(
    probe: Path, folders: set[Path], invocation: Invocation, *, is_whole: bool
) -> tuple[Statement, ...]:
    """Report on the files that the tests loaded, and on the others in the `folders` where they ran."""
    if not (changed := changed_statements(invocation, "js")):
        return ()
    unwatched = _unwatched(changed, invocation)
    counts = Counts(probe, invocation, unwatched)
    counts.is_blind |= not is_whole  # a run that was cut short may not have come to the test
    return describe(changed, _Coverage(counts, folders, unwatched, invocation).has_run)


def _unwatched(changed: list[Changed], invocation: Invocation) -> set[str]:
    """Return the scripts of the tree that are neither watched nor may be a build of something that is."""
    watched = {each.path for each in changed}
    stems = {posixpath.splitext(path)[0] for path in watched}
    scripts = (path for path in invocation.files - watched if language_of(path) == "js")
    return {
        path
        for path in scripts
        if is_test(path)
        or not (
            _BUILT.search(path) or f"{path}.map" in invocation.files or posixpath.splitext(path)[0] in stems
        )
    }


class _Coverage:
    def __init__(
        self, counts: Counts, folders: set[Path], unwatched: set[str], invocation: Invocation
    ) -> None:
        self._counts = counts
        self._folders, self._unwatched, self._invocation = folders, unwatched, invocation

    def has_run(self, changed: Changed) -> bool | Doubt | None:
        counts, file = self._counts, self._invocation.root / changed.path
        start, end = (_position(changed.source, point) for point in (changed.unit.start, changed.unit.end))
        answers = [script.has_run(file, start, end) for script in counts.scripts_of(file)]
        if any(answers):
            return True
        if not (answers or any(map(file.is_relative_to, self._folders))):
            return None
        if counts.is_taken and not self._invocation.pending:
            return _TAKEN
        if counts.is_blind or counts.is_taken:
            return _BLIND
        if changed.path in counts.unmapped or self._ran_unknown_build or (answers and False not in answers):
            return _NO_MAP
        if changed.path in self._run_elsewhere:
            return _ELSEWHERE
        return _AS_TEXT if file.name in self._evaluating_tests else False

    @functools.cached_property
    def _ran_unknown_build(self) -> bool:
        """Whether a built script ran that no map leads back from."""
        watched = {file.path for file in self._invocation.watched}
        for path in self._counts.sources() - watched - self._unwatched:
            if language_of(path) == "js" and (self._invocation.root / path).exists():
                return True
        return False

    @functools.cached_property
    def _run_elsewhere(self) -> set[str]:
        """The files that a global setup imports, or a process that was killed before it wrote its counts."""
        root, entries = self._invocation.root, set(self._counts.unseen)
        for words in self._counts.lost:
            files = (folder / word for word in " ".join(words).split() for folder in self._folders)
            scripts = {own_path(file, root) for file in files if len(file.name) < 255 and file.is_file()}
            if not any(scripts) and re.search(
                r"\b(node|np[mx]|yarn|tsx|chrom\w+|firefox)\b", " ".join(words)
            ):
                return set(self._invocation.files)
            entries.update(filter(None, scripts))
        return with_imports(entries, self._invocation, packages=True)

    @functools.cached_property
    def _evaluating_tests(self) -> str:
        """The lines that name a script, other than to import it, in the tests that read or bundle files."""
        lines: list[str] = []
        for path in filter(is_test, self._invocation.files):
            text = Source.on_disk(self._invocation.root, path).text
            if _EVALUATES.search(text):
                lines += (
                    line
                    for line in text.split("\n")
                    if not re.search(r"\b(from |require\(|import|mock\()", line)
                )
        return "\n".join(lines)


def _position(source: Source, point: Point) -> Position:
    """Turn tree-sitter's column, which is in bytes, into JavaScript's."""
    line = source.text.split("\n", point[0] + 1)[point[0]]
    return point[0], units(line.encode()[: point[1]].decode(errors="replace"))
