"""Where in each of the best files the match is, and why it is one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from boundline_core.api import Match
from boundline_plugins._shared.text.wording import some
from boundline_plugins.services.index.chunks import Chunk
from boundline_plugins.services.index.question import Question
from boundline_plugins.services.index.ranking import Evidence
from boundline_plugins.services.index.sources import Source
from boundline_plugins.services.index.tables import Database, among
from boundline_plugins.services.index.vectors import Nearest

MOST_IN_A_FILE = 3
SIMILAR = 0.8  # of the way from the farthest file to the closest

_PLACES = """
    WITH candidates AS (
        SELECT chunk, score / max(score) OVER (PARTITION BY file) AS merit FROM best WHERE file IN {files}
        UNION ALL SELECT chunk, 1 FROM pieces WHERE file IN {files} AND name IN {names}
        UNION ALL SELECT chunk, 0.3 FROM pieces WHERE chunk IN {hinted}
        UNION ALL SELECT min(chunk), 0.01 FROM pieces WHERE file IN {files} GROUP BY file
    ), merits AS (SELECT chunk, round(sum(merit), 6) AS merit FROM candidates GROUP BY chunk)
    SELECT file, chunk, start, stop, symbol, heading, name FROM chunks JOIN merits USING (chunk)
    WHERE file IN {files}
    QUALIFY merit >= least(0.6, max(merit) OVER (PARTITION BY file)) ORDER BY merit DESC, chunk
"""
_WORDS = """
    SELECT chunk, term, in_path > 0, tf > in_path FROM hits WHERE file IN {files}
    ORDER BY round(score, 6) DESC, term
"""


def matches(
    database: Database,
    root: Path,
    paths: Mapping[int, str],
    question: Question,
    evidence: Evidence,
    files: Sequence[int],
) -> Iterator[Match]:
    nearest = evidence.nearest or Nearest({}, {}, {})
    similar = {file: nearest.chunks[file] for file in files if file in nearest.chunks}
    hinted = [*similar.values(), *(evidence.links[file].chunk for file in files if file in evidence.links)]
    among_them = {"files": among(files), "names": among(question.names), "hinted": among(hinted)}
    places, in_path, in_text = (defaultdict[int, list[Any]](list) for _ in range(3))
    for file, *place in database.execute(_PLACES.format_map(among_them)).fetchall():
        places[file].append(place)
    for chunk, term, is_in_path, is_in_text in database.execute(_WORDS.format_map(among_them)).fetchall():
        if is_in_path:
            in_path[chunk].append(question.terms[term].word)
        if is_in_text:
            in_text[chunk].append(question.terms[term].word)
    for file in files:
        source, link = Source(root, paths[file]), evidence.links.get(file)
        whole = (0, 1, 1, "", 0, None)  # of an empty file that the query names
        for number, (chunk, *span, name) in enumerate(places[file][:MOST_IN_A_FILE] or [whole]):
            is_best, is_asked = number == 0, name in question.names
            reasons = {
                "named in the query": file in evidence.signals["named"] and is_best and not is_asked,
                f"defines {question.names.get(name)}": is_asked,
                f"has {some(in_text[chunk], 4)}": in_text[chunk],
                f"path has {some(in_path[chunk], 3)}": in_path[chunk] and is_best,
                "similar in meaning": chunk == similar.get(file) and nearest.meaning[file] > SIMILAR,
            }
            why = [reason for reason, holds in reasons.items() if holds]
            if link and is_best and (not why or link.seed in map(paths.get, files[:3])):
                why.append(f"{link.how} {link.seed}")
            found = Chunk(*span)
            yield Match(
                path=source.path,
                start=found.start,
                end=found.end,
                symbol=source.label(found),
                why="; ".join(why) or "similar in meaning",
            )
