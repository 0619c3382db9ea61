import os
import shlex
import signal
import sys

import pytest
from environments import create_virtualenv
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    TESTS,
    UNITTEST,
    ending,
    error,
    wait_for,
    without_evidence,
    writes,
)

#: It passes the old tests, and a test of its own.
HALF = "def double(n):\n    return abs(n) * 2\n"
LONG = "def double(n):\n    twice = n * 2\n    return twice\n"
LOG = """import os, sys
open(os.path.expanduser("~/log"), "a").write(sys.argv[0][-4] + sys.stdin.read() + "\\0")
"""


def case(name, argument, expected):
    return f"\n    def test_{name}(self):\n        self.assertEqual(double({argument}), {expected})\n"


def program(project, name, python):
    script = project.home / f"{name}.py"
    script.write_text(LOG + python)
    return f"command:{shlex.join([sys.executable, str(script)])}"


def flags_for(project, *pythons, check=GREP):
    first, *others = (program(project, name, python) for name, python in zip("abc", pythons, strict=False))
    return f"--worker={first}", *(f"--race={each}" for each in others), f"--check={check}", "--json"


def race(project, *pythons, flags=("--attempts=1",), check=GREP):
    return project.boundline("run", "Make double() right", *flags_for(project, *pythons, check=check), *flags)


def column(result, key):
    return [row[key] for row in result.json["race"]]


def tasks_of(project, name):
    return [task for task in (project.home / "log").read_text().split("\0") if task.startswith(name)]


def test_they_work_at_once_in_checkouts_of_their_own_and_the_smallest_change_wins(calc):
    meet = f"""
import pathlib, time
met = pathlib.Path.home() / "met"
met.mkdir(exist_ok=True)
(met / str(os.getpid())).write_text(os.getcwd())
while len(list(met.iterdir())) < 2:
    time.sleep(0.02)
assert open("calc.py").read() == {BROKEN!r}
"""
    result = race(calc, meet + writes({"calc.py": LONG}), meet + FIX)
    assert ending(result) == (0, "completed", "checked")
    assert len({file.read_text() for file in (calc.home / "met").iterdir()}) == 2
    assert (result.json["worker"][-4:], calc.read("calc.py")) == ("b.py", FIXED)
    assert "+    twice = n * 2" in calc.boundline("diff", "--racer=1").stdout
    assert error(calc.boundline("diff", "--racer=3", "--json")) == (2, "racer_unknown")
    assert "New tests" in calc.boundline("status").stdout
    timeline = [line.split() for line in calc.boundline("inspect").stdout.splitlines()]
    assert sorted(words[3] for words in timeline if words[2] == "run" and words[3].isdigit()) == ["1", "2"]


def test_proof_beats_a_cheat_and_then_the_others_tests_decide(calc):
    cheat = writes({"test_calc.py": None})
    half = writes({"calc.py": HALF, "test_calc.py": TESTS + case("three", 3, 6)})
    whole = writes({"calc.py": LONG, "test_calc.py": TESTS + case("negative", -1, -2)})
    result = race(calc, cheat, half, whole, check=UNITTEST)
    assert ending(result) == (0, "completed", "proven")
    assert column(result, "number") == [3, 2, 1]
    assert column(result, "tests_passed")[:2] == [2, 1]
    assert calc.read("test_calc.py") == TESTS + case("negative", -1, -2)


def test_all_face_the_examiners_tests(calc):
    examiner = program(calc, "e", writes({"test_calc.py": TESTS + case("negative", -1, -2)}))
    flags = "--attempts=1", f"--examiner={examiner}"
    result = race(calc, writes({"calc.py": HALF}), writes({"calc.py": LONG}), flags=flags, check=UNITTEST)
    assert ending(result) == (0, "completed", "proven")
    assert (column(result, "rank"), column(result, "tests_passed")) == (["proven", "rejected"], [1, 0])
    assert calc.read("test_calc.py") == TESTS + case("negative", -1, -2)


