"""The controls that show a copy's failures and passes to be real, and what is left without a copy."""

import sys

import pytest
from support import (
    BROKEN,
    FAILING,
    FIX,
    FIXED,
    GREP,
    TESTS,
    UNITTEST,
    configure,
    ending,
    error,
    events,
    messages,
    run,
    writes,
)

PROVEN, CHECKED = (0, "completed", "proven"), (0, "completed", "checked")
BREAK = writes({"calc.py": BROKEN})
NEEDS_DATA = """\
import unittest
class Data(unittest.TestCase):
    def test_data(self):
        open("data/a").close()
"""
EDITED_TESTS = TESTS.replace("assertEqual", "assertAlmostEqual")
ONE_MORE = f"{TESTS}\n    def test_more(self):\n        self.assertEqual(double(3), 6)\n"


def places(project):
    """Where each check ran, and whether on all of its tests."""
    runs = [event["data"] for event in events(project, "result")]
    return [("copy" if ran["in_copy"] else "folder") + ("" if ran["partial"] else "*") for ran in runs]


def rules(result):
    return [(each["severity"], each["rule"]) for each in result.json["findings"]]


def check(project, *flags, command=UNITTEST):
    return project.boundline("check", "--only", f"--check={command}", "--json", *flags)


@pytest.fixture
def sound(calc):
    calc.write({"calc.py": FIXED})
    calc.commit()
    return calc


@pytest.fixture
def lacking(sound):
    """A project whose copies lack what a test needs."""
    sound.write({".gitignore": "data/\n__pycache__/\n", "data/a": "", "test_data.py": NEEDS_DATA})
    sound.commit()
    configure(sound, 'checkouts.leave_out = ["data"]')
    return sound


@pytest.fixture
def too_large(calc):
    calc.write({".gitignore": "big\n__pycache__/\n", "big": bytes(3_000_000)})
    calc.commit()
    configure(calc, "checkouts.max_mb = 1")
    return calc


def test_a_failure_in_the_users_folder_is_the_second_failure_and_spares_its_caches(calc):
    calc.write({"lib/a.py": "", "lib/__pycache__/kept.pyc": ""})
    assert ending(run(calc, FIX)) == PROVEN
    assert places(calc) == ["copy*", "folder", "copy*", "copy"]
    assert [path.name for path in calc.root.rglob("*.pyc")] == ["kept.pyc"]


def test_a_pass_of_source_that_was_seen_to_load_costs_no_run(sound):
    assert ending(run(sound, writes({"README": "Docs."}))) == CHECKED
    assert places(sound) == ["copy*", "copy*"]


@pytest.mark.parametrize(
    ("files", "command", "told"),
    [
        ({}, UNITTEST, "fails on test_data.Data.test_data"),
        ({"test_data.py": "open('data/a').close()\n" + TESTS}, UNITTEST, "fails on test_data"),
        ({}, "cat data/a", "No such file"),
        ({}, "sh data/a || exit 127", "cannot start"),
    ],
    ids=["a test", "a file of tests", "an exit status", "its program"],
)
def test_what_fails_only_in_the_checkout_stops_the_run_before_any_work(lacking, files, command, told):
    lacking.write(files)
    result = run(lacking, FIX, check=command)
    assert error(result) == (2, "checkout_unfaithful")
    assert told in result.json["error"]["message"]
    assert result.json["error"]["next_command"] == "boundline run --in-place"
    assert not events(lacking, "attempt.started")


def test_the_stopped_run_goes_on_in_place(lacking):
    run(lacking, writes({"README": "Docs."}))
    assert ending(lacking.boundline("run", "--in-place", "--json")) == CHECKED


def test_a_break_that_only_the_users_folder_shows_is_taken_back(sound):
    result = run(sound, BREAK, check=f"cd {sound.root} && {GREP}")
    assert result.exit_code == 1
    assert "In your own folder" in result.json["summary"]
    assert sound.read("calc.py") == FIXED


def test_that_control_survives_a_merge(sound):
    edit = writes({str(sound.root / "notes.md"): "Mine."})
    assert run(sound, BREAK + edit, check=f"cd {sound.root} && {GREP}").exit_code == 3
    assert sound.boundline("land").exit_code == 3
    assert sound.read("calc.py") == FIXED


def test_a_test_that_only_the_checkout_failed_before_is_not_tolerated_when_it_lands(lacking):
    lacking.write({"test_data.py": None, "test_calc.py": TESTS.partition("\n    def test_five")[0]})
    test = f"import calc\n{NEEDS_DATA}        assert calc.double(5) == 10\n"
    meanwhile = writes({str(lacking.root / "test_data.py"): test})
    result = run(lacking, BREAK + meanwhile, "--allow-old-failures")
    assert (result.exit_code, lacking.read("calc.py")) == (3, FIXED)
    assert "In your own folder" in result.json["summary"]


