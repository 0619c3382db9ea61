"""Tools' results, in the user's cache folder. Whatever is wrong with it, the tool just runs again."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.api import Issue

if TYPE_CHECKING:
    import sqlite3

VERSION = 1  # of the file, and of what the readers make of a report
MOST_BYTES = 50_000_000  # a larger cache starts afresh


def folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("boundline") / "linters"


def load(keys: Iterable[str]) -> dict[str, list[Issue]]:
    found = {}
    with _database() as database:
        for key in keys:
            for (issues,) in database.execute("SELECT issues FROM results WHERE key = ?", [key]):
                with contextlib.suppress(ValueError, TypeError):
                    found[key] = [Issue(*fields) for fields in json.loads(issues)]
    return found


def store(results: Mapping[str, list[Issue]]) -> None:
    with _database() as database, database:
        rows = ((key, json.dumps(issues)) for key, issues in results.items())
        database.executemany("REPLACE INTO results VALUES (?, ?)", rows)


@contextlib.contextmanager
def _database() -> Iterator["sqlite3.Connection"]:
    """If the file cannot be opened, a database in memory stands in. A damaged one is removed."""
    import sqlite3

    file = folder() / f"results-v{VERSION}.sqlite"
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if file.exists() and file.stat().st_size > MOST_BYTES:
            file.unlink()
        database = sqlite3.connect(file)
    except (OSError, sqlite3.Error):
        database = sqlite3.connect(":memory:")
    with contextlib.closing(database):
        with contextlib.suppress(sqlite3.Error):  # the first real use will fail too
            database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, issues TEXT)")
        try:
            yield database
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                with contextlib.suppress(OSError):
                    file.unlink()
