"""Giving a test the same id in every run, though its name holds a seed, a time, an address or a path.

Such a test keeps the name that it had in the check's first run. No other id is touched.
"""

import functools
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import attrs

from boundline_core.api import CheckRan, FileChange, PluginEvent, Services, TestReport, TestResult, top_of
from boundline_plugins._shared.runners.results import WHOLE_SUITE

_ROOT = "<root>"
#: These may be the same in two runs that follow each other, and differ in the next.
_CLOCK = r"""
    (?:\d{4}-\d\d-\d\d[T _])? \d\d?:\d\d:\d\d (?:[.,]\d+)?
    | \d{4}-\d\d-\d\d
    | (?<![^\W_]) [12]\d{9} (?:\.\d+)? (?![^\W_])
"""
_UNSTEADY = re.compile(
    rf"""
    (?:/private)? (?:{re.escape(tempfile.gettempdir())}|/tmp|/var/tmp|/var/folders) / [^\s\]]*
    | (?i: [0-9a-f]{{8}} (?:[-_][0-9a-f]{{4}}){{3}} [-_][0-9a-f]{{12}} | 0x[0-9a-f]{{4,}} )
    | {_CLOCK}
    | (?<![^\W_]) (?: (?=[a-f]*\d)[0-9a-f]{{12,}} | \d{{7,}} ) (?:\.\d+)? (?![^\W_])
    | (?<!\w) -? (?: \d+\.\d{{3,}} | \d{{4,}}(?:\.\d+)? | \d+(?:\.\d+)?(?=[ ]?ms\b) ) (?!\d)
    | (?<!\w) (?=[a-z]*\d)[0-9a-z]{{6,}} (?!\w)
    | (?i: (?<![a-z]) (?P<label> (?:seed|port|pid) [\W_]{{0,3}} ) \d+ )
    """,
    re.VERBOSE,
)
_BY_POSITION = re.compile(r"[\[-][A-Za-z_]\w*\d[\]-]")  # as pytest names a parameter that is too long


class NamesShifted(PluginEvent, source="services.checks", kind="shifted"):
    """These failing tests had other names when they ran again, and keep these ids."""

    tests: tuple[str, ...]


def findable(only: Sequence[TestResult]) -> tuple[TestResult, ...]:
    """Return what a runner can look for, to run these tests. One whose name may shift goes by its holder."""
    if any(test.id == WHOLE_SUITE for test in only):
        return ()
    wanted = {}
    for test in only:
        function, _, parameter = test.id.partition("[")
        holder, _, name = function.rpartition("::" if "::" in function else ".")
        if holder and _may_shift(name):
            wanted[holder] = test
        else:
            wanted[function if _may_shift(parameter) else test.id] = test
    return tuple(attrs.evolve(test, id=id) for id, test in wanted.items())


def with_steady_ids(
    report: TestReport, tree: str, earlier: Sequence[CheckRan], only: Sequence[TestResult], services: Services
) -> TestReport:
    """Return the report of a run on `tree`, with the ids that its tests had in the check's `earlier` runs."""
    tests = _without_folders(report.tests, services)
    whole = [ran for ran in earlier if not ran.partial]
    if whole:
        tests = _renamed(tests, tree, [whole[0], *whole[1:][-1:]], only, services)
    return attrs.evolve(report, tests=tuple(tests))


def _may_shift(name: str) -> bool:
    return _ROOT in name or bool(_UNSTEADY.search(name))


def _without_folders(tests: Sequence[TestResult], services: Services) -> Sequence[TestResult]:
    """Take out of the ids where the repository lies, which is another place in each checkout."""
    if not any(re.search(r"(?<![\w.])/\w", test.id) for test in tests):
        return tests
    depth = len(services.workspace.relative_to(top_of(services.workspace)).parts)
    tops: set[Path] = set()
    for folder in (services.root, services.workspace):
        top = (folder, *folder.parents)[depth]
        tops |= {top, top.resolve()}
    longest_first = sorted(map(str, tops), key=len, reverse=True)
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, longest_first))})(?![\w.])")
    return [attrs.evolve(test, id=pattern.sub(_ROOT, test.id)) for test in tests]