def test_that_control_survives_a_crash(sound):
    waits = "grep -q + calc.py && [ ! -e ~/killed ] && touch ~/killed && kill -9 $(cat ~/pid)"
    flags = sound.worker(BREAK), "--attempts=1", f"--check=cd {sound.root}; {waits}; {GREP}"
    with sound.start("run", "Break it", *flags) as process:
        (sound.home / "pid").write_text(str(process.pid))
        process.communicate()
    assert (sound.home / "killed").exists()
    assert sound.boundline("run").exit_code == 1
    assert sound.read("calc.py") == FIXED


def test_a_failing_check_that_tests_the_users_folder_costs_no_attempt(calc):
    result = run(calc, FIX, check=f"cd {calc.root} && grep -c 'n \\* 2' calc.py")
    assert error(result) == (2, "checkout_unfaithful")


def test_where_that_cannot_be_known_the_rejection_says_that_it_may_be_so(calc):
    result = run(calc, FIX, check=f"cd {calc.root} && {GREP}")
    assert rules(result) == [("blocker", "exit-status"), ("warning", "blind-check")]


@pytest.mark.parametrize(("is_blind", "expected"), [(False, CHECKED), (True, (3, "blocked", "unverified"))])
def test_a_branch_is_unverified_unless_the_check_notices_broken_source(sound, is_blind, expected):
    sound.git("config", "user.name", "A")
    sound.git("config", "user.email", "a@example.org")
    command = f"cd {sound.root} && {GREP}" if is_blind else GREP
    result = run(sound, writes({"calc.py": f"{FIXED}# A remark.\n"}), "--branch=mine", check=command)
    assert ending(result) == expected
    assert places(sound) == ["copy*"] * 3


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_edited_tests_that_a_blind_check_could_not_try_wait_for_a_person(sound, flags):
    edits = writes({"calc.py": f"{FIXED}# A remark.\n", "test_calc.py": ONE_MORE})
    result = run(sound, edits, *flags, check=f"cd {sound.root} && {GREP}")
    assert (result.exit_code, rules(result)) == (3, [("risk", "untried-tests")])


def test_check_credits_no_proof_from_an_unfaithful_copy(lacking):
    lacking.write({"calc.py": f"{FIXED}# A remark.\n"})
    result = check(lacking)
    assert (result.exit_code, result.json["proof"]) == (0, "checked")
    assert rules(result) == [("warning", "unfaithful-copy")]


def test_check_tolerates_no_old_failure_of_an_unfaithful_copy(lacking):
    lacking.write({"test_data.py": f"import calc\n{NEEDS_DATA}        assert calc.double(5) == 10\n"})
    lacking.write({"test_calc.py": TESTS.partition("\n    def test_five")[0]})
    lacking.commit()
    lacking.write({"calc.py": BROKEN})
    assert check(lacking, "--allow-old-failures").exit_code == 1


def test_check_tolerates_no_failure_that_the_users_own_folder_gave_the_base(sound):
    sound.write({"calc.py": BROKEN})
    assert check(sound, "--allow-old-failures", command=f"cd {sound.root} && {GREP}").exit_code == 1


def test_check_tolerates_a_real_old_failure(calc):
    calc.write({"calc.py": f"{BROKEN}# A remark.\n"})
    result = check(calc, "--allow-old-failures")
    assert (result.exit_code, rules(result)) == (0, [("warning", "old-failure")])


def test_without_a_copy_a_fix_in_place_is_checked_and_hides_nothing(too_large):
    ignore = f"{too_large.read('.gitignore')}lib/\n"
    edits = writes({"calc.py": FIXED, ".gitignore": ignore, "lib/a/b.py": ""})
    result = run(too_large, edits, "--in-place")
    assert (ending(result), rules(result)) == (
        CHECKED,
        [("warning", "no-copy"), ("observation", "not-measured")],
    )
    assert "lib/a/b.py" in result.json["changed"]
    assert "--in-place" not in result.stdout + result.stderr


def test_without_a_copy_check_tolerates_nothing_and_asks_about_edited_tests(too_large):
    too_large.write({"calc.py": f"{BROKEN}# A remark.\n"})
    result = check(too_large, "--allow-old-failures")
    assert (result.exit_code, FAILING in messages(result)) == (1, True)
    too_large.write({"calc.py": FIXED, "test_calc.py": ONE_MORE, "forgotten": ""})
    result = check(too_large, "--tracked")
    assert (result.exit_code, rules(result)[0]) == (3, ("risk", "untried-tests"))
    assert "--in-place" not in result.stdout + result.stderr


