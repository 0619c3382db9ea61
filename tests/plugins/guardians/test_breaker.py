import pytest
from support import EDIT, FINISH, FIX, GREP, UNITTEST, call, ending, events, run, run_model

from boundline_core import api
from boundline_plugins.guardians.breaker import signatures
from boundline_plugins.guardians.breaker.tally import Tally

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
    assert "guardians.breaker: The breaker is open" in calc.boundline("status").stdout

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
    ("turn", "stuck_after"),
    [
        (lambda n: (call("run_command", command="fortune"), "abcdefghijklmnop"[n:]), 6),
        (lambda n: (edit("def double", "# more\ndef double"), "Done."), 6),
        (lambda n: (call("search", query=f"zzz{n}"), "Nothing matches."), 11),
    ],
    ids=["noise", "growth", "nothing"],
)
def test_what_only_seems_new(turn, stuck_after):
    tally, stuck = Tally(), []
    for n in range(stuck_after):
        asked, answer = turn(n)
        if asked["name"] == "edit_file":
            tally.edits.add({"calc.py": api.Edit(api.Entry(f"{n}", 0), api.Entry(f"{n + 1}", 0))})
        reply = api.Message(role="assistant", content="", tool_calls=(api.ToolCall(id="1", **asked),))
        tally.turns.add([reply, api.Message(role="tool", tool_call_id="1", content=answer)], tally.edits)
        stuck.append(tally.stuck(repeats=5, failures=4))
    assert stuck[-1] == "The latest replies have brought nothing new." and not any(stuck[:-1])


@pytest.mark.parametrize(("results", "is_stuck"), [([1, 2, 3, 4, 5], False), ([5, 4, 3, 2, 1], True)])
def test_a_test_may_stay_red_while_the_work_closes_in(results, is_stuck):
    tally = Tally()
    for moment, result in enumerate(results):
        test = api.TestResult(id="test_count", outcome="failed", message=f"AssertionError: {result} != 6")
        for failure in signatures.of_tests([test]):
            tally.failures.add(failure, moment, files=1)
    assert bool(tally.stuck(repeats=5, failures=4)) == is_stuck


def test_more_similar_edits_and_reads_than_any_limit_finish(calc, model):
    paths = [f"{n}.txt" for n in range(12)]
    calc.write(dict.fromkeys(paths, "old"))
    reads = [call("read_file", path=path) for path in paths]
    edits = [call("edit_file", path=path, old="old", new="new") for path in paths]
    model.replies = [*reads, *edits, EDIT, FINISH]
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
    calc.worker(FIX)
    assert calc.boundline("run").exit_code == 0
