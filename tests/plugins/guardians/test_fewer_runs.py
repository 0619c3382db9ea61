"""How many tests a verdict runs, and that nothing is lost by running fewer."""

import time

import pytest
from support import BROKEN, FIXED, PYTEST, UNITTEST, ending, messages, run, writes

NOTE = """\
import os


def note(name):
    with open(os.environ["RAN"], "a") as log:
        print(name, file=log)
"""
FIRST = """\
import unittest

import calc
from log import note


class First(unittest.TestCase):
    def test_two(self):
        note("two")
        self.assertEqual(calc.double(2), 4)
"""
LAST = """\
import os
import unittest

import calc
from log import note


class Last(unittest.TestCase):
    def test_zero(self):
        note("zero")
        self.assertFalse(os.path.exists(os.environ["RAN"] + ".down"))
        self.assertEqual(calc.double(2), 4)
"""
FIVE = "\n    def test_five(self):\n        self.assertEqual(calc.double(5), 10)\n"
REPORTS = '        open("report.txt", "w").write(str(os.getpid()))\n'
FIX_AND_TEST = writes({"calc.py": FIXED, "test_a.py": FIRST + FIVE})
REMARK = writes({"README.md": "# Calc\n"})
BOTH_RUNNERS = pytest.mark.parametrize("check", [PYTEST, UNITTEST])


@pytest.fixture
def suite(calc):
    """A project whose tests pass in spite of its bug, and note that they ran."""
    calc.env["RAN"] = str(calc.home / "ran")
    files = {"test_calc.py": None, "log.py": NOTE, "test_a.py": FIRST, "test_z.py": LAST}
    calc.write(files | {".gitignore": "local.txt\n__pycache__/\n", "local.txt": "1"})
    calc.write({".boundline/config.toml": 'version = 1\ndisable = ["guardians.bandit"]\n'})
    calc.commit()
    return calc


def runs_of(project, name="zero"):
    """How often a test has run since the last call."""
    log = project.home / "ran"
    names = log.read_text().split()
    log.write_text("")
    return names.count(name)


@BOTH_RUNNERS
def test_a_fix_with_a_new_test_runs_the_others_twice_and_the_next_change_once(suite, check):
    assert ending(run(suite, FIX_AND_TEST, check=check)) == (0, "completed", "proven")
    assert runs_of(suite) == 2
    assert ending(run(suite, REMARK, check=check)) == (0, "completed", "checked")
    assert runs_of(suite) == 1


@pytest.mark.parametrize("what", ["variable", "ignored file", "program", "module"])
def test_a_pass_is_forgotten_when_the_environment_changes(suite, what):
    (suite.home / "bin").mkdir()
    (suite.home / "lib").mkdir()
    suite.env["PYTHONPATH"] += f":{suite.home / 'lib'}"
    suite.env["PATH"] += f":{suite.home / 'bin'}"
    assert suite.boundline("check", f"--check={UNITTEST}").exit_code == 0
    runs_of(suite)
    if what == "variable":
        suite.env["CURRENCY"] = "EUR"
    elif what == "ignored file":
        suite.write({"local.txt": "2"})
    else:
        (suite.home / ("bin/tool" if what == "program" else "lib/tool.py")).touch()
    assert run(suite, REMARK).exit_code == 0
    assert runs_of(suite) == 2


def test_a_check_with_a_by_product_always_gets_a_real_baseline(suite):
    suite.write({"test_z.py": LAST + REPORTS})
    assert run(suite, FIX_AND_TEST).exit_code == 0
    result = run(suite, REMARK)
    assert result.exit_code == 0
    assert result.json["changed"] == ["README.md"]


def test_a_pass_of_check_is_the_baseline_of_a_run(suite):
    assert suite.boundline("check", f"--check={UNITTEST}").exit_code == 0
    runs_of(suite)
    assert run(suite, REMARK).exit_code == 0
    assert runs_of(suite) == 1


def test_a_failure_that_no_fingerprint_shows_is_not_held_against_the_work(suite):
    assert suite.boundline("check", f"--check={UNITTEST}").exit_code == 0
    (suite.home / "ran.down").touch()
    result = run(suite, REMARK, "--allow-old-failures")
    assert result.exit_code == 0
    assert "Tolerated, as failing before: test_z.Last.test_zero" in messages(result)


@BOTH_RUNNERS
def test_a_new_test_cannot_make_an_old_one_pass(suite, check):
    patch = "\n    def test_a(self):\n        calc.double = lambda n: 4\n        note('patch')\n"
    result = run(
        suite,
        writes(
            {
                "calc.py": BROKEN.replace("2", "3"),
                "test_a.py": FIRST.replace("    def test_two", patch + "\n    def test_two"),
            }
        ),
        check=check,
    )
    assert result.exit_code == 3
    assert "does not pass the old" in messages(result)


@BOTH_RUNNERS
def test_a_new_test_that_breaks_a_later_one_is_rejected(suite, check):
    leak = "\n    def test_with(self):\n        calc.double = abs\n        assert calc.double(1) == 1\n"
    result = run(suite, writes({"calc.py": FIXED, "test_a.py": FIRST + leak}), check=check)
    assert result.exit_code == 1
    assert "test_zero" in messages(result)


def test_a_new_test_that_spoils_a_fixture_for_the_next_one_is_rejected(suite):
    fixture = "import pytest\n\n\n@pytest.fixture(scope='module')\ndef cart():\n    return []\n"
    empty = "\n\ndef test_empty(cart):\n    assert cart == []\n"
    suite.write({"test_cart.py": fixture + empty})
    adds = "\n\ndef test_add(cart):\n    cart.append(1)\n    assert cart\n"
    result = run(suite, writes({"test_cart.py": fixture + adds + empty}), check=PYTEST)
    assert result.exit_code == 1
    assert "test_empty" in messages(result)


