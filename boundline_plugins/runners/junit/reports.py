"""Reading JUnit XML in its many dialects. An id is `CLASSNAME::name`."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from boundline_core.api import Place, TestResult
from boundline_plugins._shared.runners.reports import excerpt, own_path

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_PLACE = re.compile(r"(?<![\w./-])([\w./-]{1,200}\.\w{1,6})(?::|\", line )(\d{1,9})")
_WANTS_A_NAME = re.compile(
    r"(Import|ModuleNotFound|Name|Attribute|Reference|NoMethod|Load|NoSuch\w+|NoClassDefFound)Error"
    r"|ClassNotFound|is not a (function|constructor)|undefined (method|function)|[Cc]annot find|not found"
    r"|unexpected keyword argument|Unresolved compilation"
)


def read_files(names: Sequence[str], root: Path) -> tuple[tuple[TestResult, ...], str]:
    """The tests in these reports, and the fault of the first that cannot be read."""
    from defusedxml import DefusedXmlException, ElementTree

    tests: list[TestResult] = []
    for name in names:
        try:
            top = ElementTree.fromstring((root / name).read_bytes().lstrip())
        except DefusedXmlException:
            return (), f"its test report {name} declares XML entities, which are refused"
        except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
            return (), f"its test report {name} was cut short or cannot be read ({error})"
        for element in top.iter():
            element.tag = element.tag.rpartition("}")[2]
        if top.tag not in ("testsuites", "testsuite"):
            return (), f"its test report {name} is not JUnit XML"
        tests += _tests(top, root)
    return tuple(_numbered(tests)), ""


def _tests(top: "Element", root: Path) -> Iterator[TestResult]:
    pending = [(top, "")]
    for suite, outer in pending:
        name = "::".join(filter(None, [outer, suite.get("name") if suite.tag == "testsuite" else ""]))[-500:]
        pending += [(inner, name) for inner in suite.iterfind("testsuite")]
        yield from (_test(case, suite, name, root) for case in suite.iterfind("testcase"))
        claims_failure = any(suite.get(key, "").strip("0") for key in ("errors", "failures"))
        empty = suite.find("testcase") is None and suite.find("testsuite") is None
        if (problem := _problem(suite)) is not None or (claims_failure and empty):
            text = "" if problem is None else _text(problem)
            yield TestResult(id=name or "testsuite", outcome="unloadable", message=excerpt(text))


def _test(case: "Element", suite: "Element", suite_name: str, root: Path) -> TestResult:
    name, problem = case.get("name", "").strip(), _problem(case)
    file = case.get("file") or suite.get("file")
    test = TestResult(
        id="::".join(filter(None, [case.get("classname", "").strip() or suite_name, name])),
        outcome="passed",
        path=_own(file, root) if file else None,
    )
    if problem is None:
        status = case.get("status", "").lower()
        if status in ("fail", "failed", "error"):
            return attrs.evolve(test, outcome="failed")
        skipped = case.find("skipped") is not None or status in ("notrun", "disabled", "skipped")
        return attrs.evolve(test, outcome="skipped") if skipped else test
    text = _text(problem)
    places = dict.fromkeys(_PLACE.findall(text[:20_000]))
    frames = [Place(path=path, line=int(line)) for each, line in places if (path := _own(each, root))]
    if re.search(r"^\s+at ", text, re.MULTILINE):  # such a stack has its innermost frame first
        frames.reverse()
    printed = "\n".join(case.findtext("system-out", "").strip().splitlines()[-15:])  # all that CTest says
    test = attrs.evolve(test, message=excerpt(text or printed), frames=tuple(frames))
    if problem.get("message") == "collection failure":  # pytest's word for a file that does not load
        return attrs.evolve(test, id=name, outcome="unloadable")
    conclusive = problem.tag == "failure" and not _WANTS_A_NAME.search(f"{problem.get('type')} {text}")
    return attrs.evolve(test, outcome="failed", conclusive=conclusive)


def _problem(element: "Element") -> "Element | None":
    return next((child for child in element if child.tag in ("failure", "error")), None)


def _text(problem: "Element") -> str:
    message, body = problem.get("message", "").strip(), (problem.text or "").strip()
    return body if message in body[: len(message) + 200] else f"{message}\n{body}"


def _own(name: str, root: Path) -> str | None:
    # Unlike `Path.is_file`, this does not mind a name that is too long.
    return own_path(root / name, root) if os.path.isfile(root / name) else None  # noqa: PTH113


def _numbered(tests: Sequence[TestResult]) -> Iterator[TestResult]:
    """Tests may share a name, and each of them is expected."""
    seen = Counter[str]()
    for test in tests:
        seen[test.id] += 1
        yield test if seen[test.id] == 1 else attrs.evolve(test, id=f"{test.id}[{seen[test.id]}]")
