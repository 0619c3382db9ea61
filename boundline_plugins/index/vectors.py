"""A vector for each chunk outside the tests. Kept under the chunk's digest, it outlives edits nearby."""

import itertools
import json
import posixpath
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from boundline_plugins._shared.secrets import masked
from boundline_plugins.index import tables
from boundline_plugins.index.embedding import Embedder
from boundline_plugins.index.manifest import Manifest
from boundline_plugins.index.selecting import Role
from boundline_plugins.index.signals import Scores
from boundline_plugins.index.sources import Source
from boundline_plugins.index.store import Store
from boundline_plugins.index.tables import Database

BATCH = 16
SAVING_SECONDS = 10
MOST_TABLES = 40
MOST_CHARACTERS = 1500  # of a chunk; the model reads fewer still
NEAREST = 200  # files

Wanted = tuple[int, int, int, int, str]  # digest, file, start, stop, symbol
_COLUMNS = "digest: 'BIGINT', vector: 'TINYINT[]'"
_MISSING = f"""
    SELECT DISTINCT ON (digest) digest, file, start, stop, symbol FROM chunks JOIN files USING (file)
    ANTI JOIN vectors USING (digest) WHERE role != {Role.TEST} ORDER BY chunk
"""
_NEAREST = f"""
    SELECT file, max(cosine) AS top, arg_max(chunk, cosine) FROM (
        SELECT file, chunk, list_cosine_similarity(vector::FLOAT[], {{}}::FLOAT[]) AS cosine
        FROM chunks JOIN vectors USING (digest)
    ) WHERE isfinite(cosine) GROUP BY file ORDER BY top DESC, file LIMIT {NEAREST}
"""


class Nearest(NamedTuple):
    """By file, for the closest files."""

    scores: Scores
    chunks: dict[int, int]


def missing(database: Database) -> list[Wanted]:
    return database.execute(_MISSING).fetchall()


def embed(
    root: Path,
    store: Store,
    manifest: Manifest,
    wanted: Sequence[Wanted],
    embedder: Embedder,
    progress: Callable[[str], None],
) -> None:
    """Add these vectors. They are saved on the way, so that a killed refresh loses little."""
    texts, done = _texts(root, manifest.paths, wanted), 0
    while done < len(wanted):
        with tempfile.TemporaryDirectory(prefix="boundline-") as scratch, tables.connect() as database:
            deadline, file = time.monotonic() + SAVING_SECONDS, Path(scratch, "vectors.json")
            with file.open("w") as rows:
                while time.monotonic() < deadline and (batch := list(itertools.islice(texts, BATCH))):
                    for vector in embedder.embed(batch):
                        rows.write(json.dumps({"digest": wanted[done][0], "vector": vector}) + "\n")
                        done += 1
            source = tables.json_lines(file, _COLUMNS)
            manifest.vectors.append(tables.write(database, store, "vectors", f"FROM {source}"))
        if done < len(wanted):
            store.save(manifest)
            progress(f"Embedded {done:,} of {len(wanted):,} chunks.")


def compact(database: Database, store: Store, manifest: Manifest) -> None:
    """Once the tables are many, make one of them, less the vectors that no chunk needs."""
    if len(manifest.vectors) > MOST_TABLES:
        needed = "FROM vectors SEMI JOIN chunks USING (digest)"
        manifest.vectors = [tables.write(database, store, "vectors", needed)]


def nearest(database: Database, vector: list[int]) -> Nearest:
    rows = database.execute(_NEAREST.format(vector)).fetchall()
    top, floor = (rows[0][1], rows[-1][1] * (len(rows) == NEAREST)) if rows else (0, 0)
    rows = [row for row in rows if row[1] > floor]
    scores = {file: round((cosine - floor) / max(top - floor, 0.1), 6) for file, cosine, _ in rows}
    return Nearest(scores, {file: chunk for file, _, chunk in rows})


def _texts(root: Path, paths: Mapping[int, str], wanted: Sequence[Wanted]) -> Iterator[str]:
    for file, chunks in itertools.groupby(wanted, lambda each: each[1]):
        source = Source(root, paths[file])
        for _, _, start, stop, symbol in chunks:
            body = masked(source.text(start, stop))[:MOST_CHARACTERS]
            yield f"{posixpath.splitext(source.path)[0]} {symbol} {body}"
