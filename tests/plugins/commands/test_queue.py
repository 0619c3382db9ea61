import os
import signal
import sys

import pexpect
import pytest
from goals import ABSOLUTE, SAME, absolute, add, column, doubled, set_up, work, worker
from support import EDIT, FINISH, GREP, UNITTEST, configure, error, is_running, wait_for


@pytest.fixture
def modules(project):
    return set_up(project)


def meeting(count):
    """Python that waits until so many workers are at work."""
    return f"""
import os, pathlib, time
(met := pathlib.Path.home() / "met").mkdir(exist_ok=True)
(met / str(os.getpid())).touch()
while len(os.listdir(met)) < {count}:
    time.sleep(0.02)
"""


def test_goals_run_side_by_side_from_head_and_none_becomes_current(modules):
    modules.boundline("goal", "My own")
    modules.write({"a.py": "mine = 1\n"})
    for name in "ab":
        add(modules, meeting(2) + absolute(name), goal=f"Make {name} absolute")
    assert column(modules.boundline("queue", "list", "--json"), "state") == ["queued", "queued"]

    result = work(modules, "--jobs=2")
    assert (result.exit_code, column(result, "proof")) == (0, ["proven", "proven"])
    assert column(result, "branch") == ["boundline/0002-make-a-absolute", "boundline/0003-make-b-absolute"]
    assert modules.git("show", "boundline/0002-make-a-absolute:a.py") == ABSOLUTE
    assert (modules.read("a.py"), modules.read("b.py")) == ("mine = 1\n", SAME)
    assert modules.boundline("status", "--json").json["goal"] == "My own"
    assert modules.boundline("status", "--session=2", "--json").json["proof"] == "proven"

    assert work(modules).exit_code == 0
    assert len(list((modules.home / "met").iterdir())) == 2


def test_one_that_waits_fails_or_crashes_holds_up_no_other(modules):
    crash = "import psutil\nparents = psutil.Process().parents()\n"
    crash += "next(each for each in parents if each.cmdline()[-1].endswith('queue.process')).kill()"
    for python in (doubled("a"), "open('b.py', 'w')", crash, absolute("d")):
        add(modules, python)
    result = work(modules, "--jobs=2")
    assert (result.exit_code, column(result, "standing")) == (3, ["waiting", "failed", "paused", "completed"])
    assert column(result, "next_command")[0].endswith("--session 1")

    assert modules.boundline("queue", "remove", "2", "3").exit_code == 0
    assert modules.boundline("approve", "--session=1").exit_code == 0
    result = work(modules)
    assert (result.exit_code, column(result, "number")) == (0, [1, 4])


def test_a_killed_queue_stops_its_goals_and_goes_on_where_it_was(modules):
    log, held = modules.home / "log", modules.home / "held"
    add(modules, f"open({str(log)!r}, 'a').write('a')\n{absolute('a')}")
    stall = f"import os, time\nif not os.path.exists(held := {str(held)!r}):\n"
    stall += "    open(held, 'w').write(str(os.getpid()))\n    time.sleep(60)\n"
    add(modules, stall + absolute("b"))
    with modules.start("queue", "run", "--jobs=1") as process:
        wait_for(lambda: held.exists() and held.read_text())
        assert column(modules.boundline("queue", "list", "--json"), "state") == ["completed", "running"]
        assert error(work(modules)) == (4, "queue_running")
        assert error(modules.boundline("queue", "remove", "2", "--json")) == (4, "queue_running")
        os.kill(process.pid, signal.SIGKILL)
    wait_for(lambda: not is_running(int(held.read_text())))
    assert (work(modules).exit_code, log.read_text()) == (0, "a")


def test_an_issue_can_be_piped_in(modules):
    issue = "title:\tNegative numbers\nstate:\tOPEN\n--\nf(-2) should be 2.\n"
    keep = "import os, sys\nopen(os.path.expanduser('~/task'), 'w').write(sys.stdin.read())"
    added = modules.boundline("queue", "add", "--brief=-", worker(modules, keep), "--json", stdin=issue)
    assert column(added, "goal") == ["Negative numbers"]
    work(modules)
    assert "f(-2) should be 2." in (modules.home / "task").read_text()


