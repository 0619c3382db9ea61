"""JUnit XML as tools really write it: with what the tests printed, and with every try of a test."""

import pytest
from invoking import invoke
from support import BROKEN, FIX, ending, run

from boundline_plugins._shared.runners.results import settle_retries
from boundline_plugins.runners import junit

FAILS = '<testcase name="{}"><failure message="no"/></testcase>'.format
PASSES = '<testcase name="{}"/>'.format


def read(project, report, cwd=""):
    project.write({"made": report})
    command = f"cp {project.root}/made junit.xml"
    return invoke(junit.boundline_runners(), project, command, cwd=cwd)[1]["junit"]


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;", "#x1B"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_colours_and_control_characters_are_dropped(project, escape, encoding):
    report = (
        f'<?xml version="1.0" encoding="{encoding}"?><testsuite><testcase name="{escape}[1mcafé" time="1.5">'
        f"<failure>{escape}[31m7\0 != &#8;10{escape}[0m\x07</failure></testcase></testsuite>"
    )
    [test] = read(project, report.encode(encoding)).tests
    assert (test.id, test.message, test.seconds) == ("café", "7 != 10", 1.5)


def test_a_report_and_its_files_are_found_from_the_checks_folder(project):
    project.write({"api/t.php": ""})
    [test] = read(project, '<testsuite><testcase name="a" file="t.php"/></testsuite>', cwd="api").tests
    assert test.path == "api/t.php"


@pytest.mark.parametrize(
    ("cases", "exit_code", "expected"),
    [
        ([FAILS("a"), FAILS("a"), PASSES("a")], 0, {"a": ("passed", True)}),
        ([FAILS("a"), FAILS("a")], 1, {"a": ("failed", False)}),
        ([FAILS("a"), PASSES("a")], 1, {"a": ("failed", False)}),
        ([PASSES("a"), FAILS("a")], 0, {"a": ("passed", False), "a[2]": ("failed", False)}),
        ([FAILS("a"), FAILS("b"), PASSES("a")], 1, {"a": ("failed", True), "b": ("failed", False)}),
        (['<testcase name="a"><flakyFailure/></testcase>'], 0, {"a": ("passed", True)}),
        (['<testcase name="a"><failure/><rerunFailure/></testcase>'], 1, {"a": ("failed", False)}),
    ],
)
def test_the_exit_status_tells_a_retry_from_a_namesake(project, cases, exit_code, expected):
    report = settle_retries(read(project, f"<testsuite>{''.join(cases)}</testsuite>"), exit_code)
    assert {test.id: (test.outcome, test.flaky) for test in report.tests} == expected


def test_a_test_that_passes_on_a_retry_is_a_warning_and_no_proof(project):
    script = f"""
        grep -q 'n \\* 2' calc.py && retry='{PASSES("double")}'
        echo '<testsuite>{FAILS("double")}'"$retry</testsuite>" > junit.xml
        test -n "$retry"
    """
    project.write({"calc.py": BROKEN, "tests/run.sh": script, ".gitignore": "junit.xml\n"})
    project.commit()
    result = run(project, FIX, check="sh tests/run.sh")
    assert ending(result) == (0, "completed", "checked")
    assert ("warning", "flaky") in [(each["severity"], each["rule"]) for each in result.json["findings"]]
