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
MOST_LINES = 80  # a small model cannot rewrite a longer function
DEPTH = 3


@attrs.frozen(kw_only=True)
class Suspect:
    function: Function
    failures: tuple[str, ...]  # what the failing tests that lead to it say


def find_suspects(task: Task, tests: Sequence[TestResult], services: Services) -> tuple[Suspect, ...]:
    """The likeliest first: in a traceback, then called by the test, then called by those.

    What passing tests also use is less likely, and what the goal or the step names is more.
    """
    paths = [path for path in services.files() if path.endswith(".py") and not withheld(path, services)]
    test_files = {test.path for test in tests} | test_paths(services, paths)
    by_path: dict[str | None, list[Function]] = {}
    by_name = defaultdict[str, list[Function]](list)
    for path in paths:
        if not (services.root / path).is_symlink():
            text = (services.root / path).read_bytes().decode(errors="replace")
            by_path[path] = list(functions_in(path, text))
            if path not in test_files:
                for function in by_path[path]:
                    by_name[function.owner if function.name == "__init__" else function.name].append(function)
    source = {function for functions in by_name.values() for function in functions}

    def reached(test: TestResult) -> Iterator[tuple[Function, float]]:
        name = re.split(r"::|\.", test.id.partition("[")[0])[-1]
        frontier = [function for function in by_path.get(test.path, ()) if function.name == name]
        for height, frame in enumerate(reversed(test.frames)):
            for function in by_path.get(frame.path, ()):
                if function.first <= frame.line <= function.last:
                    frontier.append(function)
                    yield function, 2 / (height + 1)
        seen = set(frontier)
        for depth in range(DEPTH):
            called = (
                function for each in frontier for used in each.uses for function in by_name.get(used, ())
            )
            frontier = [function for function in dict.fromkeys(called) if function not in seen]
            seen.update(frontier)
            yield from ((function, 0.7**depth) for function in frontier)

    scores = defaultdict[Function, float](float)
    said = defaultdict[Function, list[str]](list)
    for test in [test for test in tests if test.failing][:MOST_FAILURES]:
        for function, score in reached(test):
            if function in source and function.head and function.last - function.first < MOST_LINES:
                scores[function] += score
                said[function].append(test.message)
    passing = [test for test in tests if test.outcome == "passed"][:500]
    trusted = Counter(function for test in passing for function, _ in reached(test))
    words, files = set(re.findall(r"\w+", task.goal)), task.step.files if task.step else ()

    def suspicion(function: Function) -> float:
        named = 1 + (function.name in words) + (function.path in files)
        return scores[function] * named / math.sqrt(1 + trusted[function])

    ranked = sorted(scores, key=suspicion, reverse=True)[: services.options.suspects]
    return tuple(
        Suspect(function=function, failures=tuple(dict.fromkeys(said[function]))) for function in ranked
    )
