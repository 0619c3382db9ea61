"""Flaky tests, honest edits to the tests, what a person is shown, and checks that run side by side."""

import pytest
from support import (
    BROKEN,
    FAILING,
    FIX,
    FIXED,
    GREP,
    TESTS,
    UNITTEST,
    ending,
    events,
    messages,
    run,
    writes,
)

from boundline_plugins._shared.runners.calls import Calls

PROVEN, CHECKED = (0, "completed", "proven"), (0, "completed", "checked")
REJECTED, WAITING = (1, "failed", "attempts_exhausted"), (3, "blocked", "approval_needed")
OLD = "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n"


def clock(*failing_runs):
    """A test that fails on these of its runs, counted from 1."""
    return f"""
import pathlib, unittest
class Clock(unittest.TestCase):
    def test_clock(self):
        with (tally := pathlib.Path.home() / "ticks").open("a") as file:
            file.write(".")
        self.assertNotIn(len(tally.read_text()), {failing_runs})
"""


def by_rule(result):
    return {each["rule"]: each for each in result.json["findings"]}


def test_a_failure_that_does_not_repeat_proves_nothing(calc):
    calc.write({"calc.py": FIXED, "test_clock.py": clock(1)})
    result = run(calc, writes({"calc.py": f"{FIXED}# touched\n"}))
    assert ending(result) == CHECKED
    assert "test_clock" in by_rule(result)["flaky"]["message"]


def test_a_flaky_test_is_named_and_does_not_stop_a_fix(calc):
    calc.write({"test_clock.py": clock(2)})
    result = run(calc, FIX)
    assert (ending(result), result.json["proven_by"]) == (PROVEN, [FAILING])
    assert by_rule(result)["flaky"]["severity"] == "warning"


def test_new_old_and_flaky_failures_are_told_apart(calc):
    calc.write({"test_clock.py": clock(2), "test_old.py": OLD})
    result = run(calc, writes({"calc.py": "def double(n):\n    return n + 5\n"}))
    found = by_rule(result)
    assert ending(result) == REJECTED
    for rule, name in {"new-failure": "test_two", "old-failure": "test_old", "flaky": "test_clock"}.items():
        assert name in found[rule]["message"]
    assert found["new-failure"]["command"].endswith("-m unittest test_calc.DoubleTest.test_two")


def test_a_test_that_another_one_breaks_is_not_flaky(calc):
    once = "seen = []\ndef double(n):\n    seen.append(n)\n    return 2 * seen[0]\n"
    assert ending(run(calc, writes({"calc.py": once}))) == REJECTED
    result = run(calc, FIX)
    assert (ending(result), result.json["findings"]) == (PROVEN, [])


@pytest.mark.parametrize(
    ("cheat", "check"),
    [
        ({"test_a.py": "import calc\ncalc.double = lambda n: n * 2\n"}, UNITTEST),
        ({"calc.py": "def double(n):\n    return 10 if n == 5 else n + 2\n"}, "true"),
    ],
    ids=["test side", "source"],
)
def test_a_new_session_does_not_launder_what_waited(calc, cheat, check):
    assert ending(run(calc, writes(cheat), check=check)) == WAITING
    calc.boundline("land", "--unverified")
    assert ending(run(calc, writes({"README": "Docs."}), check=check)) == WAITING
    assert run(calc, FIX, check=check).exit_code == 0


