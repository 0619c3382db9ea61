"""Merging the signals into one order of files."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from boundline_plugins.index import graph, signals
from boundline_plugins.index.question import Question
from boundline_plugins.index.selecting import Role
from boundline_plugins.index.signals import Scores
from boundline_plugins.index.tables import Database
from boundline_plugins.index.vectors import Nearest

#: `nox -s bench` fits them anew on two projects at a time, to show how they do on a third.
WEIGHTS = {
    "chunks": 2.6,
    "text": 1.7,
    "path": 1.2,
    "pairs": 1.0,
    "defines": 0.6,
    "length": 0.6,
    "titles": 0.2,
    "named": 2.0,
    "imports": 0.6,
    "calls": 0.3,
    "meaning": 2.3,
}
#: Most goals are met by changing the source. The rest is further down, but never left out.
PRIORS = {Role.SOURCE: 1.0, Role.SUPPORT: 0.6, Role.ASIDE: 0.4, Role.TEST: 0.4}
_SEEDING = {"chunks": 2.0, "text": 1.0, "path": 1.0}


class Evidence(NamedTuple):
    signals: dict[str, Scores]
    priors: Scores
    links: dict[int, graph.Link]
    nearest: dict[int, int]  # each file's chunk that is closest in meaning


class Ranker:
    def __init__(self, database: Database, paths: Mapping[int, str]) -> None:
        self._database, self._paths = database, paths
        self._roles: dict[int, Role] = dict(database.execute("SELECT file, role FROM files").fetchall())
        signals.prepare(database)
        graph.prepare(database)

    def evidence(self, question: Question, nearest: Nearest) -> Evidence:
        found = signals.lexical(self._database, question, self._paths)
        priors = {file: PRIORS[role] for file, role in self._roles.items()}
        # Whoever names the one file, or the one definition, wants it wherever it is.
        priors |= {file: 1.0 for file, share in found["named"].items() if share == 1}
        spread, links = graph.spread(self._database, merged(found, priors, _SEEDING))
        return Evidence({**found, **spread, "meaning": nearest.scores}, priors, links, nearest.chunks)

    def order(self, evidence: Evidence, weights: Mapping[str, float] = WEIGHTS) -> list[int]:
        scores = merged(evidence.signals, evidence.priors, weights)
        return sorted(scores, key=lambda file: (-scores[file], self._paths[file]))


def merged(found: Mapping[str, Scores], priors: Scores, weights: Mapping[str, float]) -> Scores:
    total: Scores = defaultdict(float)
    for name, weight in weights.items():
        for file, score in found[name].items():
            total[file] += weight * score * priors[file]
    return total
