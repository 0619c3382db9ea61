"""One state of the index, open for questions. A run asks several, often the same, before it edits a file."""

import contextlib
import functools
import tempfile
from pathlib import Path

from boundline_core.api import MB, Match, Related
from boundline_plugins.services.index import graph, matches, tables, vectors
from boundline_plugins.services.index.embedding import Embedder
from boundline_plugins.services.index.filters import Role
from boundline_plugins.services.index.manifest import Manifest
from boundline_plugins.services.index.question import Question
from boundline_plugins.services.index.ranking import Ranker
from boundline_plugins.services.index.store import Store
from boundline_plugins.services.index.tables import Database

LEAST_MEMORY = 48 * MB


class Snapshot:
    """Whoever asks it holds the store's lock."""

    def __init__(self, root: Path, store: Store, manifest: Manifest) -> None:
        self._root, self._views = root, tables.views(store, manifest)
        self._stored, self._paths = list(manifest.stored()), manifest.paths
        self._answers: dict[tuple[str, Role | None, int], list[Match]] = {}
        self._connection = contextlib.ExitStack()

    def close(self) -> None:
        """It keeps its answers, and a new question opens it again."""
        for name in ("_database", "_ranker"):
            vars(self).pop(name, None)
        self._connection.close()

    def stands_for(self, root: Path, manifest: Manifest) -> bool:
        return (self._root, self._stored, self._paths) == (root, list(manifest.stored()), manifest.paths)

    def search(self, question: Question, limit: int, embedder: Embedder | None) -> list[Match]:
        key = question.text, question.wanted, limit
        if key not in self._answers:
            nearest = (
                vectors.nearest(self._database, embedder.embed([question.text])[0]) if embedder else None
            )
            evidence = self._ranker.evidence(question, nearest)
            files = self._ranker.order(evidence)[:limit]
            found = matches.matches(self._database, self._root, self._paths, question, evidence, files)
            self._answers[key] = list(found)
        return self._answers[key]

    def related(self, symbol: str) -> Related:
        from boundline_plugins.services.index.symbols import Relations

        return Relations(self._database, self._root, self._paths).of(symbol)

    @functools.cached_property
    def _database(self) -> Database:
        """Left to itself, DuckDB takes more memory than the index has bytes. What does not fit is spilt."""
        spill = self._connection.enter_context(tempfile.TemporaryDirectory(prefix="boundline-"))
        limit = max(LEAST_MEMORY, sum(table.size for table in self._stored) // 3)
        bounded = tables.connect(
            threads=1, memory_limit=f"{limit}B", temp_directory=spill, enable_external_file_cache=False
        )
        database = self._connection.enter_context(bounded)
        database.execute(self._views)
        graph.prepare(database)
        return database

    @functools.cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self._database, self._paths)
