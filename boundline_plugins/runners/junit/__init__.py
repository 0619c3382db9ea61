"""The runner for any command that writes JUnit XML: where the check's `junit` says, or in a usual place."""

import glob
import json
import re
from pathlib import Path

from boundline_core.api import Invocation, Runner, TestReport, hookimpl
from boundline_plugins._shared.runners.reports import MOST_REPORT_BYTES, OVERSIZED
from boundline_plugins.runners.junit import reports

_FOLDERS = ("reports", "test-results", "test-reports", "target/*-reports", "target/nextest")
_GRADLE = ("build/test-results/**/*.xml", "*/build/test-results/**/*.xml")
_USUAL = (
    *("*junit*.xml", "TEST-*.xml", "*report.xml", "*results.xml", "build/*junit*.xml"),
    *(f"{folder}/**/*.xml" for folder in _FOLDERS),
    *("*/target/*-reports/*.xml", *_GRADLE),
)
_TEST_SIDE = re.compile(r"(^|/)src/(test|\w+Test)/|(^|/)(phpunit\.xml(\.dist)?|\.rspec)$")
_EARLIER = "junit-earlier.json"


def instrument(invocation: Invocation) -> Invocation:
    """Note the reports that are there already, so that none of them counts."""
    if re.search(r"\bgradlew?\b", invocation.command):  # it skips the tests while their reports are in place
        for name in _stamps(invocation.root, _GRADLE):
            (invocation.root / name).unlink()
    (invocation.scratch / _EARLIER).write_text(json.dumps(_stamps(invocation.root, _patterns(invocation))))
    return invocation


def read(invocation: Invocation) -> TestReport | None:
    root, named = invocation.root, invocation.check.junit
    earlier = json.loads((invocation.scratch / _EARLIER).read_bytes())
    stamps = _stamps(root, _patterns(invocation))
    fresh = [name for name, stamp in stamps.items() if earlier.get(name) != stamp]
    if not named:
        fresh = [name for name in fresh if _looks_like_junit(root / name)]
    if not fresh and not named:
        return None
    if not fresh:
        stale = "; what is there is from an earlier run" if stamps else ""
        return TestReport(tests=(), fault=f"it wrote no test report at {named}{stale}")
    if sum(stamps[name][0] for name in fresh) > MOST_REPORT_BYTES:
        return TestReport(tests=(), fault=OVERSIZED, fallback=not named)
    tests, fault = reports.read_files(fresh, root)
    return TestReport(tests=tests, fault=fault, fallback=not named)


def _patterns(invocation: Invocation) -> tuple[str, ...]:
    if invocation.check.junit:
        return (invocation.check.junit,)
    return () if invocation.check.parallel else _USUAL  # what appears there may be another check's


def _stamps(root: Path, patterns: tuple[str, ...]) -> dict[str, list[int]]:
    # Unlike `Path.glob`, this takes absolute patterns.
    names = {name for each in patterns for name in glob.glob(each, root_dir=root, recursive=True)}  # noqa: PTH207
    found = {name: (root / name).stat() for name in sorted(names) if (root / name).is_file()}
    return {name: [status.st_size, status.st_ino, status.st_ctime_ns] for name, status in found.items()}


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
