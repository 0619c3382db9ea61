"""A vector for each chunk outside the tests. Kept under the chunk's digest, it outlives edits nearby."""

import itertools
import json
import posixpath
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins.services.index import tables
from boundline_plugins.services.index.embedding import Embedder
from boundline_plugins.services.index.filters import Role
from boundline_plugins.services.index.manifest import Manifest
from boundline_plugins.services.index.signals import Scores, scaled
from boundline_plugins.services.index.sources import Source
from boundline_plugins.services.index.store import Store
from boundline_plugins.services.index.tables import Database

BATCH = 16
SAVING_SECONDS = 10
MOST_TABLES = 40
MOST_CHARACTERS = 1500  # of a chunk; the model reads fewer still

Wanted = tuple[int, int, int, int, str]  # digest, file, start, stop, symbol
_COLUMNS = "digest: 'BIGINT', vector: 'TINYINT[]'"
_MISSING = f"""
    SELECT DISTINCT ON (digest) digest, file, start, stop, symbol FROM chunks JOIN files USING (file)
    ANTI JOIN vectors USING (digest) WHERE role != {Role.TEST} ORDER BY chunk
"""
_NEAREST = """
    SELECT file, arg_max(chunk, cosine), max(cosine), avg(cosine) FROM (
        SELECT file, chunk, list_cosine_similarity(vector::FLOAT[], {}::FLOAT[]) AS cosine
        FROM chunks JOIN vectors USING (digest)
    ) WHERE isfinite(cosine) GROUP BY file
"""


class Nearest(NamedTuple):
    """By file. The scores run from 0 for the farthest to 1 for the closest, whatever the model's range."""

    chunks: dict[int, int]  # the closest
    meaning: Scores  # of that chunk
    theme: Scores  # of all its chunks, on average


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
    meaning, theme = (_stretched({row[0]: row[column] for row in rows}) for column in (2, 3))
    return Nearest({file: chunk for file, chunk, *_ in rows if file in meaning}, meaning, theme)


def _stretched(cosines: Scores) -> Scores:
    floor = min([*cosines.values(), max(cosines.values(), default=0) / 2])  # a lone file is close too
    return scaled({file: round(each - floor, 6) for file, each in cosines.items() if each > floor}, 0.1)


def _texts(root: Path, paths: Mapping[int, str], wanted: Sequence[Wanted]) -> Iterator[str]:
    for file, chunks in itertools.groupby(wanted, lambda each: each[1]):
        source = Source(root, paths[file])
        for _, _, start, stop, symbol in chunks:
            body = masked(source.text(start, stop))[:MOST_CHARACTERS]
            yield f"{posixpath.splitext(source.path)[0]} {symbol} {body}"