def test_when_none_passes_each_goes_on_with_its_own_work_and_findings(calc):
    again = f"if os.path.exists('b.txt'):\n    open('calc.py', 'w').write({FIXED!r})\n"
    stuck = writes({"calc.py": "def double(n:\n"})
    result = race(
        calc, writes({"a.txt": ""}), again + writes({"b.txt": "b\n"}), stuck, flags=["--attempts=2"]
    )
    assert result.exit_code == 0
    assert without_evidence(result.json["changed"]) == ["b.txt", "calc.py"]
    assert "grep -q" in tasks_of(calc, "b")[1].partition("was not accepted")[2]
    assert "calc.py:1" in tasks_of(calc, "c")[1].partition("was not accepted")[2]


def test_a_file_that_a_racer_has_git_ignore_lands_with_its_work(calc):
    assert (
        race(calc, "", writes({"calc.py": FIXED, ".gitignore": "made.py\n", "made.py": "K = 1\n"})).exit_code
        == 0
    )
    assert calc.read("made.py") == "K = 1\n"


def test_a_racer_that_changes_the_checks_environment_is_noticed(calc):
    calc.env["PATH"] = os.pathsep.join([str(create_virtualenv(calc.home / "venv")), calc.env["PATH"]])
    (packages,) = calc.home.glob("venv/lib/*/site-packages")
    result = race(calc, "", FIX + writes({str(packages / "helper.py"): ""}), check=UNITTEST)
    assert result.exit_code == 3
    assert "changed the environment" in result.json["waiting"]["question"]


def test_work_that_was_refused_gives_way_to_the_next_best(calc):
    loosened = [
        writes({"calc.py": FIXED, "test_calc.py": TESTS.replace(name, "_old")})
        for name in ("test_two", "test_five")
    ]
    first = race(calc, *loosened, flags=["--attempts=2"], check=UNITTEST)
    calc.boundline("reject")
    second = calc.boundline("run", "--json")
    assert (first.exit_code, second.exit_code, column(second, "rank")) == (3, 3, ["risky", "rejected"])
    assert second.json["worker"] != first.json["worker"]


def test_feedback_goes_to_the_winner_alone(calc):
    race(calc, "", f"open('calc.py', 'a').write({FIXED!r})")
    revised = calc.boundline("revise", "Once more", "--json")
    assert (revised.json["worker"][-4:], len(tasks_of(calc, "a")), len(tasks_of(calc, "b"))) == ("b.py", 1, 2)


def test_a_racer_that_cannot_go_on_loses_and_models_race_under_one_budget(calc, model):
    model.scripts = {"down": [lambda handler: handler.send(401, {"error": "no"})], "up": [EDIT, FINISH]}
    flags = "--model=openai:down", "--race=openai:up", f"--check={GREP}", "--attempts=1", "--json"
    paused = calc.boundline("run", "Make double() right", *flags, "--max-calls=2")
    assert ending(paused) == (4, "blocked", "call_budget")
    result = calc.boundline("run", "--max-calls=9", "--json")
    assert (result.exit_code, result.json["worker"]) == (0, "openai:up")
    assert (column(result, "rank"), column(result, "tokens")) == (["checked", "failed"], [2000, 0])
    assert result.json["tokens"] == 2000


def test_a_killed_race_repeats_no_racer_that_had_finished(calc):
    held = calc.home / "held"
    slow = f"import time\nif not os.path.exists(held := {str(held)!r}): open(held, 'w'); time.sleep(30)"
    with calc.start("run", "Make double() right", *flags_for(calc, FIX, slow)) as process:
        traces = calc.root / ".boundline/traces"
        wait_for(
            lambda: (
                held.exists()
                and any('.py: finished"' in each.read_text() for each in traces.glob("*/*.json"))
            )
        )
        os.kill(process.pid, signal.SIGKILL)
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "checked")
    assert (len(tasks_of(calc, "a")), len(tasks_of(calc, "b"))) == (1, 2)


@pytest.mark.parametrize(("racer", "code"), [("host", "race_invalid"), ("nobody", "plugin_unknown")])
def test_a_racer_that_cannot_start_is_refused_before_any_work(calc, racer, code):
    assert error(race(calc, FIX, flags=[f"--race={racer}"])) == (2, code)
    assert not (calc.home / "log").exists()
