"""Telling a test that crashed from one that found a wrong result."""

import functools
import re

from boundline_core.api import Invocation, TestReport, TestResult
from boundline_plugins._shared.runners.stand_ins.crashes import without_crashes_as_proof
from boundline_plugins._shared.runners.stand_ins.versions import whole
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.syntax import last_line, line_of
from boundline_plugins.runners.cargo.stubs.values import NO_VALUE

_TEST_FILE = re.compile(r"(^|/)(tests/.*|tests?|[^/]*_tests?)\.rs$")
_PANIC = re.compile(r"panicked at (\S+?\.rs):(\d+)")
_BY_ACCIDENT = re.compile(r"out of (bounds|range)|attempt to \w+|no entry found")


def judge_crashes(report: TestReport, invocation: Invocation) -> TestReport:
    is_crash = functools.partial(_is_crash, invocation)
    return without_crashes_as_proof(report, invocation, "rust", is_crash, _test_code)


def _is_crash(invocation: Invocation, test: TestResult) -> bool:
    """Return whether a test panicked in the source, or at a line of its own that checks nothing."""
    if NO_VALUE in test.message:
        return True
    if not (panic := _PANIC.search(test.message)):
        return "SIG" in test.message
    places = [each for each in test.frames if panic[1].endswith(each.path) or each.path.endswith(panic[1])]
    if not places:
        return "assertion" not in test.message
    source, line = Source.on_disk(invocation.root, places[-1].path), int(panic[2])
    if "::doc::" in test.id:
        return "assertion" not in test.message
    if not (_TEST_FILE.search(source.path) or _is_in_inline_test(source, line)):
        return True
    return bool(_BY_ACCIDENT.search(test.message)) and "assert" not in source.line(line)


def _is_in_inline_test(source: Source, line: int) -> bool:
    functions = filter(source.syntax.is_inline_test, source.syntax.find("function_item"))
    return any(line_of(each) <= line <= last_line(each) for each in functions)


def _test_code(source: Source) -> str:
    if _TEST_FILE.search(source.path):
        return source.text
    if "test" not in source.text:
        return ""
    functions = filter(source.syntax.is_inline_test, source.syntax.find("function_item"))
    return " ".join(whole(source.syntax, each) for each in functions)