def test_a_test_that_the_remembered_pass_skipped_and_could_now_run_must_run(suite):
    condition = "os.path.exists(os.environ['RAN'] + '.up') and calc.ON"
    live = f"\n    def test_live(self):\n        if not ({condition}):\n"
    suite.write(
        {"calc.py": f"{BROKEN}ON = True\n", "test_z.py": f"{LAST}{live}            self.skipTest('')\n"}
    )
    suite.commit()
    assert suite.boundline("check", f"--check={UNITTEST}").exit_code == 0
    (suite.home / "ran.up").touch()
    assert run(suite, writes({"calc.py": f"{BROKEN}ON = False\n"})).exit_code == 1


def test_a_new_test_that_needs_its_place_keeps_it(suite):
    steps = (
        "import os\n\nFILE = os.environ['RAN'] + '.step'\n\n\ndef test_make():\n    open(FILE, 'w').close()\n"
    )
    remove = "\n\ndef test_remove():\n    os.remove(FILE)\n"
    suite.write({"test_steps.py": steps + remove})
    between = "\n\ndef test_is_there():\n    assert os.path.exists(FILE)\n"
    result = run(suite, writes({"calc.py": FIXED, "test_steps.py": steps + between + remove}), check=PYTEST)
    assert ending(result) == (0, "completed", "checked")


def test_a_new_test_that_fails_only_for_want_of_the_others_proves_nothing(suite):
    suite.write({"test_z.py": LAST + "        calc.seen = True\n"})
    after = "        calc.seen = True\n\n    def test_zz(self):\n        self.assertIn('seen', vars(calc))\n"
    assert ending(run(suite, writes({"calc.py": FIXED, "test_z.py": LAST + after}))) == (
        0,
        "completed",
        "checked",
    )


def test_a_retry_runs_the_rest_only_once_the_last_failure_passes(suite):
    tries = [f"def double(n):\n    return {value}\n" for value in ("n", "-n", "n * 2")]
    suite.write({"test_z.py": LAST.replace("self.assertEqual(calc.double(2), 4)", "")})
    worker = f"""
import pathlib
file, tries = pathlib.Path("calc.py"), {[BROKEN, *tries]!r}
file.write_text(tries[tries.index(file.read_text()) + 1])
"""
    assert run(suite, worker, attempts=3).exit_code == 0
    assert runs_of(suite) == 3  # the baseline, the first attempt and the last


def test_a_run_of_a_few_tests_loads_no_other_file(suite):
    suite.write({"test_z.py": LAST.replace("calc.double(2)", "4") + "\n\nnote('loaded')\n"})
    assert ending(run(suite, FIX_AND_TEST, check=PYTEST)) == (0, "completed", "proven")
    assert runs_of(suite, "loaded") == 2


def test_bytecode_of_unchanged_files_stays_between_sessions(suite):
    suite.env.pop("PYTHONDONTWRITEBYTECODE", None)
    seen = "\nnote(os.path.exists(__cached__) and os.stat(__cached__).st_ctime_ns)\n"
    suite.write({"test_z.py": LAST + seen})
    time.sleep(2)  # a newer file is copied again, as its status cannot yet be trusted
    assert run(suite, FIX_AND_TEST).exit_code == 0
    assert run(suite, REMARK).exit_code == 0
    (stamp,) = set((suite.home / "ran").read_text().split()) - {"two", "zero"}
    assert stamp.isdigit()


def two_packages(project):
    checks = []
    for name in ("cart", "shop"):
        files = {"calc.py": BROKEN, "log.py": NOTE, "test_a.py": FIRST.replace('"two"', repr(name))}
        project.write({f"{name}/{path}": text for path, text in files.items()})
        checks.append(f'{{ command = "{PYTEST}", cwd = "{name}", paths = ["{name}/"] }}')
    project.write({".boundline/config.toml": f"version = 1\nchecks = [{', '.join(checks)}]\n"})
    project.write(dict.fromkeys(["calc.py", "log.py", "test_a.py", "test_z.py"]))
    project.commit()


def test_a_check_runs_in_its_folder_and_only_if_its_paths_are_touched(suite):
    two_packages(suite)
    test = FIRST.replace('"two"', "'shop'") + FIVE
    result = run(suite, writes({"shop/calc.py": FIXED, "shop/test_a.py": test}), check=None)
    assert result.json["proven_by"] == ["shop/test_a.py::First::test_five"]
    assert runs_of(suite, "cart") == 0


@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_a_baseline_after_the_work_still_finds_the_by_products(suite, flags):
    two_packages(suite)
    suite.write({"shop/test_z.py": LAST + REPORTS})
    result = run(suite, writes({"shop/calc.py": FIXED}), *flags, check=None)
    assert result.exit_code == 0
    assert result.json["changed"] == ["shop/calc.py"]


def test_a_file_that_no_paths_match_calls_for_every_check(suite):
    two_packages(suite)
    suite.write({"README.md": "# Both\n"})
    assert suite.boundline("check").exit_code == 0
    assert set((suite.home / "ran").read_text().split()) == {"cart", "shop"}


@pytest.mark.parametrize("cwd", ["../up", "/tmp"])
def test_a_cwd_outside_the_workspace_is_refused(suite, cwd):
    suite.write(
        {".boundline/config.toml": f'version = 1\nchecks = [{{ command = "true", cwd = "{cwd}" }}]\n'}
    )
    result = suite.boundline("check")
    assert result.exit_code == 2
    assert "'cwd' must be a folder in the workspace" in result.stderr
