"""The evidence that each file is what a query is after. Every signal runs from 0 to 1."""

from collections.abc import Mapping

from boundline_plugins.services.index.filters import Role
from boundline_plugins.services.index.question import Question
from boundline_plugins.services.index.tables import IN_PATH, Database, among

Scores = dict[int, float]  # by file

# A word's rarity, and a usual length, are judged by the source: tests and documents have little `say`.
_SETUP = f"""
    CREATE OR REPLACE TEMP MACRO rarity(found, total) AS ln(1 + (total - found + 0.5) / (found + 0.5));
    CREATE OR REPLACE TEMP MACRO saturated(tf, length, b) AS tf * 2.2 / (tf + 1.2 * (1 - b + b * length));
    CREATE OR REPLACE TEMP TABLE wholes AS
        SELECT * EXCLUDE (keys, imports), (CASE role WHEN {Role.SOURCE} THEN 1 ELSE 0.02 END)::DOUBLE AS say
        FROM files;
    CREATE OR REPLACE TEMP TABLE pieces AS
        SELECT chunk, file, name, length, say FROM chunks JOIN wholes USING (file);
    CREATE OR REPLACE TEMP TABLE usual AS FROM
        (SELECT sum(say) AS chunks, weighted_avg(length + 1, say) AS chunk FROM pieces),
        (SELECT sum(say) AS files, weighted_avg(size, say) AS size, avg(depth) AS depth FROM wholes)
"""
_HITS = f"""
    CREATE OR REPLACE TEMP VIEW found AS FROM postings WHERE term IN {{terms}};
    CREATE OR REPLACE TEMP TABLE hits AS
        WITH counts AS (
            SELECT term, chunk, count(*)::INT AS tf, (count(*) FILTER (next >= 0))::INT AS in_body,
                (count(*) FILTER (next = {IN_PATH}))::INT AS in_path
            FROM found GROUP BY ALL
        ), alive AS (FROM counts JOIN pieces USING (chunk)),
        asked AS (SELECT unnest({{listed}}::INT[]) AS term, unnest({{weights}}::DOUBLE[]) AS weight),
        worths AS (
            SELECT term, weight, weight * rarity(sum(say), (SELECT chunks FROM usual)) AS worth
            FROM alive JOIN asked USING (term) GROUP BY term, weight
        )
        SELECT term, chunk, file, tf, in_body, in_path, weight, worth,
            worth * saturated(tf, length / (SELECT chunk FROM usual), 0.5) AS score
        FROM alive JOIN worths USING (term);
    CREATE OR REPLACE TEMP TABLE best AS
        SELECT file, chunk, sum(score) AS score,
            row_number() OVER (PARTITION BY file ORDER BY round(sum(score), 9) DESC, chunk) AS place
        FROM hits GROUP BY file, chunk QUALIFY place <= 10
"""
_SIGNALS = """
    WITH in_files AS (
        SELECT term, file, weight, worth, sum(in_body) AS in_body, max(in_path) AS in_path
        FROM hits GROUP BY ALL
    ), fields AS (
        SELECT 'text' AS signal, term::BIGINT AS term, file, weight, in_body + in_path AS tf FROM in_files
        UNION ALL SELECT 'path', term, file, weight, in_path FROM in_files WHERE in_path > 0
        UNION ALL SELECT 'pairs', term::BIGINT * 2147483648 + next AS pair, file, 1, count(*)
        FROM found JOIN pieces USING (chunk) WHERE term::BIGINT * 2147483648 + next IN {pairs} GROUP BY ALL
    ), evidence AS (
        SELECT signal, file, weight * rarity(sum(say) OVER (PARTITION BY signal, term), files) * saturated(
            tf, if(signal = 'path', wholes.depth / usual.depth, wholes.size / usual.size), 0.75
        ) AS score FROM fields JOIN wholes USING (file), usual
        UNION ALL SELECT 'chunks', file, score / place FROM best
        UNION ALL SELECT 'name', file, worth / sqrt(len(own_name)) FROM in_files JOIN wholes USING (file)
        WHERE in_path > 0 AND list_contains(own_name, term)
        UNION ALL SELECT 'defines', file, 1 / sqrt(count(*) OVER (PARTITION BY name))
        FROM (SELECT DISTINCT file, name FROM pieces WHERE name IN {names})
    )
    SELECT signal, list(file), list(score) FROM (
        SELECT signal, file, sum(score) AS score FROM evidence GROUP BY ALL
    ) GROUP BY signal
"""
_ONLY_OUTSIDE_THE_SOURCE = """
    SELECT unnest(list(DISTINCT file)) FROM pieces WHERE name IN {names}
    GROUP BY name HAVING max(say) < 1 AND count(DISTINCT file) <= 3
"""
_LEXICAL = ("chunks", "text", "pairs", "path", "name", "defines")


def prepare(database: Database) -> None:
    database.execute(_SETUP)


def lexical(database: Database, question: Question, paths: Mapping[int, str]) -> dict[str, Scores]:
    """It leaves the tables `hits`, of each term in each chunk, and `best`, of each file's best chunks."""
    weights = [term.weight for term in question.terms.values()]
    database.execute(_HITS.format(terms=among(question.terms), listed=[*question.terms], weights=weights))
    query = _SIGNALS.format(pairs=among(a << 31 | b for a, b in question.pairs), names=among(question.names))
    found = {name: dict(zip(*columns, strict=True)) for name, *columns in database.execute(query).fetchall()}
    # A name that fifty files define says little, even if there is no better one.
    signals = {name: scaled(found.get(name, {}), floor=1 if name == "defines" else 0) for name in _LEXICAL}
    homes = database.execute(_ONLY_OUTSIDE_THE_SOURCE.format(names=among(question.distinctive))).fetchall()
    return {**signals, "named": _named(question, paths) | {file: 1.0 for (file,) in homes}}


def scaled(scores: Scores, floor: float = 0) -> Scores:
    top = max(floor, *scores.values(), 1e-9)
    return {file: score / top for file, score in scores.items()}


def best_first(scores: Scores, paths: Mapping[int, str]) -> list[int]:
    """Rounded, so that the order in which threads added things up decides no tie."""
    return sorted(scores, key=lambda file: (-round(scores[file], 9), paths[file]))


def _named(question: Question, paths: Mapping[int, str]) -> Scores:
    scores: Scores = {}
    for name in question.files:
        whole, end = f"/{name}", name.rpartition("/")[2]
        near = {file: f"/{path}" for file, path in paths.items() if path.endswith(end)}
        files = [file for file, path in near.items() if path.endswith(whole) or whole.endswith(path)]
        scores |= {file: 1 / len(files) for file in files}
    return scores