def test_probe_says_whether_a_checkout_can_be_made(too_large):
    def problems(*flags):
        return [each["code"] for each in too_large.boundline("probe", "--json", *flags).json["missing"]]

    assert "checkout_too_large" in problems()
    assert "checkout_too_large" not in problems("--in-place")
    assert not (too_large.home / ".cache/boundline/checkouts").exists()


def test_a_receipt_is_repeated_in_a_copy_and_only_a_failure_in_the_users_folder(lacking):
    command = "pwd >> ~/places; test -e data/a"
    assert run(lacking, writes({"README": "Docs."}), "--in-place", check=command).exit_code == 0
    (lacking.home / "places").unlink()
    assert lacking.boundline("evidence", "verify", "--rerun").exit_code == 0
    first, second = (lacking.home / "places").read_text().split()
    assert (first != str(lacking.root), second) == (True, str(lacking.root))


def test_a_workers_write_through_a_shared_folder_waits_in_later_sessions_too(sound):
    sound.write({".gitignore": ".venv/\n", ".venv/lib/a.py": ""})
    configure(sound, 'checkouts.share = [".venv"]')
    result = run(sound, writes({".venv/lib/hook.pth": "", "README": "Docs."}), check=GREP)
    assert (result.exit_code, rules(result)) == (3, [("risk", "environment")])
    assert run(sound, writes({"README": "More."}), check=GREP).exit_code == 3


def test_a_run_can_start_on_a_build_that_fails_over_the_code(calc):
    build = f"{GREP} || {{ echo calc.py:2:12: error; false; }}"
    calc.write({".boundline/config.toml": f"checks = [{{ command = 'true', prepare = '''{build}''' }}]\n"})
    assert ending(run(calc, FIX, check=None)) == (0, "completed", "checked")


@pytest.fixture
def shy(calc):
    """One of its tests refuses a path with a hidden folder in it, as express does."""
    calc.write({"test_path.py": NEEDS_DATA.replace('open("data/a").close()', 'assert "/." not in __file__')})
    calc.commit()
    return calc


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_code_that_refuses_a_hidden_folder_gets_a_checkout_without_one(shy, flags):
    assert ending(run(shy, writes({"calc.py": FIXED, "test_calc.py": EDITED_TESTS}), *flags)) == PROVEN


def test_the_next_session_begins_outside_the_hidden_folder(shy):
    run(shy, FIX)
    run(shy, writes({"README.md": "# Calc\n"}))
    assert "checkout_moved" not in [event["data"].get("reason") for event in events(shy, "state.changed")]


def test_check_blames_no_edited_test_for_a_hidden_folder(shy):
    shy.write({"calc.py": FIXED, "test_calc.py": EDITED_TESTS})
    result = check(shy)
    assert (result.json["proof"], rules(result)) == ("proven", [])


def test_check_blames_no_edited_test_for_what_a_copy_lacks(lacking):
    lacking.write({"calc.py": f"{FIXED}# A remark.\n", "test_data.py": NEEDS_DATA.replace("close", "read")})
    result = check(lacking)
    assert ("risk", "untried-tests") in rules(result)
    assert "a copy does not treat test_data.Data.test_data as your folder does" in messages(result)


def test_what_a_copy_lacks_hides_no_weakened_test(lacking):
    weakened = {"calc.py": BROKEN, "test_calc.py": TESTS.replace("10", "7")}
    lacking.write(weakened | {"test_data.py": NEEDS_DATA.replace("close", "read")})
    assert f"The new source does not pass the old {FAILING}." in messages(check(lacking))


def test_a_spare_pool_that_cannot_be_used_is_not_held_against_it(shy, tmp_path):
    shy.env["TMPDIR"] = str(shy.root / "tmp")
    (shy.root / "tmp").mkdir()
    shy.write({".gitignore": "tmp/\n__pycache__/\n"})
    assert error(run(shy, FIX)) == (2, "checkout_unfaithful")
    shy.env["TMPDIR"] = str(tmp_path)
    assert ending(run(shy, FIX)) == PROVEN


def test_after_a_move_a_run_goes_on_with_its_own_session(shy):
    other_goal = f"cd {shy.root} && mkdir ../once && {sys.executable} -m boundline_core goal B"
    result = run(shy, FIX, check=f"({other_goal}) >&2; {UNITTEST}")
    assert (ending(result), result.json["goal"]) == (PROVEN, "Make double() right")
    assert shy.boundline("status", "--json").json["goal"] == "B"


def test_a_checkout_that_fails_elsewhere_too_goes_back_to_the_cache(lacking, tmp_path):
    assert error(run(lacking, FIX)) == (2, "checkout_unfaithful")
    assert str(lacking.home) in run(lacking, FIX, check="true").json["checkout"]
    assert not list(tmp_path.glob("boundline-cache-*/**/calc.py"))
