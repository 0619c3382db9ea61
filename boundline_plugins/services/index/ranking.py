"""Merging the signals into one order of files."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from boundline_plugins.services.index import graph, signals
from boundline_plugins.services.index.filters import Role
from boundline_plugins.services.index.question import Question
from boundline_plugins.services.index.signals import Scores, best_first, scaled
from boundline_plugins.services.index.tables import Database
from boundline_plugins.services.index.vectors import Nearest

#: Without vectors, and with them. The benchmarks page says how they were fitted.
WEIGHTS = {
    "chunks": (3.0, 2.2),  # BM25 of the file's ten best chunks, each counting less than the one before
    "text": (3.1, 2.5),  # BM25 of the whole file
    "pairs": (1.2, 1.1),  # BM25 of words that follow each other
    "path": (1.5, 0.7),  # BM25 of its path
    "name": (0.9, 0.5),  # the words of its own name
    "defines": (1.5, 1.4),  # it defines an identifier in the query
    "named": (2.0, 2.0),  # the query holds its path, or the name of a test in it
    "meaning": (0.0, 2.1),  # the cosine of its closest chunk
    "theme": (0.0, 2.1),  # the mean cosine of its chunks
    "imports": (0.9, 0.6),  # it imports the best files, or they import it
    "calls": (0.1, 0.1),  # it calls their best chunks, or those call it
    "namesake": (0.6, 0.5),  # a test or a document that matches is named after it
    "size": (2.7, 2.5),
    "reach": (0.7, 0.6),  # how many files it imports
}
#: Most goals are met by changing the source. The rest is further down, but never left out.
PRIORS = {Role.SOURCE: 1.0, Role.SUPPORT: 0.6, Role.ASIDE: 0.4, Role.TEST: 0.4}
_UNWANTED = 0.4  # the prior of all else, when the query asks for tests or for documents
_SEEDING = {"chunks": 2.0, "text": 1.0, "path": 1.0}
_FILES = """
    SELECT file, role, namesake, size / (SELECT size FROM usual), coalesce(reach, 0) FROM wholes
    LEFT JOIN (SELECT seed AS file, count(*) AS reach FROM imports WHERE how = 'imported by' GROUP BY ALL)
    USING (file)
"""


class File(NamedTuple):
    role: Role
    namesake: int
    size: float  # as a multiple of the usual
    reach: int


class Evidence(NamedTuple):
    signals: dict[str, Scores]
    priors: Scores
    links: dict[int, graph.Link]
    nearest: Nearest | None  # None without vectors


class Ranker:
    """It needs the table that `graph.prepare` makes."""

    def __init__(self, database: Database, paths: Mapping[int, str]) -> None:
        self._database, self.paths = database, paths
        signals.prepare(database)
        self._files = {row[0]: File(*row[1:]) for row in database.execute(_FILES).fetchall()}

    def evidence(self, question: Question, nearest: Nearest | None) -> Evidence:
        found, files = signals.lexical(self._database, question, self.paths), self._files
        by_role = {**dict.fromkeys(Role, _UNWANTED), question.wanted: 1.0} if question.wanted else PRIORS
        priors = {number: by_role[file.role] for number, file in files.items()}
        priors |= {file: 1.0 for file, share in found["named"].items() if share == 1}
        first = scaled(_merged(found, _SEEDING))
        spread, links = graph.spread(
            self._database, scaled({n: first[n] * priors[n] for n in first}), self.paths
        )
        found |= {**spread, "namesake": self._namesakes(first)}
        if nearest:
            found |= {"meaning": nearest.meaning, "theme": nearest.theme}
        candidates = set[int]().union(*found.values())
        sizes = scaled({number: math.log1p(10 * file.size) for number, file in files.items()})
        reaches = scaled({number: math.log1p(file.reach) for number, file in files.items()})
        found |= {"size": {n: sizes[n] for n in candidates}, "reach": {n: reaches[n] for n in candidates}}
        return Evidence(found, priors, links, nearest)

    def order(self, evidence: Evidence) -> list[int]:
        weights = {name: WEIGHTS[name][evidence.nearest is not None] for name in evidence.signals}
        scores = _merged(evidence.signals, weights)
        return best_first({file: scores[file] * evidence.priors[file] for file in scores}, self.paths)

    def _namesakes(self, scores: Scores) -> Scores:
        source = {number: file.namesake for number, file in self._files.items() if file.role == Role.SOURCE}
        best, sharing = defaultdict[int, float](float), Counter(source.values())
        for number, score in scores.items():
            if (file := self._files[number]).role in (Role.TEST, Role.ASIDE):
                best[file.namesake] = max(best[file.namesake], score**2)
        top = scaled(best)
        return {number: top[name] / sharing[name] ** 0.5 for number, name in source.items() if name in top}


def _merged(found: Mapping[str, Scores], weights: Mapping[str, float]) -> Scores:
    total: Scores = defaultdict(float)
    for name, weight in weights.items():
        for file, score in found[name].items():
            total[file] += weight * score
    return total