def _renamed(
    tests: Sequence[TestResult],
    tree: str,
    runs: Sequence[CheckRan],
    only: Sequence[TestResult],
    services: Services,
) -> Sequence[TestResult]:
    """Give each test with a new name the id of a missing one that differs only in what may shift."""
    known = {id for ran in runs for id in _ids_in(ran)} | {test.id for test in only}
    new = [test for test in tests if test.id not in known]
    if not any(_may_shift(test.id) or _BY_POSITION.search(test.id) for test in new):
        return tests

    present = {test.id for test in tests}
    shifted = {id for event in services.events_of(NamesShifted) for id in event.tests}
    missing: dict[str, TestResult] = {}
    unsteady: dict[str, TestResult] = {}
    for ran in runs:
        for test in ran.result.tests:
            if test.id in present:
                continue
            missing.setdefault(test.id, test)
            # A failure is always run again on the same files. One that kept its name there has a fixed name.
            may_shift = ran.tree == tree or test.id in shifted or re.search(_CLOCK, test.id, re.VERBOSE)
            if may_shift or not test.failing:
                unsteady.setdefault(test.id, test)
    if not missing:
        return tests

    old_ids = _pair(new, unsteady.values(), _written_in(services.change().files))
    unpaired = [test.id for test in new if test.id not in old_ids]
    taken = set(old_ids.values())
    old_ids |= _pair_long_paths(unpaired, [id for id in missing if id not in taken])
    if failures := [id for id in old_ids.values() if missing[id].failing and id not in shifted]:
        services.emit(NamesShifted(summary="", tests=tuple(failures)))
    return [attrs.evolve(test, id=old_ids.get(test.id, test.id)) for test in tests]


def _pair(
    new: Collection[TestResult], missing: Iterable[TestResult], is_written: Callable[[str], bool]
) -> dict[str, str]:
    """Map new ids to missing ones of the same shape: first those with the same outcome, and then in order."""

    def mask(match: re.Match[str]) -> str:
        label = match["label"] or ""
        return match[0] if is_written(match[0].removeprefix(label)) else f"{label}#"

    alike = defaultdict(list)
    for test in missing:
        alike[test.path, _UNSTEADY.sub(mask, test.id)].append(test)
    old_ids = {}
    for outcome_must_match in (True, False):
        for test in new:
            candidates = [] if test.id in old_ids else alike[test.path, _UNSTEADY.sub(mask, test.id)]
            for index, old in enumerate(candidates):
                if old.outcome == test.outcome or not outcome_must_match:
                    old_ids[test.id] = candidates.pop(index).id
                    break
    return old_ids


def _pair_long_paths(new: Iterable[str], missing: Iterable[str]) -> dict[str, str]:
    """Map the ids of parameters that are spelt out as paths in one folder, and are too long in another."""
    by_function = defaultdict(list)
    for id in missing:
        by_function[id.partition("[")[0], _ROOT in id].append(id)
    old_ids = {}
    for id in new:
        candidates = by_function[id.partition("[")[0], _ROOT not in id]
        for index, old in enumerate(candidates):
            if _BY_POSITION.search(old if _ROOT in id else id):
                old_ids[id] = candidates.pop(index)
                break
    return old_ids


def _ids_in(ran: CheckRan) -> list[str]:
    """Return the ids of a run's tests, without the cost of parsing them."""
    report = ran.data["result"].get("report")
    return [test["id"] for test in report["tests"]] if report else []


def _written_in(files: Iterable[FileChange]) -> Callable[[str], bool]:
    """Return a test for whether these files spell a value out. If so, it is an edit that changed the name."""
    text = "\n".join(side.decode(errors="replace") for file in files for side in (file.old, file.new) if side)
    words = set(re.findall(r"[^\W_]+", text))

    @functools.cache
    def is_written(value: str) -> bool:
        return value in words if value.isalnum() else value in text

    return is_written
