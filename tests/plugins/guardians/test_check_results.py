"""What two runs of a check, before the work and after it, make of a change."""

import pytest

from boundline_core.api import Check, CheckResult, TestReport, TestResult
from boundline_plugins.guardians.checks.comparison import Baseline, Comparison
from boundline_plugins.guardians.checks.expected_tests import missing_tests
from boundline_plugins.guardians.checks.failures import failures, fault
from boundline_plugins.guardians.checks.sides import Sides

OUTCOMES = {"+": "passed", "-": "failed", "?": "skipped", "!": "unloadable"}


def result(tests, exit_code=None, command="test", fault=""):
    """Each word of `tests` is a sign from `OUTCOMES` and an id. None stands for no report."""
    found = [
        TestResult(id=word[1:], outcome=OUTCOMES[word[0]], path="t.py") for word in (tests or "").split()
    ]
    return CheckResult(
        command=command,
        tree="tree",
        exit_code=int(any(test.failing for test in found)) if exit_code is None else exit_code,
        output="",
        seconds=0,
        report=None if tests is None else TestReport(tests=tuple(found), fault=fault),
    )


def compared(before, now):
    return Comparison(Check(command=now.command), Baseline(before, frozenset(), frozenset()), now, ())


def said(findings):
    return [f"{each.severity} {each.rule}" for each in findings]


@pytest.mark.parametrize(
    ("before", "now", "tolerant", "expected"),
    [
        (result("-a"), result("+a"), False, []),
        (result("-a"), result("-a"), False, ["blocker old-failure"]),
        (result("-a"), result("-a", exit_code=0), False, ["blocker old-failure"]),
        (result("-a"), result("+a", exit_code=1), False, ["blocker exit-status"]),
        (result("-a !b"), result("-a !b"), True, ["warning old-failure"]),
        (result("-a +b"), result("-a -b"), True, ["blocker new-failure", "warning old-failure"]),
        (result("-a"), result("+a", exit_code=1), True, ["blocker exit-status"]),
        (result("-a"), result("-a", exit_code=2), True, ["warning old-failure", "blocker exit-status"]),
        (
            result("-a"),
            result("-a", command="test && lint"),
            True,
            ["warning old-failure", "warning not-run"],
        ),
        (result(None, exit_code=1), result(None, exit_code=1), True, ["warning old-failure"]),
    ],
    ids=[
        "mended",
        "still failing",
        "the exit status hides a failure",
        "the exit status alone objects",
        "tolerated",
        "tolerance does not cover a new failure",
        "nor the rest of a chain",
        "nor another exit status",
        "what did not run is told",
        "a check without a report is tolerated whole",
    ],
)
def test_the_exit_status_and_the_report_must_both_pass(before, now, tolerant, expected):
    assert said(failures(compared(before, now), tolerant=tolerant)) == expected


@pytest.mark.parametrize(
    ("now", "told"),
    [
        (result(None), "no longer gives a test report"),
        (result(None, exit_code=127), "cannot start"),
        (result("+a", fault="it was cut short"), "is at fault: it was cut short"),
    ],
)
def test_a_run_without_a_whole_report_is_no_pass(now, told):
    finding = fault(result("+a -b"), now)
    assert (finding.severity, finding.message) == ("blocker", f"`test` {told}.")


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("+a -b", "+a +b", []),
        ("+a -b", "+a", ["blocker missing"]),
        ("+a -b", "+a ?b", ["blocker missing"]),
        ("+a[1]", "+a[2]", []),
        ("+a[1] +a[2]", "+a[3]", ["blocker missing"]),
        ("-a[1]", "+a[2]", ["blocker missing"]),
        ("+a", "+a ?b", ["warning never-ran"]),
        ("!t.py", "+t.py::a ?t.py::b", ["risk skipped"]),
    ],
)
def test_with_the_tests_untouched_each_of_them_is_owed(before, now, expected):
    assert said(filter(None, [missing_tests(compared(result(before), result(now)), Sides({}))])) == expected
