"""The questions, as SQL. The database lives in memory, for one command."""

import contextlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from boundline_plugins._shared.sessions.outcomes import OUTCOMES
from boundline_plugins.commands.stats.findings import FATES
from boundline_plugins.commands.stats.rows import Row, Rows
from boundline_plugins.commands.stats.work import LOST, REPLACED

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_KEY = {"session": "VARCHAR", "worker": "VARCHAR", "model": "VARCHAR"}
_WORK = {"outcome": "VARCHAR", "attempts": "BIGINT", "seconds": "DOUBLE"}
_TABLES = {
    "sessions": {
        "session": "VARCHAR",
        "began": "VARCHAR",
        "location": "VARCHAR",  # in full, as two repositories may be shown by one name
        "repository": "VARCHAR",
        **_WORK,
    },
    "work": {**_KEY, **_WORK},
    "entries": {**_KEY, "won": "BOOLEAN"},
    "charges": {
        **_KEY,
        "racer": "VARCHAR",
        "racer_model": "VARCHAR",
        "spender": "VARCHAR",
        "role": "VARCHAR",
        "tokens": "BIGINT",
        "cached_tokens": "BIGINT",
        "cost": "DOUBLE",
        "priced": "BOOLEAN",
        "reported": "BOOLEAN",
    },
    "stops": {"session": "VARCHAR", "guardian": "VARCHAR", "kind": "VARCHAR"},
    "checks": {"repository": "VARCHAR", "tree": "VARCHAR"},
    "findings": {"repository": "VARCHAR", "guardian": "VARCHAR", "finding": "VARCHAR", "fate": "INTEGER"},
}

# Over no charges at all, nothing was spent. Where nothing is known of what was, the sum is NULL.
_SPENT = """
    count(*) FILTER (reported) AS calls,
    CASE WHEN sum(tokens) = 0 AND NOT bool_and(reported) THEN NULL
        ELSE coalesce(sum(tokens), 0) END AS tokens,
    coalesce(sum(cached_tokens), 0) AS cached_tokens,
    coalesce(bool_and(reported), true) AS tokens_complete,
    CASE WHEN sum(cost) = 0 AND NOT bool_and(priced) THEN NULL
        ELSE round(coalesce(sum(cost), 0), 9) END AS cost,
    coalesce(bool_and(priced), true) AS cost_complete
"""
_DONE = """
    count(*) AS sessions, histogram(outcome) AS outcomes, coalesce(sum(attempts), 0) AS attempts,
    round(coalesce(sum(seconds), 0), 2) AS seconds
"""
_TOTALS = f"""
    SELECT * FROM
    (SELECT {_DONE}, min(began) AS first, max(began) AS last FROM sessions), (SELECT {_SPENT} FROM charges)
"""
_REPOSITORIES = f"""
    SELECT * EXCLUDE (location) FROM
    (SELECT location, repository, {_DONE} FROM sessions GROUP BY location, repository) JOIN
    (SELECT location, {_SPENT} FROM sessions LEFT JOIN charges USING (session) GROUP BY location)
    USING (location) ORDER BY location
"""
_RACES = f"""
    WITH raced AS (
        SELECT worker, model, count(*) AS entered, count(*) FILTER (won) AS wins
        FROM entries GROUP BY worker, model
    ), spent AS (
        SELECT raced.worker, raced.model, entered, wins, {_SPENT} FROM raced LEFT JOIN charges
        ON raced.worker = racer AND raced.model IS NOT DISTINCT FROM racer_model
        GROUP BY raced.worker, raced.model, entered, wins
    )
    SELECT *, round(wins / entered, 4) AS win_rate, round(cost / nullif(wins, 0), 9) AS cost_per_win
    FROM spent ORDER BY wins DESC, entered, worker, model
"""
_WORKERS = f"""
    WITH done AS (
        SELECT worker, model, {_DONE}, round(median(seconds), 2) AS median_seconds
        FROM work WHERE worker IS NOT NULL GROUP BY worker, model
    ), spent AS (
        SELECT done.worker, done.model, {_SPENT} FROM done LEFT JOIN charges
        ON done.worker = charges.worker AND done.model IS NOT DISTINCT FROM charges.model
        GROUP BY done.worker, done.model
    )
    SELECT done.*, spent.* EXCLUDE (worker, model) FROM done JOIN spent
    ON done.worker = spent.worker AND done.model IS NOT DISTINCT FROM spent.model
    ORDER BY sessions DESC, done.worker, done.model
"""
_MODELS = f"""
    SELECT spender AS model, list_sort(list(DISTINCT role)) AS roles, count(DISTINCT session) AS sessions,
        {_SPENT}
    FROM charges GROUP BY spender HAVING bool_or(reported)
    ORDER BY sum(cost) DESC, sum(tokens) DESC, spender
"""
_GUARDIANS = """
    SELECT guardian, count(*) AS stops, count(DISTINCT session) AS sessions,
        count(*) FILTER (kind = 'rejected') AS rejected, count(*) FILTER (kind = 'refused') AS refused,
        count(*) FILTER (kind = 'asked') AS asked, count(*) FILTER (kind = 'paused') AS paused
    FROM stops GROUP BY guardian ORDER BY count(*) DESC, guardian
"""
_CHECKS = """
    SELECT repository, count(DISTINCT tree) AS checks FROM checks GROUP BY repository ORDER BY repository
"""
_FINDINGS = f"""
    SELECT {{by}}, count(*) AS findings,
        count(*) FILTER (fate = {FATES.index("blocker")}) AS blockers,
        count(*) FILTER (fate = {FATES.index("risk")}) AS risks,
        count(*) FILTER (fate = {FATES.index("warning")}) AS warnings,
        count(*) FILTER (fate = {FATES.index("accepted")}) AS accepted,
        count(*) FILTER (fate = {FATES.index("waived")}) AS waived
    FROM (SELECT repository, guardian, finding, max(fate) AS fate FROM findings GROUP BY ALL)
    GROUP BY {{by}} ORDER BY {{order}}
"""
_BY_REPOSITORY = _FINDINGS.format(by="repository, guardian", order="repository, count(*) DESC, guardian")
_BY_GUARDIAN = _FINDINGS.format(by="guardian", order="count(*) DESC, guardian")


