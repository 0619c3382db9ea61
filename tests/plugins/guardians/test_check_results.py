"""What two runs of a check, before the work and after it, make of a change."""

import pytest
from judged import file_change
from recorded import result

from boundline_core.api import Check
from boundline_plugins.guardians.checks.comparison import Baseline, Comparison
from boundline_plugins.guardians.checks.expected_tests import edited_skips, missing_tests
from boundline_plugins.guardians.checks.failures import failures, fault
from boundline_plugins.guardians.checks.proof import evidence
from boundline_plugins.guardians.checks.questions import as_findings
from boundline_plugins.guardians.checks.sides import Sides
from boundline_plugins.guardians.checks.unreached import Unreached
from boundline_plugins.guardians.checks.unverified import unverified


def edited_tests(old="old", new="new"):
    return Sides({"t.py": file_change("t.py", old, new)}, old_tests={"t.py": old.encode()})


def compared(before, now):
    return Comparison(Check(command=now.command), Baseline(before, frozenset(), frozenset()), now, ())


def missing(before, now, sides):
    return as_findings(missing_tests(compared(before, now), sides))


def said(findings):
    return [f"{each.severity} {each.rule}" for each in findings if each]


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
        "fixed",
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
        ("+a[1] +a[2]", "+a[3]", ["risk missing"]),
        ("-a[1]", "+a[2]", ["risk missing"]),
        ("+a[1] +b", "", ["blocker missing"]),
        ("+a[1]", "?a[1]", ["blocker missing"]),
        ("+a", "+a ?b", ["warning never-ran"]),
        ("!t.py", "+t.py::a ?t.py::b", []),
        ("!t.py", "", ["blocker missing"]),
        ("+t.py::a", "!t.py", []),
        ("+a ?b", "+a", []),
    ],
)
def test_with_the_tests_untouched_each_of_them_is_expected(before, now, expected):
    assert said(missing(result(before), result(now), Sides({}))) == expected


@pytest.mark.parametrize(
    ("before", "now", "path", "expected"),
    [
        ("+a +b", "+a +c", "t.py", None),
        ("+a -b", "+a +c", "t.py", None),
        ("+a ?x.b", "+a ?y.b", "t.py", None),
        ("+a +b", "+a ?b", "t.py", "Now skipped: b."),
        ("+a +b", "+a ?c", "t.py", "Now skipped: c."),
        ("+a +b +c", "+a +d", "t.py", "Gone, with no successor: b, c."),
        ("+a -b", "+a +c", None, "These failed, and are gone: b."),
        ("+a", "+a ?b", "t.py", "New, but skipped, so they show nothing: b."),
    ],
    ids=[
        "renamed",
        "the old tests judge a failure",
        "a skipped test has moved",
        "skipped",
        "skipped under another name",
        "fewer",
        "no old test judges a doctest",
        "new and skipped",
    ],
)
def test_with_the_tests_edited_a_rename_is_harmless_and_a_loss_is_not(before, now, path, expected):
    found = missing(result(before, path=path), result(now, path=path), edited_tests())
    assert (" ".join(each.message for each in found) or None) == expected


@pytest.mark.parametrize(
    ("tests", "old", "new", "expected"),
    [
        ("+a", "def a(): assert 1", "def a(): assert 2", []),
        ("?a", "def a(): assert 1", "def a(): assert 2", ["warning never-ran"]),
    ],
)
def test_an_edit_to_a_skipped_test_is_warned_of(tests, old, new, expected):
    assert said(edited_skips([compared(result(tests), result(tests))], edited_tests(old, new))) == expected


def test_an_exit_status_proves_nothing():
    shown = evidence([compared(result(None, exit_code=1), result(None))], [])
    assert shown.proof == "checked"
    assert "exit status alone" in shown.summary


def test_tests_that_run_another_copy_are_named(tmp_path):
    now = result("+a", copies={"calc.py": "/installed/calc.py"})
    files, nothing = [file_change("calc.py", "", "x")], Unreached([], "", [])
    shown, _ = unverified(files, [compared(now, now)], nothing, tmp_path, in_session=True)
    assert shown.summary == "the tests ran /installed/calc.py, not the changed calc.py"
