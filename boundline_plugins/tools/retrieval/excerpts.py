"""What a model is given. A retriever only points; the text is read from disk, if it may be seen."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import attrs

from boundline_core.api import (
    BoundlineError,
    ContextItem,
    EffectError,
    Match,
    Related,
    Retriever,
    Services,
    Task,
)
from boundline_plugins._shared.prompts.focus import failing_checks
from boundline_plugins._shared.sessions.initial_files import withheld
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.tools.retrieval import descriptions

MOST_FILES = 8
MOST_RELATED = 25  # of each kind
MOST_FAILURES = 3  # whose names are searched for, and the files that they add
MOST_BYTES = 1_000_000
LONGEST_LINE = 500
FILES_WITH_TEXT = 3  # in a tool's answer
SHORT_FILE = 60  # lines; it is given whole
BEST_FILE = 200  # the same, for the best of them
NEAR = 30  # lines between two matches, which are then given as one


def code(task: Task, services: Services) -> Iterator[ContextItem]:
    """Each file's best match comes before any file's second."""
    files = list(map(_joined, _found(task, services)))
    lines = {best.path: _lines(best.path, services) for best, *_ in files}
    whole = {
        path for rank, path in enumerate(lines) if len(lines[path]) <= (SHORT_FILE if rank else BEST_FILE)
    }
    for number, matches in enumerate(itertools.zip_longest(*files)):
        for match in filter(None, matches):
            path, why = match.path, match.why or "the search found it"
            if path not in whole:
                text = "".join(lines[path][match.start - 1 : match.end])
                yield ContextItem(origin=descriptions.place(match), path=path, text=text, why=why)
            elif lines[path] and not number:
                yield ContextItem(origin=path, path=path, text="".join(lines[path]), why=why)


def find_code(arguments: Mapping[str, Any], services: Services) -> str:
    def answer(services: Services) -> tuple[str, int]:
        files, parts = _search(arguments["query"], services), []
        for number, (best, *others) in enumerate(files):
            parts.append(f"{descriptions.place(best)}  ({best.why})".removesuffix("  ()"))
            if number < FILES_WITH_TEXT:
                parts.append("".join(_lines(best.path, services)[best.start - 1 : best.end][:SHORT_FILE]))
            parts += map(descriptions.place, others)
        return "\n".join(parts) or "Nothing matches. Try other words, or `search` for exact text.", len(files)

    return _remembered(f"find_code {gist(arguments['query'], 100)!r}", answer, services)


def related(arguments: Mapping[str, Any], services: Services) -> str:
    def answer(services: Services) -> tuple[str, int]:
        groups = descriptions.groups(services.get(Retriever).related(arguments["symbol"]))
        shown = {title: tuple(_shown(matches, services)) for title, matches in groups.items()}
        if not any(shown.values()):
            return "Nothing defines or calls that name. Try `find_code`, or `search` for exact text.", 0
        return "\n".join(descriptions.outline(Related(**shown), MOST_RELATED)), sum(map(len, shown.values()))

    return _remembered(f"related {gist(arguments['symbol'], 100)!r}", answer, services)


def _remembered(name: str, answer: Callable[[Services], tuple[str, int]], services: Services) -> str:
    def compute(services: Services) -> str:
        try:
            text, results = answer(services)
        except BoundlineError as error:
            raise EffectError(f"{error} Use `search` for exact text.") from error
        services.record("searched", f"{name}: {count(results, 'result')}")
        return text

    return services.remember(name, str, compute)


def _found(task: Task, services: Services) -> list[list[Match]]:
    """Search for the task, and apart from that for the failing tests, whose names would drown its words."""
    asked = " ".join(dict.fromkeys([task.step.intent if task.step else task.goal, task.goal]))
    names: list[str] = []
    for result in failing_checks(services):
        names += (test.id.rpartition("::")[2] for test in result.tests if test.failing)
    failures = " ".join(names[:MOST_FAILURES])
    for_task = _search(asked, services)
    for_failures = _search(failures, services)[:MOST_FAILURES] if failures else []
    in_turn: list[Match] = []
    for one, other in itertools.zip_longest(for_task, for_failures):
        in_turn += [*(one or ()), *(other or ())]
    return descriptions.by_file(in_turn, MOST_FILES)


def _search(query: str, services: Services) -> list[list[Match]]:
    return descriptions.by_file(
        _shown(services.get(Retriever).search(query, MOST_FILES), services), MOST_FILES
    )


def _joined(matches: Iterable[Match]) -> list[Match]:
    joined: list[Match] = []
    for match in matches:
        for number, each in enumerate(joined):
            if match.start - NEAR <= each.end and each.start - NEAR <= match.end:
                start, end = min(each.start, match.start), max(each.end, match.end)
                joined[number] = attrs.evolve(each, start=start, end=end)
                break
        else:
            joined.append(match)
    return joined


def _shown(matches: Iterable[Match], services: Services) -> Iterator[Match]:
    files = {path for path in services.files() if not path.startswith(".boundline/")}
    return (match for match in matches if match.path in files and not withheld(match.path, services))


def _lines(path: str, services: Services) -> list[str]:
    """Return a file's lines. It is masked as a whole, since a part of a key does not look like one."""
    file, text = services.root / path, ""
    with contextlib.suppress(OSError):
        if file.resolve() == file and file.stat().st_size <= MOST_BYTES:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
    if not text:
        return []
    safe = set(services.redactor.mask(text).split("\n"))
    lines = []
    for line in text.removesuffix("\n").split("\n"):
        masked = line if line in safe else services.redactor.mask(line)
        lines.append(f"{_cut(masked if masked in safe else '[secret]')}\n")
    return lines


def _cut(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} [This line was cut.]"
