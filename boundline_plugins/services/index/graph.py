"""Spreading the best files' scores one hop: over imports, and between callers and callees."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from boundline_plugins.services.index.filters import Role
from boundline_plugins.services.index.signals import Scores, best_first, scaled
from boundline_plugins.services.index.tables import Database, among

SEEDS = 20
MOST_NAMESAKES = 50  # a key or a name that more files answer to leads nowhere

_SETUP = f"""
    CREATE OR REPLACE TEMP TABLE imports AS
    WITH answers AS (
        FROM (SELECT file, unnest(keys) AS key FROM files)
        QUALIFY count(*) OVER (PARTITION BY key) <= {MOST_NAMESAKES}
    ), edges AS (
        SELECT DISTINCT asks.file AS user, answers.file AS used
        FROM (SELECT file, unnest(imports) AS key FROM files WHERE role = {Role.SOURCE}) asks
        JOIN answers USING (key) WHERE asks.file != answers.file
    )
    SELECT *, 1 / sqrt(count(*) OVER (PARTITION BY seed) * count(*) OVER (PARTITION BY file)) AS share FROM (
        SELECT user AS seed, used AS file, 'imported by' AS how FROM edges
        UNION ALL SELECT used, user, 'imports' FROM edges
    )
"""
_IMPORTS = "SELECT file, seed, how, share, NULL FROM imports WHERE seed IN {seeds}"
_CALLS = f"""
    WITH seeds AS (
        SELECT file, name, calls FROM chunks SEMI JOIN (FROM best WHERE place = 1 AND file IN {{seeds}})
        USING (chunk)
    ), called AS (SELECT file, unnest(calls) AS name FROM seeds),
    source AS (FROM chunks JOIN files USING (file) WHERE role = {Role.SOURCE}),
    links AS (
        SELECT source.file, called.file AS seed, 'called from' AS how, name, min(chunk) AS chunk
        FROM called JOIN source USING (name) GROUP BY ALL
        UNION ALL SELECT callers.file, seeds.file, 'calls into', name, min(chunk)
        FROM (SELECT chunk, file, unnest(calls) AS name FROM source) callers JOIN seeds USING (name)
        GROUP BY ALL
    )
    SELECT file, seed, how, 1 / count(*) OVER (PARTITION BY seed, how, name)
        / sqrt(count(*) OVER (PARTITION BY seed)), chunk
    FROM links QUALIFY file != seed AND count(*) OVER (PARTITION BY seed, how, name) <= {MOST_NAMESAKES}
"""


class Link(NamedTuple):
    """The strongest of a file's ties to the best files."""

    strength: float
    how: str
    seed: str
    chunk: int  # where it is, or 0


def prepare(database: Database) -> None:
    database.execute(_SETUP)


def spread(
    database: Database, scores: Scores, paths: Mapping[int, str]
) -> tuple[dict[str, Scores], dict[int, Link]]:
    seeds = best_first(scores, paths)[:SEEDS]
    signals, links = {}, dict[int, Link]()
    for name, query in ("imports", _IMPORTS), ("calls", _CALLS):
        received: Scores = defaultdict(float)
        rows = database.execute(query.format(seeds=among(seeds))).fetchall()
        for file, seed, how, share, chunk in rows:
            received[file] += (strength := share * scores[seed] ** 2)
            link = Link(round(strength, 9), how, paths[seed], chunk or 0)
            links[file] = max(link, links.get(file, link))
        signals[name] = scaled(received)
    return signals, links
