"""The evidence that each file is what a query is after. Every signal runs from 0 to 1."""

from collections.abc import Mapping

from boundline_plugins.index.question import Question
from boundline_plugins.index.tables import IN_PATH, IN_TITLE, Database, among

Scores = dict[int, float]  # by file

_SETUP = """
    CREATE TEMP MACRO rarity(found, total) AS ln(1 + (total - found + 0.5) / (found + 0.5));
    CREATE TEMP MACRO saturated(tf, length) AS tf * 2.2 / (tf + 1.2 * (0.25 + 0.75 * length));
    CREATE TEMP TABLE pieces AS
        SELECT chunk, file, name, (length + 1) / avg(length + 1) OVER () AS length FROM chunks;
    CREATE TEMP TABLE wholes AS
        SELECT file, sum(length) / avg(sum(length)) OVER () AS length FROM pieces GROUP BY file;
"""
_HITS = f"""
    CREATE OR REPLACE TEMP TABLE found AS
        SELECT term, next, chunk, file, length FROM postings JOIN pieces USING (chunk)
        WHERE term IN {{terms}};
    CREATE OR REPLACE TEMP TABLE hits AS
        SELECT *, rarity(count(*) OVER (PARTITION BY term), (SELECT count(*) FROM pieces))
            * saturated(body + title + path, length) AS score
        FROM (
            SELECT term, chunk, file, length, count_if(next >= 0)::INT AS body,
                count_if(next = {IN_TITLE})::INT AS title, count_if(next = {IN_PATH})::INT AS path
            FROM found GROUP BY ALL
        );
    CREATE OR REPLACE TEMP TABLE best AS
        SELECT file, chunk, sum(score) AS score,
            row_number() OVER (PARTITION BY file ORDER BY round(sum(score), 9) DESC, chunk) AS place
        FROM hits GROUP BY file, chunk QUALIFY place <= 3
"""
#: BM25 over whole files. What fills it in gives a `term`, a `file`, a `tf` and a relative `length`.
_BM25 = """
    SELECT file, sum(score) FROM (
        SELECT file, rarity(count(*) OVER (PARTITION BY term), (SELECT count(*) FROM wholes))
            * saturated(tf, length) AS score
        FROM ({}) WHERE tf > 0
    ) GROUP BY file
"""
_PER_FILE = "SELECT term, file, {} AS tf, wholes.length FROM hits JOIN wholes USING (file) GROUP BY ALL"
_SIGNALS = {
    "chunks": "SELECT file, sum(score / 2 ** (place - 1)) FROM best GROUP BY file",
    "text": _BM25.format(_PER_FILE.format("sum(body) + max(path)")),
    "titles": _BM25.format(_PER_FILE.format("sum(title)")),
    "path": _BM25.format("""
        SELECT term, file, max(path) AS tf, depth / (SELECT avg(depth) FROM files) AS length
        FROM hits JOIN files USING (file) WHERE path > 0 GROUP BY term, file, depth
    """),
    "pairs": _BM25.format("""
        SELECT term::BIGINT * 2147483648 + next AS term, file, count(*) AS tf, wholes.length
        FROM found JOIN wholes USING (file) WHERE term::BIGINT * 2147483648 + next IN {pairs} GROUP BY ALL
    """),
    "defines": """
        SELECT file, sum(share) FROM (
            SELECT file, 1 / sqrt(count(*) OVER (PARTITION BY name)) AS share
            FROM (SELECT DISTINCT file, name FROM pieces WHERE name IN {names})
        ) GROUP BY file
    """,
    "length": "SELECT file, ln(1 + 10 * length) FROM wholes SEMI JOIN best USING (file)",
}
_UNSCALED = {"defines"}  # a name that fifty files define says little, even if there is no better one


def prepare(database: Database) -> None:
    database.execute(_SETUP)


def lexical(database: Database, question: Question, paths: Mapping[int, str]) -> dict[str, Scores]:
    """It leaves the tables `hits`, of each term in each chunk, and `best`, of each file's best chunks."""
    database.execute(_HITS.format(terms=among(question.terms)))
    pairs, names = among(a << 31 | b for a, b in question.pairs), among(question.names)
    signals = {"named": _named(question, paths)}
    for name, query in _SIGNALS.items():
        scores = dict(database.execute(query.format(pairs=pairs, names=names)).fetchall())
        signals[name] = scaled(scores, floor=name in _UNSCALED)
    return signals


def scaled(scores: Scores, floor: float = 0) -> Scores:
    """Rounded, so that the order in which threads added things up decides no tie."""
    top = max(floor, *scores.values(), 1e-9)
    return {file: round(score / top, 9) for file, score in scores.items()}


def _named(question: Question, paths: Mapping[int, str]) -> Scores:
    scores = {}
    for name in question.files:
        whole, end = f"/{name}", name.rpartition("/")[2]
        near = {file: f"/{path}" for file, path in paths.items() if path.endswith(end)}
        files = [file for file, path in near.items() if path.endswith(whole) or whole.endswith(path)]
        scores |= {file: 1 / len(files) for file in files}
    return scores
