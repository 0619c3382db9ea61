import pytest
from support import EDIT, FINISH, GREP, MEND, UNITTEST, call, ending, events, run, run_model

OPEN = 4, "blocked", "breaker_open"
MISS = call("edit_file", path="calc.py", old="not there", new="x")
READ = call("read_file", path="calc.py")
TEST = call("run_command", command=UNITTEST)


def edit(old, new):
    return call("edit_file", path="calc.py", old=old, new=new)


def states(project):
    return [event["data"]["state"] for event in events(project, "state")]


def test_it_warns_opens_stays_open_and_allows_one_trial(calc, model):
    model.replies = [MISS] * 30
    assert (ending(run_model(calc, check=GREP)), len(model.requests)) == (OPEN, 6)
    assert ["Warning" in model.last_said(n) for n in range(6)] == [False, False, False, True, False, False]
    assert "Warning" in model.said(5)
    assert (ending(calc.boundline("run", "--json")), len(model.requests)) == (OPEN, 6)
    assert "guardians.breaker: open" in calc.boundline("status").stdout

    assert (ending(calc.boundline("run", "--cooldown=0", "--json")), len(model.requests)) == (OPEN, 9)
    model.replies = [EDIT, FINISH]
    assert calc.boundline("run").exit_code == 0
    assert states(calc) == ["open", "half_open", "open", "half_open", "closed"]


@pytest.mark.parametrize("other", ["n + 4", "oops"])
def test_two_failing_patches_in_turn(calc, model, other):
    there_and_back = [READ, edit("n + 3", other), TEST, READ, edit(other, "n + 3"), TEST]
    model.replies = [READ, edit("n + 2", "n + 3"), TEST, *there_and_back * 5]
    assert (ending(run_model(calc)), len(model.requests)) == (OPEN, 9)
    assert "Warning" in model.said(-1)


def test_the_same_failure_under_ever_new_files(calc, model):
    model.replies = [each for n in range(20) for each in (call("create_file", path=f"{n}", content=""), TEST)]
    result = run_model(calc)
    assert (ending(result), len(model.requests)) == (OPEN, 8)
    assert "4 times by now: test_calc.DoubleTest.test_five" in result.json["summary"]


@pytest.mark.parametrize(
    "replies",
    [
        [call("run_command", command="cat /proc/sys/kernel/random/uuid | tr 0-9a-f g-v")] * 20,
        [edit("def double", "# more\ndef double")] * 20,
        [call("search", query=f"zzz{n}") for n in range(20)],
    ],
    ids=["noise", "growth", "nothing"],
)
def test_what_only_seems_new(calc, model, replies):
    model.replies = list(replies)
    assert ending(run_model(calc, "--shadow=off", check=GREP)) == OPEN
    assert len(model.requests) <= 11


def test_a_test_that_stays_red_while_the_work_closes_in(project, model):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(N, 6)\n"
    project.write({"test_all.py": f"from count import N\n{test}", "count.py": "N = 0"})
    steps = [call("edit_file", path="count.py", old=f"{n}", new=f"{n + 1}") for n in range(6)]
    model.replies = [*(each for step in steps for each in (step, TEST)), FINISH]
    assert (run_model(project).exit_code, states(project)) == (0, [])


def test_forty_similar_edits_and_as_many_reads_finish(calc, model):
    calc.write({f"{n}.txt": "old" for n in range(40)})
    reads = [call("read_file", path=f"{n}.txt") for n in range(40)]
    model.replies = [
        *reads,
        *(call("edit_file", path=f"{n}.txt", old="old", new="new") for n in range(40)),
        EDIT,
        FINISH,
    ]
    assert run_model(calc, check=GREP).exit_code == 0
    assert "Warning" not in model.said(-1)


def test_fewer_failures_each_time_is_progress(project, model):
    test = "import unittest\nclass T(unittest.TestCase):\n"
    project.write(
        {"test_all.py": test + "".join(f"    def test_{n}(self): import part{n}\n" for n in range(5))}
    )
    parts = [call("create_file", path=f"part{n}.py", content="") for n in range(5)]
    model.replies = [*(each for part in parts for each in (part, TEST)), FINISH]
    assert (run_model(project).exit_code, states(project)) == (0, [])


def test_a_program_is_warned_in_its_task_and_its_trial_is_one_attempt(calc):
    heard = calc.home / "heard"
    worker = f"import sys; open({str(heard)!r}, 'a').write(sys.stdin.read()); open('calc.py', 'a').write('#')"
    result = run(calc, worker, check=GREP, attempts=50)
    assert (ending(result), result.json["steps"][0]["attempts"]) == (OPEN, 4)
    assert "The same failure keeps coming back, 2 times" in heard.read_text()
    again = calc.boundline("run", "--cooldown=0", "--json")
    assert (ending(again), again.json["steps"][0]["attempts"]) == (OPEN, 5)
    calc.worker(MEND)
    assert calc.boundline("run").exit_code == 0
