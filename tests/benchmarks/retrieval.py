"""How well search finds the files that real goals changed, beside plain BM25.

    python retrieval.py [TASKS.jsonl]

Each line of the tasks gives a `package`, its `version`, a `query` and the `files` that answer it.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from releases import download

from boundline_core.api import Retriever, Workspace
from boundline_plugins.services.index.ranking import WEIGHTS, Ranker

TASKS = Path(__file__).parents[3] / "shared/retrieval/tasks.jsonl"
PLAIN = [sys.executable, str(Path(__file__).with_name("plain_bm25.py"))]
DEPTH, CANDIDATES = 100, 300
TARGETS = {"words": (0.79, 0.88, 0.71), "vectors": (0.82, 0, 0)}


def measures(ranked, gold):
    ranks = [rank for rank, path in enumerate(ranked[:DEPTH], 1) if path in gold]
    return *(sum(rank <= k for rank in ranks) / len(gold) for k in (5, 10)), 1 / ranks[0] if ranks else 0


def plain(root, tasks):
    with tempfile.TemporaryDirectory() as store:
        subprocess.run([*PLAIN, "index", root, store], check=True)
        return json.loads(subprocess.check_output([*PLAIN, "search", store, *(t["query"] for t in tasks)]))


def search(root, tasks, weights=WEIGHTS):
    """Through the public API. Also, for each task, its candidates' signals and which of them are right."""
    found, examples, order = [], [], Ranker.order

    def watched(ranker, evidence):
        files = order(ranker, evidence)
        gold, paths = tasks[len(found)]["files"], ranker.paths
        rows = [
            [evidence.signals.get(name, {}).get(file, 0) * evidence.priors[file] for name in WEIGHTS]
            for file in files[:CANDIDATES]
        ]
        examples.append((np.array(rows), np.array([paths[file] in gold for file in files[:CANDIDATES]])))
        return files

    with (
        Workspace(root).service(Retriever) as retriever,
        mock.patch.dict(WEIGHTS, weights),
        mock.patch.object(Ranker, "order", watched),
    ):
        retriever.refresh()
        for task in tasks:
            found.append(retriever.search(task["query"], DEPTH))
    return [list(dict.fromkeys(match.path for match in matches)) for matches in found], examples


def fit(examples, penalty=0.5):
    """The weights under which a softmax over the candidates best picks the right ones, by Newton's method."""
    weights = np.zeros(len(WEIGHTS))
    for _ in range(20):
        slope, curve = -penalty * weights, penalty * np.eye(len(weights))
        for rows, right in (example for example in examples if example[1].any()):
            chances = np.exp(rows @ weights)
            chances /= chances.sum()
            centred = rows - chances @ rows
            slope += centred[right].mean(0)
            curve += centred.T * chances @ centred
        step = np.linalg.solve(curve, slope)
        weights += step / max(1, abs(step).max())
    return {name: (weight, weight) for name, weight in zip(WEIGHTS, weights.tolist(), strict=True)}


def report(label, rankings, tasks, targets=None):
    each = {
        root: [measures(r, t["files"]) for r, t in zip(rankings[root], tasks[root], strict=True)]
        for root in tasks
    }
    overall = np.mean([row for rows in each.values() for row in rows], 0)
    cells = [
        " / ".join(f"{x:.3f}" for x in row) for row in (overall, *(np.mean(v, 0) for v in each.values()))
    ]
    missed = bool(targets and (overall < targets).any())
    print(f"{label:<36}{'   '.join(cells)}" + f"   MISSES {targets}" * missed, flush=True)
    return missed


def main(file=TASKS):
    if not Path(file).exists():
        print(f"There are no tasks in {file}, so retrieval is not measured.")
        return False
    lines, missed = map(json.loads, Path(file).read_text().splitlines()), False
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        releases = itertools.groupby(lines, lambda task: (task["package"], task["version"]))
        tasks = {download(*release, Path(folder, release[0])): list(group) for release, group in releases}
        print(f"{'recall@5 / recall@10 / MRR':<36}{'all':<24}{''.join(f'{root.name:<24}' for root in tasks)}")
        report("plain bm25s", {root: plain(root, tasks[root]) for root in tasks}, tasks)
        for mode, targets in TARGETS.items():
            Workspace(folder).configure(
                "options.services.retriever.vectors", mode == "vectors", personal=True
            )
            shipped = {root: search(root, tasks[root]) for root in tasks}
            missed |= report(
                f"{mode}, as shipped", {root: shipped[root][0] for root in tasks}, tasks, targets
            )
            unseen = {}
            for root in tasks:
                others = [example for other in tasks if other != root for example in shipped[other][1]]
                unseen[root] = search(root, tasks[root], fit(others))[0]
            missed |= report(f"{mode}, fitted on the others", unseen, tasks, targets)
    return missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
