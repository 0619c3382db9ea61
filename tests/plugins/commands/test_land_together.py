import pytest
from goals import ABSOLUTE, RELY_ON_B, SAME, absolute, add, cases_of, column, doubled, set_up, work, worker
from support import ending, error, snapshot, writes

from boundline_core.api import CheckRan, read_events
from boundline_core.records.merge import merge


@pytest.fixture
def modules(project):
    return set_up(project)


def finished(project, *pythons):
    for python in pythons:
        add(project, python)
    work(project, "--jobs=2")


def land(project, *sessions):
    return project.boundline("land", *sessions, "--json")


def fits(result):
    return [part["fits"] for part in result.json["parts"]]


def test_results_land_on_one_run_of_the_suite_and_are_undone_together(modules):
    finished(modules, absolute("a"), absolute("b"))
    result = land(modules, "1", "2")
    assert (ending(result), fits(result)) == ((0, "completed", "proven"), [True, True])
    runs = CheckRan.among(read_events(modules.root / ".boundline/traces" / result.json["session"]))
    assert [len(ran.result.tests) for ran in runs if not ran.partial] == [4, 6]  # the first is the baseline
    assert (modules.read("a.py"), modules.read("b.py")) == (ABSOLUTE, ABSOLUTE)
    assert modules.boundline("evidence", "verify", result.json["evidence"]).exit_code == 0

    assert modules.boundline("undo", "--session=3", "--yes").exit_code == 0
    assert modules.git("status", "--porcelain", "--", "*.py", "docs") == ""
    assert column(modules.boundline("queue", "list", "--json"), "standing") == ["completed", "completed"]
    modules.git("checkout", "-b", "other")
    assert "you are now on other" in land(modules, "2", "1").json["waiting"]["question"]
    modules.git("checkout", "-")
    assert land(modules, "4").exit_code == 0

    before = snapshot(modules.root)
    assert land(modules, "1", "2").json["changed"] == ["a.py", "test_a.py"]
    assert snapshot(modules.root) == before
    assert modules.boundline("undo", "--session=1", "--yes").exit_code == 0
    assert (modules.read("a.py"), modules.read("b.py")) == (SAME, ABSOLUTE)
    assert column(work(modules), "standing") == ["undone", "landed"]


def test_the_one_that_does_not_fit_goes_back_with_the_failing_test(modules):
    finished(modules, absolute("b"), RELY_ON_B, absolute("c"))
    modules.boundline("checkpoint", "prune", "--yes")
    modules.write({"test_c.py": cases_of("c").replace("class Test(", "class Renamed(")})
    result = land(modules, "1", "2", "3")
    assert (result.exit_code, fits(result)) == (3, [True, False, True])
    assert [modules.read(f"{name}.py") for name in "abc"] == [SAME, ABSOLUTE, ABSOLUTE]
    assert result.json["next_command"].startswith("boundline revise")

    mend = "import sys\nassert 'test_minus' in sys.stdin.read() and 'abs' in open('b.py').read()\n"
    mend += writes({"a.py": "def f(x):\n    return +x\n"})
    revised = modules.boundline("revise", "Make it fit", "--session=2", worker(modules, mend), "--json")
    assert (revised.exit_code, modules.read("a.py")) == (0, "def f(x):\n    return +x\n")


def test_a_conflict_is_left_out_but_tests_that_are_added_at_one_place_are_not(modules):
    def change(source, **cases):
        return writes({"a.py": source, "test_a.py": cases_of("a", **cases)})

    first = change("def f(x):\n    x = abs(x)\n    return x\n", negative=(-2, 2))
    second = change("def f(x):\n    return round(x)\n", half=(1.2, 1))
    finished(modules, first, second, change("def f(x):\n    return int(x)\n", text=("'1'", 1)))
    result = land(modules, "1", "2", "3")
    assert fits(result) == [True, True, False]
    assert all(name in modules.read("test_a.py") for name in ("test_negative", "test_half"))
    assert modules.boundline("status", "--session=3", "--json").json["reason"] == "merge_conflict"


ASSERTION, TEST = b"    assert two\n", b"\n\ndef test_b():\n    assert three\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "added"),
    [
        (ASSERTION, TEST, ASSERTION + TEST),
        (TEST, ASSERTION, ASSERTION + TEST),
        (ASSERTION + TEST, b"    x\n" + TEST, None),
    ],
)
def test_no_addition_ends_up_inside_another(ours, theirs, added):
    old = b"def test_a():\n    assert one\n"
    assert merge(old, old + ours, old + theirs, keep_both=True) == (added and old + added)


def test_an_approval_holds_and_a_branch_leaves_the_files_alone(modules):
    finished(modules, doubled("a"), doubled("b"))
    assert error(land(modules, "1", "2")) == (2, "work_unverified")
    for session in "12":
        modules.boundline("approve", f"--session={session}")
    work(modules)
    assert land(modules, "1", "2", "--branch=both").exit_code == 0
    assert modules.git("show", "both:a.py", "both:b.py").count("2 * x") == 2
    assert modules.read("a.py") == SAME


def test_no_result_is_blamed_for_the_users_own_failure(modules):
    finished(modules, absolute("a"), absolute("b"))
    modules.write({"d.py": "def f(x):\n    return 0\n"})
    assert ending(land(modules, "1", "2")) == (1, "failed", "baseline_failed")
    assert column(modules.boundline("queue", "list", "--json"), "standing") == ["completed", "completed"]
    assert modules.read("a.py") == SAME


def test_a_landing_that_is_killed_is_taken_back_by_the_next_command(modules):
    finished(modules, absolute("a"), absolute("b"))
    modules.install("die", DIE_WHILE_LANDING, "observers.die")
    modules.write(
        {".boundline/config.toml": modules.read(".boundline/config.toml") + 'observers = ["die"]\n'}
    )
    with modules.start("land", "1", "2") as process:
        process.communicate()
    assert (modules.read("a.py"), modules.read("b.py")) == (ABSOLUTE, SAME)
    modules.git("checkout", "--", ".boundline/config.toml")
    modules.boundline("run", "Another", "--worker=command:true")
    assert modules.read("a.py") == SAME
    assert land(modules, "1", "2").exit_code == 0


DIE_WHILE_LANDING = f"""
import os
from boundline_core.api import LandingStarted, hookimpl

@hookimpl
def boundline_event(event):
    if isinstance(event, LandingStarted):
        open("a.py", "w").write({ABSOLUTE!r})
        os.kill(os.getpid(), 9)
"""
