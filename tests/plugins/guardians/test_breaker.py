"""The breaker in whole runs. docs/benchmarks.md cites the numbers of requests."""

from support import EDIT, FINISH, GREP, UNITTEST, call, ending, events, run, run_model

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


def test_two_failing_patches_in_turn(calc, model):
    there_and_back = [READ, edit("n + 3", "n + 4"), TEST, READ, edit("n + 4", "n + 3"), TEST]
    model.replies = [READ, edit("n + 2", "n + 3"), TEST, *there_and_back * 5]
    assert (ending(run_model(calc)), len(model.requests)) == (OPEN, 9)
    assert "Warning" in model.said(-1)


def test_the_same_failure_under_ever_new_files(calc, model):
    model.replies = [each for n in range(20) for each in (call("create_file", path=f"{n}", content=""), TEST)]
    result = run_model(calc)
    assert (ending(result), len(model.requests)) == (OPEN, 8)
    assert "4 times by now: test_calc.DoubleTest.test_five" in result.json["summary"]


def test_a_program_is_warned_in_its_task(calc):
    heard = calc.home / "heard"
    worker = f"import sys; open({str(heard)!r}, 'a').write(sys.stdin.read()); open('notes', 'a').write('#')"
    result = run(calc, worker, check=GREP, attempts=50)
    assert (ending(result), result.json["steps"][0]["attempts"]) == (OPEN, 4)
    assert "The same failure keeps coming back, 2 times" in heard.read_text()
