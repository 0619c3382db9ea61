"""A crash over a stand-in shows nothing: a test that only calls the new code would crash there too."""

import re
from collections.abc import Callable, Iterable

import attrs

from boundline_core.api import Invocation, TestReport, TestResult
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.parsers import language_of

_MARK = "// Boundline's stand-ins: "
_MARKED = re.compile(rf"^{_MARK}(.*)", re.MULTILINE)


def mark(names: Iterable[str]) -> str:
    """Return the line that tells a run which names in a file are stand-ins."""
    return f"\n{_MARK}{' '.join(sorted(names))}\n"


def without_crashes_as_proof(
    report: TestReport,
    invocation: Invocation,
    language: str,
    is_crash: Callable[[TestResult], bool],
    test_code: Callable[[Source], str],
) -> TestReport:
    """Make the crashes inconclusive, if the `test_code` of any file names a stand-in."""
    crashes = {test for test in report.tests if test.conclusive and is_crash(test)}
    if not (crashes and invocation.only):
        return report
    paths = (path for path in invocation.files if language_of(path) == language)
    sources = [Source.on_disk(invocation.root, path) for path in paths]
    names = set(" ".join(line for source in sources for line in _MARKED.findall(source.text)).split())
    if not names or all(names.isdisjoint(re.findall(r"\w+", test_code(source))) for source in sources):
        return report
    tests = (attrs.evolve(test, conclusive=False) if test in crashes else test for test in report.tests)
    return attrs.evolve(report, tests=tuple(tests))
