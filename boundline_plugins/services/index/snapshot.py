"""One state of the index, open for questions. A run asks several, often the same, before it edits a file."""

import contextlib
import functools
import tempfile
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from boundline_core.api import MB, Match, Related
from boundline_plugins.services.index import graph, matches, tables, vectors
from boundline_plugins.services.index.embedding import Embedder
from boundline_plugins.services.index.filters import Role
from boundline_plugins.services.index.manifest import Manifest
from boundline_plugins.services.index.question import Question
from boundline_plugins.services.index.ranking import Ranker
from boundline_plugins.services.index.store import Store
from boundline_plugins.services.index.tables import Database

LEAST_MEMORY = 32 * MB

T = TypeVar("T")


class Snapshot:
    """Whoever asks it holds the store's lock."""

    def __init__(self, root: Path, store: Store, manifest: Manifest) -> None:
        self._root, self._views = root, tables.views(store, manifest)
        self._stored, self._files = list(manifest.stored()), _files_of(manifest)
        self.files_count = len(manifest.indexed)
        self._memory: int | None = None  # the bytes that DuckDB may take
        self._answers: dict[tuple[str, Role | None, int], list[Match]] = {}
        self._connection = contextlib.ExitStack()

    def close(self) -> None:
        """It keeps its answers, and a new question opens it again."""
        for name in ("_database", "_ranker", "_paths"):
            vars(self).pop(name, None)
        self._connection.close()

    def stands_for(self, root: Path, manifest: Manifest) -> bool:
        return (self._root, self._stored, self._files) == (root, list(manifest.stored()), _files_of(manifest))

    def search(self, question: Question, limit: int, embedder: Embedder | None) -> list[Match]:
        key = question.text, question.wanted, limit
        if key not in self._answers:
            ask = functools.partial(self._search, question, limit, embedder)
            self._answers[key] = self._answer(ask, len(question.terms))
        return self._answers[key]

    def related(self, symbol: str) -> Related:
        from boundline_plugins.services.index.symbols import Relations

        return self._answer(lambda: Relations(self._database, self._root, self._paths).of(symbol))

    def _search(self, question: Question, limit: int, embedder: Embedder | None) -> list[Match]:
        nearest = vectors.nearest(self._database, embedder.embed([question.text])[0]) if embedder else None
        evidence = self._ranker.evidence(question, nearest)
        files = self._ranker.order(evidence)[:limit]
        return list(matches.matches(self._database, self._root, self._paths, question, evidence, files))

    def _answer(self, ask: Callable[[], T], terms: int = 0) -> T:
        """Ask within a limit on memory. If that is too little, or nothing can be spilt, ask without one.

        Left to itself, DuckDB takes more memory than the index has bytes. Its need grows with the terms.
        """
        import duckdb

        size = sum(table.size for table in self._stored)
        self._allow(max(LEAST_MEMORY, size * (100 + terms) // 500))
        with contextlib.suppress(duckdb.OutOfMemoryException, duckdb.IOException):
            return ask()
        self._allow(None)
        return ask()

    def _allow(self, memory: int | None) -> None:
        if memory != self._memory:
            self.close()
            self._memory = memory

    @functools.cached_property
    def _paths(self) -> dict[int, str]:
        return dict(zip(*self._files, strict=True))

    @functools.cached_property
    def _database(self) -> Database:
        bounds = {}
        if self._memory:
            spill = self._connection.enter_context(tempfile.TemporaryDirectory(prefix="boundline-"))
            bounds = {"memory_limit": f"{self._memory}B", "temp_directory": spill}
        connection = tables.connect(threads=1, enable_external_file_cache=False, **bounds)
        database = self._connection.enter_context(connection)
        database.execute(self._views)
        graph.prepare(database)
        return database

    @functools.cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self._database, self._paths)


def _files_of(manifest: Manifest) -> tuple["array[int]", list[str]]:
    """Return the files' numbers and paths, in a form that lets all of the manifest's memory be freed."""
    return array("q", (number for _, _, number in manifest.indexed.values())), list(manifest.indexed)
