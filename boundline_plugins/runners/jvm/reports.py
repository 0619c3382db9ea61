"""Reading a JVM build's reports. An id is `MODULE/TASK:CLASS::name`, less the root and the usual task."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import attrs

from boundline_core.api import Invocation, Place, TestReport, TestResult
from boundline_plugins._shared.environments.documents import read_text
from boundline_plugins._shared.runners import junit
from boundline_plugins._shared.runners.reports import MOST_REPORT_BYTES, OVERSIZED

_SOURCES = (".java", ".kt", ".groovy", ".scala")
_FRAME = re.compile(r"^\s*at (?:\S*/)?([\w.$]+)\.[^.(]+\((\w+)\.\w+:(\d{1,9})\)", re.MULTILINE)
_QUALIFIED = re.compile(r"\w+(\.[\w$]+)+")
_WANTS_A_NAME = re.compile(r"NoSuch(Method|Field)|NoClassDefFound|ClassNotFound|Missing(Method|Property)")
#: What the tools list in the place of a test when a whole class fails.
_WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
_MOST_SELECTED = 500  # more might not fit on a command line, so then every test runs


class Suite(NamedTuple):
    """The tests of one module that one task runs."""

    module: str  # its folder in the workspace
    task: str  # "" for the usual one


class Selector(NamedTuple):
    """What a build tool must be told to run a test."""

    task: str
    type: str  # the outermost class, with its package
    method: str  # "" if only the whole class will do


def selector(test: TestResult, root: Path) -> Selector | None:
    """Return None if the report's names are not those of the source, as display names are not."""
    head, _, name = test.id.partition("::")
    task, _, type = head.rpartition("/")[2].rpartition(":")
    outer, method = type.partition("$")[0], name.removesuffix("()")
    if not (test.path and re.fullmatch(r"[\w.]+", outer)):
        return None
    is_plain = outer == type and method.isidentifier()
    is_method = is_plain and re.search(rf"\b(void|fun|def) {method}\(\)", read_text(root / test.path))
    return Selector(task, outer, method if is_method else "")


def selectors(invocation: Invocation) -> list[Selector]:
    """Return what selects the wanted tests, or nothing if all must run."""
    found = {selector(test, invocation.root) for test in invocation.only}
    return [] if None in found or len(found) > _MOST_SELECTED else sorted(filter(None, found))


def read_reports(
    files: Mapping[Path, Suite], invocation: Invocation, command: Callable[[Suite, Selector], str]
) -> TestReport:
    if sum(file.stat().st_size for file in files) > MOST_REPORT_BYTES:
        return TestReport(tests=(), fault=OVERSIZED)
    sources, tests = _Sources(invocation), []
    for file, suite in sorted(files.items()):
        try:
            listed = junit.read_file(file, invocation)
        except junit.BadReport as fault:
            return TestReport(tests=(), fault=str(fault))
        for test in _located(listed, file.stem.removeprefix("TEST-"), suite, sources):
            alone = selector(test, invocation.root) if test.failing else None
            tests.append(attrs.evolve(test, command=command(suite, alone)) if alone else test)
    return TestReport(tests=tuple(junit.numbered(tests)), ran_source=True)


def _located(tests: list[TestResult], named: str, suite: Suite, sources: "_Sources") -> Iterator[TestResult]:
    """Yield the tests of the report that is `named` after a class, each with its full id and its places."""
    prefix = posixpath.join(suite.module, f"{suite.task}:" if suite.task else "")
    for test in tests:
        type, _, name = test.id.partition("::")
        if type.startswith("Gradle Test "):  # its process died, as the exit status tells
            continue
        is_whole_class = name in (*_WHOLE_CLASS, type)
        path = sources.of_class(type, suite.module)
        if not (path or type == named or _QUALIFIED.fullmatch(type)):  # Surefire gives a class's display name
            path, type = sources.of_class(named, suite.module), f"{named}${re.sub('[/:]', ' ', type)}"
        test = attrs.evolve(test, id=f"{prefix}{type}::{name}", path=path)
        if test.failing:
            test = attrs.evolve(test, frames=sources.frames(test.message, suite.module))
        if test.failing and is_whole_class:
            yield attrs.evolve(test, id=prefix + type, outcome="unloadable", conclusive=False)
        else:  # it has been compiled, so an exception says as much as an assertion
            yield attrs.evolve(test, conclusive=test.failing and not _WANTS_A_NAME.search(test.message))


class _Sources:
    """Finds the file of a class."""

    def __init__(self, invocation: Invocation) -> None:
        self._by_name = defaultdict(list)
        for path in sorted(invocation.files):
            if path.endswith(_SOURCES):
                self._by_name[Path(path).stem].append(path)

    def find(self, package: str, name: str, module: str) -> str | None:
        paths = self._by_name.get(name, [])
        own = [path for path in paths if path.startswith(posixpath.join(module, "src/"))]
        ending = posixpath.join("/", package.replace(".", "/"), f"{name}.")
        in_package = [path for path in paths if ending in f"/{path}"]
        # Kotlin's folders need not follow its packages.
        found = [path for path in own if path in in_package] or in_package or own
        return found[0] if len(found) == 1 else None

    def of_class(self, type: str, module: str) -> str | None:
        package, _, name = type.partition("$")[0].rpartition(".")
        return self.find(package, name, module)

    def frames(self, stack: str, module: str) -> tuple[Place, ...]:
        places = []
        for type, name, line in reversed(_FRAME.findall(stack)):
            if path := self.find(type.rpartition(".")[0], name, module):
                places.append(Place(path=path, line=int(line)))
        return tuple(places)
