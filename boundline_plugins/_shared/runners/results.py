"""Reading a check's results."""

from collections import Counter

from boundline_core.api import CheckResult, TestResult


def ids(result: CheckResult, *outcomes: str) -> list[str]:
    return [test.id for test in result.tests if test.outcome in outcomes]


def within(test: TestResult, target: str) -> bool:
    """Whether `target` names this test, or the class, file or folder that holds it."""
    target = target.rstrip("/")
    if target in (test.id, test.path) or (test.path or "").startswith(f"{target}/"):
        return True
    return test.id.startswith(tuple(target + separator for separator in ("::", ".", "[")))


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
