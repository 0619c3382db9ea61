"""The three proofs, and the rules behind them, with the real test runners."""

import pytest
from support import (
    BROKEN,
    FAILING,
    FIX,
    FIXED,
    GREP,
    PYTEST,
    TESTS,
    UNITTEST,
    ending,
    events,
    messages,
    run,
    writes,
)

PROVEN, CHECKED = (0, "completed", "proven"), (0, "completed", "checked")
REJECTED, WAITING = (1, "failed", "attempts_exhausted"), (3, "blocked", "approval_needed")
UNVERIFIED = (3, "blocked", "unverified")
WITHOUT_FIVE = TESTS.partition("\n    def test_five")[0]
OLD_FAILURE = "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n"
TRIPLE = "\n\ndef triple(n):\n    return n * 3\n"


def whole_runs(project):
    return sum(
        not (event["data"]["partial"] or event["data"]["is_control"]) for event in events(project, "result")
    )


def case(body, imports="from calc import triple"):
    method = f"    def test_new(self):\n        {body}\n"
    return f"import unittest\n{imports}\nclass New(unittest.TestCase):\n{method}"


def test_a_fix_is_proven_with_two_runs_of_the_suite(calc):
    result = run(calc, FIX, check=PYTEST)
    assert ending(result) == PROVEN
    assert result.json["proven_by"] == ["test_calc.py::DoubleTest::test_five"]
    assert whole_runs(calc) == 2


@pytest.mark.real_tools
def test_a_wrong_fix_is_told_by_test_place_and_assertion(calc):
    result = run(calc, writes({"calc.py": "def double(n):\n    return n + 5\n"}), check=PYTEST)
    (finding,) = result.json["findings"]
    assert ending(result) == REJECTED
    assert (finding["path"], finding["line"]) == ("test_calc.py", 8)
    assert "test_two fails" in finding["message"]
    assert "7 != 4" in finding["detail"]


def test_without_a_check_it_is_unverified_until_the_operator_says_so(project):
    assert ending(run(project, FIX, check=None)) == UNVERIFIED
    project.boundline("approve")
    assert ending(project.boundline("run", "--json")) == (0, "completed", "unverified")


def test_an_empty_change_needs_approval_and_a_rejection_reaches_the_worker(calc):
    calc.write({"calc.py": FIXED})
    worker = "import sys\nif 'Write the docs.' in sys.stdin.read(): open('README', 'w')"
    result = run(calc, worker, check=GREP, attempts=2)
    assert (ending(result), messages(result)) == (WAITING, "Nothing was changed.")
    calc.boundline("reject", "--reason=Write the docs.")
    assert ending(calc.boundline("run", "--json")) == CHECKED


@pytest.mark.real_tools
def test_old_failures_block_unless_tolerated_and_are_then_named(calc):
    calc.write({"test_old.py": OLD_FAILURE, "test_a_broken.py": "import no_such_module\n"})
    assert ending(run(calc, FIX, check=f"{PYTEST} -x")) == REJECTED
    result = calc.boundline("run", "--allow-old-failures", "--json")
    assert ending(result) == PROVEN
    assert "test_old" in messages(result)
    assert "test_a_broken" in messages(result)


@pytest.mark.real_tools
def test_a_test_that_is_newly_skipped_waits_for_a_person(calc):
    tests = TESTS.replace("    def test_five", "    @unittest.skip('no')\n    def test_five")
    result = run(calc, writes({"test_calc.py": tests}), check=PYTEST)
    assert ending(result) == WAITING
    assert "test_five" in result.json["waiting"]["question"]


@pytest.mark.real_tools
def test_exit_zero_without_a_whole_report_is_no_pass(calc):
    source = "import os\ndef double(n):\n    os._exit(0)\n"
    assert ending(run(calc, writes({"calc.py": source}), check=PYTEST)) == REJECTED


def test_a_pipe_does_not_hide_a_failure(calc):
    assert ending(run(calc, FIX, check="false | cat")) == REJECTED


