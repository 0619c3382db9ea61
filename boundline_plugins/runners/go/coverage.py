"""Which changed statements `go test` executed, by its cover profile."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from boundline_core.api import Invocation, Statement
from boundline_plugins._shared.runners.strength.changes import Changed, Doubt, changed_statements, describe
from boundline_plugins._shared.runners.strength.units import Point
from boundline_plugins._shared.source.files import Source

_BLOCK = re.compile(r"^(.+)/([^/\n]+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$", re.MULTILINE)
_TEST_CODE = re.compile(r"_test\.go$|(^|/)\w*(test|e2e)\w*/[^/]*\.go$")
_STARTS_ITSELF = re.compile(r'"os/exec"(?s:.*)os\.(Args\[0\]|Executable\()|testscript\.|reexec\.')
_NOTICES_COVERAGE = re.compile(rf"{_STARTS_ITSELF.pattern}|testing\.(AllocsPerRun|Cover)")
_STARTS_PROGRAMS = re.compile(r'"os/exec"|os\.StartProcess|/(icmd|gexec|testscript)"')
_FUNCTION = re.compile(r"(?m)^func (?:\([^)]*\) *)?(\w+)(.*(?:\n(?!func ).*)*)")
_TEST_MAIN = re.compile(r"^func TestMain\(.*?^}", re.MULTILINE | re.DOTALL)

_AFTER_TESTS = Doubt("TestMain may run it after Go has written its coverage")
_EXCLUDED = Doubt("this build leaves its file out")
_SUBPROCESS = Doubt("the tests may run it in another process")
_CRASHED = Doubt("a test program ended before it wrote its coverage")
_NO_BLOCK = Doubt("Go's coverage does not count it")
_NEEDS_A_RUN = Doubt("Go's coverage needs a run of its own here", pending=True)


class _Block(NamedTuple):
    start: Point
    end: Point
    has_run: bool


def orders(invocation: Invocation) -> dict[str, Any]:
    """Return the shim's settings. Tests that could notice coverage get none in the run that judges them."""
    folders = {str((invocation.root / each.path).parent) for each in changed_statements(invocation, "go")}
    is_trial = bool(folders and invocation.pending)
    sensitive = _folders_with(_NOTICES_COVERAGE, invocation) if folders and not is_trial else ()
    return {"watched": sorted(folders), "sensitive": sorted(sensitive), "is_trial": is_trial}


def statements(invocation: Invocation) -> tuple[Statement, ...]:
    files = sorted((invocation.scratch / "go-shim").glob("*.plan"))
    if not files:
        return ()
    return describe(changed_statements(invocation, "go"), _Coverage(files, invocation).has_run)


class _Coverage:
    """What every run of `go test` in one check saw."""

    def __init__(self, files: list[Path], invocation: Invocation) -> None:
        self._invocation = invocation
        self._plans = []
        self._blocks = defaultdict[Path, list[_Block]](list)
        for file in files:
            plan = json.loads(file.read_bytes())
            self._plans.append(plan)
            profile = file.with_suffix(".cover")
            text = profile.read_text(errors="replace") if profile.exists() else ""
            for package, name, *numbers in set(_BLOCK.findall(text)):
                line, column, end_line, end_column, count = map(int, numbers)
                block = _Block((line - 1, column - 1), (end_line - 1, end_column - 1), count > 0)
                folder = plan["packages"].get(package, {}).get("folder", package)
                self._blocks[Path(folder, name)].append(block)

    def has_run(self, changed: Changed) -> bool | Doubt | None:
        file = self._invocation.root / changed.path
        blocks = [block for block in self._blocks[file] if block.start <= changed.unit.start < block.end]
        if any(block.has_run for block in blocks):
            return True
        builds = list(self._builds(file))
        if not builds:
            modules = {_module(Path(plan["cwd"])) for plan in self._plans}
            return _EXCLUDED if _module(file.parent) in modules else None
        for plan, package in builds:
            if doubt := self._doubt(plan, package):
                return doubt
        if changed.unit.function in self._called_by_test_main:
            return _AFTER_TESTS
        is_linked = any(package in linked for plan, package in builds for linked in plan["programs"].values())
        return _NO_BLOCK if is_linked and not blocks else False

    def _builds(self, file: Path) -> Iterator[tuple[dict[str, Any], str]]:
        """Yield each run that compiles a file, with the name of its package."""
        for plan in self._plans:
            for name, package in plan["packages"].items():
                if package["folder"] == str(file.parent) and file.name in package["files"]:
                    yield plan, name

    def _doubt(self, plan: dict[str, Any], package: str) -> Doubt | None:
        testers = {name for name, linked in plan["programs"].items() if package in linked}
        if not testers.issubset(plan["covered"]):
            return _NO_BLOCK if self._invocation.pending else _NEEDS_A_RUN
        if testers.intersection(plan["crashed"]):
            return _CRASHED
        if any(plan["packages"][name]["folder"] in self._starting_themselves for name in testers):
            return _SUBPROCESS
        is_in_a_program = any(package in each["links"] for each in plan["packages"].values())
        return _SUBPROCESS if is_in_a_program and self._starting_programs else None

    @functools.cached_property
    def _called_by_test_main(self) -> set[str]:
        """The functions that a `TestMain` may reach once the tests have run."""
        names = set()
        for _, text in _test_code(self._invocation):
            for main in _TEST_MAIN.findall(text):
                late = [*re.findall(r"\bdefer .*", main), main.partition(".Run()")[2]]
                names.update(re.findall(r"(\w+)\(", " ".join(late)))
        return _with_callees(names - {"Exit"}, self._invocation)

    @functools.cached_property
    def _starting_themselves(self) -> set[str]:
        return _folders_with(_STARTS_ITSELF, self._invocation)

    @functools.cached_property
    def _starting_programs(self) -> set[str]:
        return _folders_with(_STARTS_PROGRAMS, self._invocation)


def _with_callees(names: set[str], invocation: Invocation) -> set[str]:
    """Return these functions and those that they may reach, going by names alone."""
    callees = defaultdict[str, set[str]](set)
    for path in invocation.files if names else ():
        if path.endswith(".go") and "vendor/" not in path:
            for name, body in _FUNCTION.findall(Source.on_disk(invocation.root, path).text):
                callees[name].update(re.findall(r"(\w+)\(", body))
    reached, waiting = set(names), list(names)
    while waiting:
        new = callees[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def _folders_with(pattern: re.Pattern[str], invocation: Invocation) -> set[str]:
    """Return the folders in which the tests, or their helpers, have this pattern."""
    return {folder for folder, text in _test_code(invocation) if pattern.search(text)}


def _test_code(invocation: Invocation) -> Iterator[tuple[str, str]]:
    """Yield the folder and the text of each file of tests or of their helpers."""
    for path in filter(_TEST_CODE.search, invocation.files):
        if "vendor/" not in path:
            yield str((invocation.root / path).parent), Source.on_disk(invocation.root, path).text


def _module(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / "go.mod").exists()), None)
