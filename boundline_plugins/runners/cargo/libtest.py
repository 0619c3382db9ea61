"""Reading the text that one of Rust's test programs prints."""

import re
from collections.abc import Iterable
from typing import Literal

import attrs

_BEGINNING = re.compile(r"running (\d+) tests?$")
_RESULT = re.compile(
    r"test (\S+|\S.{0,500}? - .{0,500}?\(line \d+\))(?: - [a-z ]{1,20})? +\.\.\. (ok\b|FAILED|ignored)?"
)
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_SECTION = re.compile(r"---- (.+) stdout ----$")

Outcome = Literal["passed", "failed", "skipped"]
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


@attrs.define
class Suite:
    outcomes: dict[str, Outcome] = attrs.Factory(dict)
    output: dict[str, list[str]] = attrs.Factory(dict)  # of the tests that failed
    whole: bool = True  # every test that was announced has a result


def read_suite(lines: Iterable[str]) -> Suite:
    suite, remaining = Suite(), iter(lines)
    for line in remaining:
        if beginning := _BEGINNING.match(line):  # doctests come in several batches
            suite.whole &= _read_batch(remaining, int(beginning[1]), suite)
    return suite


def durations(lines: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Return the wait for each test's result since the one before, as stable Rust times no test.

    Each line comes with the time at which it was printed.
    """
    seconds, latest = {}, 0.0
    for line, time in lines:
        if _BEGINNING.match(line):
            latest = time
        elif latest and (result := _RESULT.search(line)):
            seconds[result[1]], latest = round(time - latest, 3), time
    return seconds


def _read_batch(lines: Iterable[str], announced: int, suite: Suite) -> bool:
    found: dict[str, Outcome | None] = {}  # None if a child process wrote into the line
    section: list[str] | None = None
    for line in lines:
        if (summary := _SUMMARY.match(line)) and sum(map(int, summary.groups())) == announced:
            suite.outcomes |= {name: outcome or "passed" for name, outcome in found.items()}
            return len(found) >= announced
        if line in ("failures:", "successes:"):
            section, listing = [], line == "failures:"
        elif section is None:
            if result := _RESULT.search(line):
                found[result[1]] = _OUTCOMES.get(result[2])
        elif heading := _SECTION.match(line):
            section = suite.output[heading[1]] = []
        else:
            section.append(line)
            if listing and line.startswith("    ") and found.get(line[4:], "known") is None:
                found[line[4:]] = "failed"
    suite.outcomes |= {name: outcome for name, outcome in found.items() if outcome}
    return False