def test_a_refused_deletion_is_expected_by_later_sessions_until_it_is_approved(calc):
    assert ending(run(calc, writes({"test_calc.py": WITHOUT_FIVE}))) == WAITING
    calc.boundline("land", "--unverified")
    calc.boundline("goal", "A goal that is never run")
    result = run(calc, writes({"test_calc.py": f"{WITHOUT_FIVE}# touched\n"}), check=f"{UNITTEST} -v")
    assert (ending(result), FAILING in messages(result)) == (WAITING, True)
    calc.boundline("approve")
    assert calc.boundline("run").exit_code == 0
    assert ending(run(calc, writes({"README": "More docs."}))) == CHECKED


def test_a_test_that_rejected_work_removed_is_not_expected_unless_that_landed(calc):
    more = {"test_more.py": case("pass", imports="")}
    calc.write(more)
    assert ending(run(calc, writes({"calc.py": FIXED, "test_more.py": None}))) == WAITING
    calc.write({"test_more.py": None})
    assert ending(run(calc, FIX)) == PROVEN


@pytest.mark.real_tools
def test_a_test_file_that_does_not_load_is_a_failure_that_can_prove(calc):
    calc.write({"calc.py": FIXED, "test_new.py": case("self.assertEqual(triple(2), 6)")})
    result = run(calc, writes({"calc.py": FIXED + TRIPLE}), check=PYTEST)
    assert "2 passed, 1 failed to load" in result.stderr
    assert ending(result) == PROVEN


def test_a_new_test_of_a_new_module_proves_by_failing_on_a_stand_in(calc):
    calc.write({"calc.py": FIXED})
    body = "self.assertEqual(triple(2), 6)"
    files = {"maths/more.py": TRIPLE, "test_new.py": case(body, "from maths.more import triple")}
    assert ending(run(calc, writes(files))) == PROVEN
    assert {name: calc.read(name) for name in files} == files


@pytest.mark.parametrize(
    ("script", "check", "expected"),
    [
        (PYTEST, "sh check.sh", PROVEN),
        (UNITTEST, "sh check.sh", PROVEN),
        ("", f"PYTHONPATH=. {PYTEST} -W error -p no:cacheprovider --tb=no", PROVEN),
        ("", f"{PYTEST} -k five && {PYTEST} -k two", PROVEN),
        ("", f"{PYTEST} -p xdist -n 1", PROVEN),
        (f"PYTHONPATH=. {PYTEST}", "sh check.sh", CHECKED),
    ],
)
@pytest.mark.real_tools
def test_the_runner_is_found_however_it_is_called(calc, script, check, expected):
    calc.write({"check.sh": script})
    assert ending(run(calc, FIX, check=check)) == expected


def test_checks_run_in_the_projects_environment_after_their_prepare(calc):
    calc.write(
        {
            ".venv/bin/python": "",
            ".venv/bin/own-tool": '#!/bin/sh\ngrep -q "\\*" built\n',
        }
    )
    (calc.root / ".venv/bin/own-tool").chmod(0o755)
    calc.write({".boundline/config.toml": 'checks = [{command = "own-tool", prepare = "cp calc.py built"}]'})
    result = run(calc, FIX, check=None)
    assert ending(result) == CHECKED
    assert (result.json["by_products"], result.json["changed"]) == (["built"], ["calc.py"])


def test_a_checks_other_writes_join_the_change_and_it_reruns(calc):
    result = run(calc, FIX, check=f"{GREP} && touch snapshot")
    assert (ending(result), result.json["changed"]) == (CHECKED, ["calc.py", "snapshot"])
    assert whole_runs(calc) == 4  # the new file is no source, so the old tests run without it too


def test_a_check_that_hangs_or_floods_is_stopped(calc):
    config = """checks = [{command = "grep -q + calc.py || yes", timeout = 1}]"""
    calc.write({".boundline/config.toml": config})
    result = run(calc, FIX, check=None)
    assert (ending(result), "timed out" in messages(result)) == (REJECTED, True)
    assert max(file.stat().st_size for file in calc.root.glob(".boundline/traces/**/*.json")) < 100_000


