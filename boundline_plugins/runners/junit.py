"""The runner for any command that writes JUnit XML: where the check's `junit` says, or in a usual place."""

import re
from pathlib import Path

from boundline_core.api import Invocation, Runner, TestReport, hookimpl
from boundline_plugins._shared.runners import junit
from boundline_plugins._shared.runners.freshness import files_matching, note_earlier, written_since
from boundline_plugins._shared.runners.reports import MOST_REPORT_BYTES, OVERSIZED

_FOLDERS = ("reports", "test-results", "test-reports", "target/*-reports", "target/nextest")
_USUAL = (
    *("*junit*.xml", "TEST-*.xml", "*report.xml", "*results.xml", "build/*junit*.xml"),
    *(f"{folder}/**/*.xml" for folder in _FOLDERS),
    *("*/target/*-reports/*.xml", "build/test-results/**/*.xml", "*/build/test-results/**/*.xml"),
)
_TEST_SIDE = re.compile(r"(^|/)src/(test|\w+Test)/|(^|/)(phpunit\.xml(\.dist)?|\.rspec)$")


def instrument(invocation: Invocation) -> Invocation:
    note_earlier(invocation, "junit", _reports(invocation))
    return invocation


def read(invocation: Invocation) -> TestReport | None:
    named, found = invocation.check.junit, _reports(invocation)
    fresh = written_since(invocation, "junit", found)
    if not named:
        fresh = list(filter(_looks_like_junit, fresh))
    if not fresh and not named:
        return None
    if not fresh:
        stale = "; what is there is from an earlier run" if found else ""
        return TestReport(tests=(), fault=f"it wrote no test report at {named}{stale}")
    if sum(file.stat().st_size for file in fresh) > MOST_REPORT_BYTES:
        return TestReport(tests=(), fault=OVERSIZED, fallback=not named)
    try:
        tests = [test for file in fresh for test in junit.read_file(file, invocation)]
    except junit.BadReport as fault:
        return TestReport(tests=(), fault=str(fault), fallback=not named)
    return TestReport(tests=tuple(junit.numbered(tests)), fallback=not named)


def _reports(invocation: Invocation) -> list[Path]:
    if invocation.check.junit:
        return files_matching(invocation.cwd, [invocation.check.junit])
    if invocation.check.parallel:  # what appears in the usual places may be another check's
        return []
    return files_matching(invocation.cwd, _USUAL)


def _looks_like_junit(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"<testsuite" in stream.read(4096).replace(b"\0", b"")


@hookimpl
def boundline_runners() -> list[Runner]:
    return [
        Runner(
            name="junit", instrument=instrument, read=read, is_test=lambda path: bool(_TEST_SIDE.search(path))
        )
    ]