def test_a_branch_that_is_taken_is_left_alone(modules):
    add(modules, absolute("a"), "--branch=fix")
    modules.git("branch", "fix")
    assert error(modules.boundline("queue", "add", "Again", "--branch=fix", "--json")) == (
        2,
        "branch_refused",
    )
    assert column(work(modules), "branch") == ["fix-2"]
    assert (modules.git("show", "fix:a.py"), modules.git("show", "fix-2:a.py")) == (SAME, ABSOLUTE)


def test_serial_checks_take_turns(modules):
    alone = f"mkdir $HOME/port && sleep 0.1 && {UNITTEST}; status=$?; "
    alone += "rmdir $HOME/port || touch $HOME/clash; exit $status"
    for name in "ab":
        add(modules, meeting(2) + absolute(name), f"--check={alone}")
    assert work(modules, "--jobs=2", "--serial-checks").exit_code == 0
    assert not (modules.home / "clash").exists()


def test_the_budget_is_for_all_goals_and_leaves_each_its_own(calc, model):
    (calc.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    configure(calc, 'prices = [{model = "openai:*", input = 0, output = 1000}]')
    model.scripts = {name: [EDIT, FINISH] for name in "ab"}
    for name in "ab":
        calc.boundline("queue", "add", "Fix", f"--model=openai:{name}", "--planner=direct", f"--check={GREP}")
    # A reply costs 0.1, and is asked for only with 1.0 to spare.
    result = work(calc, "--jobs=2", "--max-cost=1.25")
    assert (result.exit_code, sorted(column(result, "standing"))) == (4, ["completed", "paused"])
    assert sum(column(result, "cost")) == pytest.approx(0.3)
    assert work(calc).exit_code == 0
    assert calc.boundline("status", "--session=2", "--json").json["budget"]["cost"]["limit"] >= 1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["add"], "usage"),
        (["add", "-", "--brief=-"], "usage"),
        (["add", "Fix", "--worker=nobody"], "plugin_unknown"),
        (["add", "Fix", "--worker=host"], "branch_refused"),
        (["add", "Fix", "--branch=a..b"], "branch_refused"),
        (["add", "Fix", "--repos=none.txt"], "file_unreadable"),
        (["remove", "9"], "session_unknown"),
    ],
)
def test_bad_input_queues_nothing(modules, arguments, code):
    assert error(modules.boundline("queue", *arguments, "--json")) == (2, code)
    assert modules.boundline("queue", "list", "--json").json["goals"] == []


def test_the_review_on_a_terminal(modules):
    for python in (absolute("a"), doubled("b"), absolute("c"), absolute("d")):
        add(modules, python)
    work(modules, "--jobs=2")
    assert "boundline land 1 3 4" in modules.boundline("queue", "review").stdout

    command = ["-P", "-m", "boundline_core", "queue", "review"]
    terminal = pexpect.spawn(sys.executable, command, cwd=modules.root, env=modules.env, encoding="utf-8")
    for shown, typed in [
        ("session 2, waiting.*2 \\* x.*\\[a\\]pprove", "a"),
        ("session 1, completed.*abs.*Proven.*\\[l\\]and", "l"),
        ("session 3, completed.*re\\[v\\]ise", "v"),
        ("Your feedback", "Add a docstring"),
        ("session 4, completed.*\\[l\\]and", "land"),
    ]:
        terminal.expect(shown)
        terminal.sendline(typed)
    terminal.expect(pexpect.EOF)
    listed = modules.boundline("queue", "list", "--json")
    assert column(listed, "standing") == ["landed", "queued", "queued", "landed"]
    assert [modules.read(f"{name}.py") for name in "acd"] == [ABSOLUTE, SAME, ABSOLUTE]
    assert modules.boundline("status", "--session=3", "--json").json["feedback"] == ["Add a docstring"]
    assert modules.boundline("queue", "remove", "--finished", "--json").json["removed"] == [
        "0001-change-it",
        "0004-change-it",
    ]