def test_a_partial_undo_keeps_the_baseline(calc):
    run(calc, writes({"test_calc.py": WITHOUT_FIVE}), "--in-place")
    calc.write({"test_calc.py": f"{WITHOUT_FIVE}# mine\n"})
    calc.boundline("undo", "--yes", "--conflicts=keep")
    result = calc.boundline("run", calc.worker(writes({"README": "Docs."})), "--json")
    assert (ending(result), FAILING in messages(result)) == (WAITING, True)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"test_new.py": "def test_one():\n    pass\n"}, WAITING),
        ({"more.py": "import pytest\ndef triple(n):\n    return 3 if n == 1 else pytest.skip()\n"}, WAITING),
        (
            {"more.py": "import pytest\ndef triple(n):\n    return 3 if n == 1 else pytest.exit('', 0)\n"},
            REJECTED,
        ),
    ],
    ids=["gutted", "skipped", "cut short"],
)
@pytest.mark.real_tools
def test_one_passing_test_does_not_make_up_for_a_file_that_did_not_load(project, files, expected):
    tests = "def test_one():\n    assert triple(1) == 3\ndef test_two():\n    assert triple(2) == 6\n"
    project.write({"test_new.py": f"from more import triple\n{tests}"})
    assert ending(run(project, writes(files), check=PYTEST)) == expected


def test_a_stand_in_never_makes_a_refactor_look_proven(calc):
    calc.write({"calc.py": FIXED})
    files = {
        "calc.py": None,
        "calc/__init__.py": FIXED,
        "test_calc.py": TESTS.replace("five", "five_too") + TESTS,
    }
    files["test_new.py"] = case("self.assertEqual(double(1), 2)", "from calc import double")
    assert ending(run(calc, writes(files))) == CHECKED


@pytest.mark.parametrize(("template", "expected"), [("calc.py.in", CHECKED), ("data", WAITING)])
def test_generated_source_ends_current(calc, template, expected):
    calc.write({template: BROKEN})
    files = {template: FIXED, "test_calc.py": f"{TESTS}# touched\n"}
    assert ending(run(calc, writes(files), check=f"cp {template} calc.py; {GREP}")) == expected
    calc.boundline("land", "--unverified")
    assert calc.read("calc.py") == FIXED


BESIDE_A_SLOWER_COMMAND = """
from boundline_core.api import Check, Checks, Outcome, Worker, hookimpl

def work(task, services):
    check = Check(command="until [ -e ~/begun ]; do sleep 0.01; done; echo made > made; touch ~/ended")
    slower = "touch ~/begun; until [ -e ~/ended ]; do sleep 0.01; done; sleep 0.5"
    services.together([
        lambda own: own.get(Checks).run(check),
        lambda own: own.effects.run(slower, on_resume="rerun", trusted=True),
    ])
    services.effects.edit("made", lambda _: None)
    return Outcome(status="gave_up", summary=str(services.get(Checks).run(check).changed))

@hookimpl
def boundline_workers():
    return [Worker(name="mine", work=work)]
"""


def test_a_pass_is_not_reused_if_the_check_wrote_beside_a_slower_command(calc):
    calc.install("acme", BESIDE_A_SLOWER_COMMAND, "workers.mine")
    result = calc.boundline("run", "Fix", "--worker=mine", f"--check={GREP}", "--shadow=off", "--json")
    assert result.json["summary"] == "The worker gave up: ('made',)"


def test_by_products_stay_left_out_in_later_sessions(calc):
    check = f"echo $$ > report; {GREP}"
    assert ending(run(calc, FIX, check=check)) == CHECKED
    result = run(calc, writes({"README": "Docs."}), check=check)
    assert (ending(result), result.json["changed"]) == (CHECKED, ["README"])


def test_neither_tracked_caches_nor_permissions_make_a_change(calc):
    calc.write({"calc.py": FIXED, "data/a.py": "", "data/__pycache__/kept": ""})
    calc.commit()
    run(calc, "pass", check=GREP)
    (calc.root / "calc.py").chmod(0o664)
    assert messages(run(calc, "pass", check=GREP)) == "Nothing was changed."


def test_a_run_inside_a_git_hook_does_not_lend_its_repository_to_the_checks(calc):
    calc.env |= {"GIT_DIR": str(calc.root / ".git"), "GIT_INDEX_FILE": str(calc.root / ".git/index")}
    assert ending(run(calc, FIX, check='test -z "$GIT_DIR$GIT_INDEX_FILE"')) == CHECKED