def summarize(rows: Rows) -> dict[str, Any]:
    """Return the totals, and the figures by repository, worker, racer, model and guardian."""
    with _database() as database:
        for table, columns in _TABLES.items():  # as one text each: row by row is a hundred times slower
            select = f"SELECT unnest(from_json(?, '{json.dumps([columns])}'), recursive := true)"
            database.execute(f"CREATE TABLE {table} AS {select}", [json.dumps(getattr(rows, table))])
        return {
            **_query(database, _TOTALS)[0],
            "repositories": _query(database, _REPOSITORIES),
            "workers": _query(database, _WORKERS),
            "races": _query(database, _RACES),
            "models": _query(database, _MODELS),
            "guardians": _query(database, _GUARDIANS),
            "checks": _query(database, _CHECKS),
            "findings": _query(database, _BY_REPOSITORY),
            "findings_by_guardian": _query(database, _BY_GUARDIAN),
        }


@contextlib.contextmanager
def _database() -> Iterator["DuckDBPyConnection"]:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config={**offline, "temp_directory": ""}) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
    except RuntimeError as error:  # how DuckDB passes Ctrl+C on
        raise KeyboardInterrupt if "interrupted" in str(error) else error from None


def _query(database: "DuckDBPyConnection", query: str) -> list[Row]:
    cursor = database.execute(query)
    names = [column[0] for column in cursor.description]
    rows = []
    for values in cursor.fetchall():
        row = dict(zip(names, values, strict=True))
        if "outcomes" in row:  # the best comes first
            counts = row["outcomes"] or {}
            row["outcomes"] = {name: counts[name] for name in (*OUTCOMES, LOST, REPLACED) if name in counts}
        rows.append(row)
    return rows
