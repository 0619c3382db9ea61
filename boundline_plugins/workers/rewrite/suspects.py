"""Which functions the failing tests point at."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import attrs

from boundline_core.api import Services, Task, TestResult
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.sessions.initial_files import withheld
from boundline_plugins.workers.rewrite.functions import Function, functions_in

MOST_FAILURES = 20
MOST_PASSES = 500
MOST_LINES = 80  # a small model cannot rewrite a longer function
DEPTH = 3


@attrs.frozen(kw_only=True)
class Suspect:
    function: Function
    failures: tuple[str, ...]  # what the failing tests that lead to it say


class _CallGraph:
    """The project's Python functions, linked by the names that each mentions."""

    def __init__(self, tests: Sequence[TestResult], services: Services) -> None:
        paths = [path for path in services.files() if path.endswith(".py") and not withheld(path, services)]
        test_files = {test.path for test in tests} | test_paths(services, paths)
        self.source: set[Function] = set()  # those outside the tests
        self._by_path: dict[str | None, list[Function]] = {}
        self._by_name = defaultdict[str, list[Function]](list)
        for path in paths:
            if (services.root / path).is_symlink():
                continue
            text = (services.root / path).read_bytes().decode(errors="replace")
            self._by_path[path] = list(functions_in(path, text))
            if path not in test_files:
                for function in self._by_path[path]:
                    called_as = function.owner if function.name == "__init__" else function.name
                    self._by_name[called_as].append(function)
                    self.source.add(function)

    def reached(self, test: TestResult) -> Iterator[tuple[Function, float]]:
        """Yield the functions that a test leads to, each with a score that falls with its distance."""
        name = re.split(r"::|\.", test.id.partition("[")[0])[-1]
        frontier = [function for function in self._by_path.get(test.path, ()) if function.name == name]
        for height, frame in enumerate(reversed(test.frames)):
            for function in self._by_path.get(frame.path, ()):
                if function.first <= frame.line <= function.last:
                    frontier.append(function)
                    yield function, 2 / (height + 1)
        seen = set(frontier)
        for depth in range(DEPTH):
            callers, frontier = frontier, []
            for function in self._callees(callers):
                if function not in seen:
                    seen.add(function)
                    frontier.append(function)
                    yield function, 0.7**depth

    def _callees(self, callers: Sequence[Function]) -> Iterator[Function]:
        for caller in callers:
            for name in caller.uses:
                yield from self._by_name.get(name, ())


def find_suspects(task: Task, tests: Sequence[TestResult], services: Services) -> tuple[Suspect, ...]:
    """Rank the functions to rewrite: those in a traceback, then those that the test calls, then theirs.

    What passing tests also use is less likely, and what the goal or the step names is more.
    """
    graph = _CallGraph(tests, services)
    failing = [test for test in tests if test.failing]
    passing = [test for test in tests if test.outcome == "passed"]
    scores = defaultdict[Function, float](float)
    messages = defaultdict[Function, list[str]](list)
    for test in failing[:MOST_FAILURES]:
        for function, score in graph.reached(test):
            if function in graph.source and function.head and function.last - function.first < MOST_LINES:
                scores[function] += score
                messages[function].append(test.message)
    passing_uses = Counter[Function]()
    for test in passing[:MOST_PASSES]:
        passing_uses.update(function for function, _ in graph.reached(test))
    words = set(re.findall(r"\w+", task.goal))
    files = task.step.files if task.step else ()

    def suspicion(function: Function) -> float:
        named = 1 + (function.name in words) + (function.path in files)
        return scores[function] * named / math.sqrt(1 + passing_uses[function])

    ranked = sorted(scores, key=suspicion, reverse=True)[: services.options.suspects]
    return tuple(Suspect(function=each, failures=tuple(dict.fromkeys(messages[each]))) for each in ranked)
