"""The index as DuckDB sees it. Each connection is in memory, over Parquet files, so none shuts out another.

files     file, role, size, depth, own_name, namesake, keys, imports
chunks    chunk, file, start, stop, symbol, heading, name, calls, digest, length
postings  term, next, chunk: a row for each occurrence, sorted by term
vectors   digest, vector
"""

import contextlib
import glob
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from boundline_plugins.services.index.manifest import Manifest, Segment, Stored
from boundline_plugins.services.index.store import Damaged, Store

if TYPE_CHECKING:
    import duckdb

Database: TypeAlias = "duckdb.DuckDBPyConnection"

#: A posting's `next` is the term after it in the text, 0 if there is none, or one of these.
IN_TITLE, IN_PATH = -1, -2
ROW_GROUP = 8192  # rows; to find one term, DuckDB unpacks a whole group in each segment
_FILES = """file: 'INT', role: 'TINYINT', depth: 'INT', own_name: 'INT[]', namesake: 'INT', keys: 'INT[]',
    imports: 'INT[]'"""
_CHUNKS = """file: 'INT', start: 'INT', stop: 'INT', symbol: 'TEXT', heading: 'INT', name: 'INT',
    calls: 'INT[]', digest: 'BIGINT', path: 'INT[]', title: 'INT[]', body: 'INT[]'"""
_POSTINGS = f"""
    WITH split AS (SELECT chunk, body, list_filter(body, lambda term: term > 0) AS parts FROM batch)
    SELECT unnest(parts) AS term, coalesce(unnest(parts[2:]), 0) AS next, chunk FROM split
    UNION ALL SELECT -unnest(list_filter(body, lambda term: term < 0)), 0, chunk FROM batch
    UNION ALL SELECT abs(unnest(title)), {IN_TITLE}, chunk FROM batch
    UNION ALL SELECT abs(unnest(path)), {IN_PATH}, chunk FROM batch
"""


@contextlib.contextmanager
def connect(**settings: str | int) -> Iterator[Database]:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with (
        translating_errors(),
        duckdb.connect(config={**offline, "temp_directory": "", **settings}) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        yield database


@contextlib.contextmanager
def translating_errors() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        raise Damaged(f"DuckDB says: {str(error).splitlines()[0][:200]}") from error
    except RuntimeError as error:  # how DuckDB passes Ctrl+C on
        raise KeyboardInterrupt if "interrupted" in str(error) else error from None


def views(store: Store, manifest: Manifest) -> str:
    """SQL that names the tables, less the rows of dead files. Postings come alive by a join with `chunks`."""
    dead = sorted(manifest.numbers() - manifest.paths.keys())
    alive = f"WHERE file NOT IN (SELECT unnest({dead}::INT[]))" if dead else ""
    sources = {
        name: f"{parquet(store, (getattr(segment, name) for segment in manifest.segments))} {only}"
        for name, only in (("files", alive), ("chunks", alive), ("postings", ""))
    }
    none = "(SELECT 0::BIGINT AS digest, []::TINYINT[] AS vector LIMIT 0)"
    sources["vectors"] = parquet(store, manifest.vectors) if manifest.vectors else none
    return ";".join(f"CREATE VIEW {name} AS FROM {source}" for name, source in sources.items())


def write_segment(store: Store, numbers: range, folder: Path) -> Segment:
    """From the JSON lines that `reading` left in `folder`."""
    with connect(threads=1) as database:
        database.execute(
            "CREATE TABLE batch AS SELECT file::BIGINT << 20 | start AS chunk, * "
            f"FROM {json_lines(folder / 'chunks.json', _CHUNKS)}"
        )
        chunks = "SELECT * EXCLUDE (path, title, body), len(body)::INT AS length FROM batch"
        files = f"""SELECT * REPLACE (coalesce(size, 1) AS size)
            FROM {json_lines(folder / "files.json", _FILES)}
            LEFT JOIN (SELECT file, sum(len(body) + 1)::INT AS size FROM batch GROUP BY file) USING (file)"""
        return Segment(
            numbers.start,
            numbers.stop,
            write(database, store, "files", files),
            write(database, store, "chunks", chunks),
            write(database, store, "postings", f"FROM ({_POSTINGS}) ORDER BY term"),
        )


def write(database: Database, store: Store, table: str, query: str) -> Stored:
    file = store.new_file(f"{table}.parquet")
    database.execute(f"COPY ({query}) TO {_quoted(str(file))} (COMPRESSION zstd, ROW_GROUP_SIZE {ROW_GROUP})")
    return store.describe(file)


def parquet(store: Store, tables: Iterable[Stored]) -> str:
    files = ", ".join(_pattern(store.folder / table.name) for table in tables)
    return f"read_parquet([{files}], hive_partitioning = false)"


def json_lines(file: Path, columns: str) -> str:
    return f"read_ndjson({_pattern(file)}, columns = {{{columns}}}, hive_partitioning = false)"


def among(numbers: Iterable[int]) -> str:
    """What follows IN. Only numbers enter a query, never a user's text."""
    return f"({', '.join(map(str, map(int, numbers))) or 'NULL'})"


def _pattern(file: Path) -> str:
    return _quoted(glob.escape(str(file)))


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
