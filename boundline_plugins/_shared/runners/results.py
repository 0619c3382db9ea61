"""Reading a check's results."""

import re
from collections import Counter

import attrs

from boundline_core.api import CheckResult, TestReport, TestResult

#: The id of what is `unloadable`, when the runner failed before it had found any test.
WHOLE_SUITE = "The test suite"
_NOISE = re.compile(
    r"0x[0-9a-fA-F]+|\b[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{12,}\b|\d+[.:]\d[\d.:]*|\d+ ?m?s\b|/tmp/\S+"
    r"|(?<=line )\d+|(?<=\w:)\d+"
)


def ids(result: CheckResult, *outcomes: str) -> list[str]:
    return [test.id for test in result.tests if test.outcome in outcomes]


def test_files(result: CheckResult) -> set[str]:
    """Return the files that have shown tests, and those that the runner loaded to serve them."""
    files = {test.path for test in result.tests if test.path and test.outcome != "unloadable"}
    return files.union(result.report.support) if result.report else files


def passed_on_retry(result: CheckResult) -> list[str]:
    return [test.id for test in result.tests if test.flaky and test.outcome == "passed"]


def settle_retries(report: TestReport, exit_code: int | None) -> TestReport:
    """Decide about the tests that are listed as failed and then as passed: was it one test, or two?

    It was one if the command passed, and two if nothing else made it fail. In doubt it fails, as no proof.
    """
    has_other_failure = any(test.failing and not test.flaky for test in report.tests)
    tests = []
    for test in report.tests:
        if not (test.failing and test.flaky):
            tests.append(test)
        elif exit_code == 0:
            tests.append(attrs.evolve(test, outcome="passed", conclusive=False, message="", frames=()))
        elif has_other_failure:
            tests.append(attrs.evolve(test, conclusive=False))
        else:
            tests.append(attrs.evolve(test, flaky=False))
    return attrs.evolve(report, tests=tuple(tests))


def within(test: TestResult, target: str) -> bool:
    """Whether `target` names this test, or the class, file or folder that holds it."""
    target = target.rstrip("/")
    if target in (test.id, test.path, WHOLE_SUITE) or (test.path or "").startswith(f"{target}/"):
        return True
    return test.id.startswith(tuple(target + separator for separator in ("::", ".", "[")))


def without_noise(text: str) -> str:
    """Blank what differs between two runs, or after an unrelated edit: times, addresses, line numbers."""
    return _NOISE.sub("#", text)


def counts(result: CheckResult) -> str:
    if result.exit_code is None:
        return "timed out"
    if result.report is None:
        return "passed" if result.passed else f"failed with exit status {result.exit_code}"
    found = Counter[str](test.outcome for test in result.tests)
    words = {"passed": "passed", "failed": "failed", "unloadable": "failed to load", "skipped": "skipped"}
    text = ", ".join(f"{found[outcome]:,} {word}" for outcome, word in words.items() if found[outcome])
    if result.report.fault:
        return f"{text or 'no test ran'}, but {result.report.fault}"
    if text and not result.passed and not (found["failed"] or found["unloadable"]):
        return f"{text}, but the exit status is {result.exit_code}"
    return text or "no test ran"