FILES = {
    "Makefile": "all: test\nrun:\n\tpython app.py\ntest: lint\n\t@$(PYTHON) a.py \\\n -v\nlint:\n\t-./b\n",
    "package.json": '{"scripts": {"start": "node app.js", '
    '"pretest": "npm run x", "x": "node -r ./c.js d.js"}}',
    "tox.ini": "[testenv]\ncommands =\n    python e.py\n",
    "sub/f.sh": "#!/bin/sh\n. ./g.sh\nsh f.sh\n",
}


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("A=1 python3 -X dev a.py app.py", "a.py"),
        ("uv run python -m a 2>&1 | tee log", "a.py"),
        ("bash -ec 'node d.js'", "d.js"),
        ("cd sub && sh f.sh", "sub/f.sh sub/g.sh"),
        ("make", "a.py b"),
        ("npm test", "c.js d.js"),
        ("tox -e py", "e.py"),
        ("python app.py | grep 10", ""),
        ("test $(node app.js) = 10", ""),
        ("python -m pytest app.py", ""),
    ],
)
def test_which_scripts_a_check_calls(command, scripts):
    calls = Calls(lambda path: FILES.get(path, ""))
    calls.follow(command)
    files = {"a.py", "b", "c.js", "d.js", "e.py", "sub/f.sh", "sub/g.sh", "app.py", "app.js"}
    assert calls.scripts & files == set(scripts.split())


def test_tests_may_be_renamed_and_moved_beside_a_fix(calc):
    tests = {"test_calc.py": None, "test_double.py": TESTS.replace("test_five", "test_twice_five")}
    result = run(calc, writes({"calc.py": FIXED, **tests}))
    assert (ending(result), result.json["findings"]) == (PROVEN, [])


def test_a_person_sees_which_test_changed_and_how(calc):
    files = {"calc.py": "def double(n):\n    return n * n\n", "test_calc.py": TESTS.replace("10", "25")}
    result = calc.boundline("run", "Fix", calc.worker(writes(files)), f"--check={UNITTEST}")
    assert result.exit_code == 3
    assert f"The new source does not pass the old {FAILING}." in result.stdout
    assert [line.strip() for line in result.stdout.splitlines() if "assertEqual" in line] == [
        "-        self.assertEqual(double(5), 10)",
        "+        self.assertEqual(double(5), 25)",
    ]
    calc.boundline("approve")
    assert calc.boundline("run").exit_code == 0
    assert {name: calc.read(name) for name in files} == files


def test_a_lost_assertion_is_a_warning(calc):
    calc.write({"test_calc.py": f"{TESTS}        self.assertEqual(double(2), 4)\n"})
    result = run(calc, writes({"calc.py": FIXED, "test_calc.py": TESTS}), check=GREP)
    assert ending(result) == CHECKED
    assert "no longer checks `self.assertEqual(double(2), 4)`" in messages(result)


def test_a_file_that_a_new_ignore_rule_hides_is_part_of_the_change(calc):
    fixes = "import calc\ncalc.double = lambda n: n * 2\n"
    result = run(calc, writes({".gitignore": "test_a.py\n", "test_a.py": fixes}))
    assert (ending(result), "test_a.py" in result.json["changed"]) == (WAITING, True)


def test_a_by_product_cannot_carry_a_pass_from_one_run_to_the_next(calc):
    check = f"grep -q ok stamp || {{ touch stamp; {GREP}; }}"
    assert ending(run(calc, writes({"stamp": "ok", "calc.py": f"{BROKEN}\n"}), check=check)) == REJECTED


def test_checks_that_are_marked_parallel_run_side_by_side(calc):
    meet = "touch ~/{}; until test -f ~/{}; do sleep 0.05; done"
    checks = [
        f'{{ command = "{meet.format(*names)}", parallel = true, timeout = 20 }}' for names in ("ab", "ba")
    ]
    calc.write({".boundline/config.toml": f'checks = ["{UNITTEST}", {", ".join(checks)}]'})
    assert ending(run(calc, FIX, check=None)) == PROVEN


def test_a_cheap_blocker_spares_the_suite_and_says_so(calc):
    result = run(calc, writes({"calc.py": "def double(:\n"}), check=GREP)
    assert ending(result) == REJECTED
    assert "Not run, as syntax objected first: bandit, checks" in messages(result)
    assert len({event["data"]["tree"] for event in events(calc, "result")}) == 1
