"""Reading JUnit XML in its many dialects. An id is `CLASSNAME::name`."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from boundline_core.api import Invocation, Place, TestResult
from boundline_plugins._shared.runners.reports import excerpt, own_path

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

#: A file's name in a tool's output, and its line if one follows.
PLACE = re.compile(r"""(?<![\w./@%+-])([\w./@%+-]{1,500}\.\w{1,6})(?:(?:", line |:\[?|\()(\d{1,9}))?""")
_SECONDS = re.compile(r"\d{1,9}(\.\d+)?([eE]-\d+)?")
_ENCODING = re.compile(rb"""\s*<\?xml [^>]*encoding=["']((?!(?i:utf))[\w-]+)""")
_FORBIDDEN = re.compile(
    r"(\x1b|&\#0*27;|&?\#x0*1b;?) \[ [\d;?]* [a-z]"  # a colour code, however its writer has escaped it
    r"| [\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"| &\#0*([0-8]|1[124-9]|2\d|3[01]|6553[45]); | &\#x0*([0-8bcef]|1[\da-f]|fff[ef]|d[89a-f][\da-f]{2});",
    re.VERBOSE | re.IGNORECASE,
)
#: How Surefire, and those that follow it, keep the failures of a test that was tried again.
_EARLIER_TRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_WANTS_A_NAME = re.compile(
    r"(Import|ModuleNotFound|Name|Attribute|Reference|NoMethod|Load|NoSuch\w+|NoClassDefFound)Error"
    r"|ClassNotFound|is not a (function|constructor)|undefined (method|function)|[Cc]annot find|not found"
    r"|unexpected keyword argument|Unresolved compilation"
)


class BadReport(Exception):
    """Says why a report cannot be relied on, as a `TestReport.fault`."""


def read_file(file: Path, invocation: Invocation) -> list[TestResult]:
    """Return the tests in one report. Several may have one id, until they are `numbered`."""
    from defusedxml import DefusedXmlException, ElementTree

    name = os.path.relpath(file, invocation.cwd) if file.is_relative_to(invocation.root) else file
    try:
        top = ElementTree.fromstring(_plain_text(file.read_bytes()))
    except DefusedXmlException:
        raise BadReport(f"its test report {name} declares XML entities, which are refused") from None
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        raise BadReport(f"its test report {name} was cut short or cannot be read ({error})") from None
    for element in top.iter():
        element.tag = element.tag.rpartition("}")[2]
    if top.tag not in ("testsuites", "testsuite"):
        raise BadReport(f"its test report {name} is not JUnit XML")
    return _without_retries(_tests(top, invocation))


def _plain_text(content: bytes) -> str:
    """Return a report without colour codes and the other characters that XML forbids, and tests print."""
    declared = _ENCODING.match(content)
    text = content.decode(declared[1].decode() if declared else json.detect_encoding(content), "replace")
    return _FORBIDDEN.sub("", text).lstrip()


def _without_retries(tests: Iterable[TestResult]) -> list[TestResult]:
    """Join each failure with the later entries of its name, up to one that passes.

    That may as well be another test of the same name, so it stays a failure until the exit status is known.
    """
    joined: list[TestResult] = []
    failed: dict[tuple[str, str | None], int] = {}
    for test in tests:
        key = test.id, test.path
        if key not in failed or test.outcome not in ("passed", "failed"):
            if test.outcome == "failed":
                failed[key] = len(joined)
            joined.append(test)
        elif test.outcome == "passed":
            index = failed.pop(key)
            joined[index] = attrs.evolve(joined[index], flaky=True)
    return joined


def _tests(top: "Element", invocation: Invocation) -> Iterator[TestResult]:
    pending = [(top, "")]
    for suite, outer in pending:
        name = "::".join(filter(None, [outer, suite.get("name") if suite.tag == "testsuite" else ""]))[-500:]
        pending += [(inner, name) for inner in suite.iterfind("testsuite")]
        yield from (_test(case, suite, name, invocation) for case in suite.iterfind("testcase"))
        claims_failure = any(suite.get(key, "").strip("0") for key in ("errors", "failures"))
        empty = suite.find("testcase") is None and suite.find("testsuite") is None
        if (problem := _problem(suite)) is not None or (claims_failure and empty):
            text = "" if problem is None else _text(problem)
            yield TestResult(id=name or "testsuite", outcome="unloadable", message=excerpt(text))


def _test(case: "Element", suite: "Element", suite_name: str, invocation: Invocation) -> TestResult:
    name, problem = case.get("name", "").strip(), _problem(case)
    file = case.get("file") or suite.get("file")
    seconds = _SECONDS.fullmatch(case.get("time", "").replace(",", ""))
    test = TestResult(
        id="::".join(filter(None, [case.get("classname", "").strip() or suite_name, name])),
        outcome="passed",
        path=_own(file, invocation) if file else None,
        seconds=float(seconds[0]) if seconds else 0,
    )
    if problem is None:
        status = case.get("status", "").lower()
        if status in ("fail", "failed", "error"):
            return attrs.evolve(test, outcome="failed")
        if case.find("skipped") is not None or status in ("notrun", "disabled", "skipped"):
            return attrs.evolve(test, outcome="skipped")
        return attrs.evolve(test, flaky=any(child.tag in _EARLIER_TRIES for child in case))
    text = _text(problem)
    printed = "\n".join(case.findtext("system-out", "").strip().splitlines()[-15:])  # all that CTest says
    test = attrs.evolve(test, message=excerpt(text or printed), frames=frames_in(text, invocation))
    if problem.get("message") == "collection failure":  # pytest's word for a file that does not load
        return attrs.evolve(test, id=name, outcome="unloadable")
    conclusive = problem.tag == "failure" and not _WANTS_A_NAME.search(f"{problem.get('type')} {text}")
    return attrs.evolve(test, outcome="failed", conclusive=conclusive)


def frames_in(text: str, invocation: Invocation) -> tuple[Place, ...]:
    """Return the places in the project that a failure's text names."""
    places = dict.fromkeys(place for place in PLACE.findall(text[:20_000]) if place[1])
    frames = [Place(path=path, line=int(line)) for each, line in places if (path := _own(each, invocation))]
    if re.search(r"^\s+at ", text, re.MULTILINE):  # such a stack has its innermost frame first
        frames.reverse()
    return tuple(frames)


def _problem(element: "Element") -> "Element | None":
    return next((child for child in element if child.tag in ("failure", "error")), None)


def _text(problem: "Element") -> str:
    message, body = problem.get("message", "").strip(), (problem.text or "").strip()
    return body if message in body[: len(message) + 200] else f"{message}\n{body}"


def _own(name: str, invocation: Invocation) -> str | None:
    file = invocation.cwd / name
    # Unlike `Path.is_file`, this does not mind a name that is too long.
    return own_path(file, invocation.root) if os.path.isfile(file) else None  # noqa: PTH113


def numbered(tests: Iterable[TestResult]) -> Iterator[TestResult]:
    """Tests may share a name, and each of them is expected."""
    seen = Counter[str]()
    for test in tests:
        seen[test.id] += 1
        yield test if seen[test.id] == 1 else attrs.evolve(test, id=f"{test.id}[{seen[test.id]}]")
