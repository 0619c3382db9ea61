"""Interruptions, commands whose outcome is unknown, and what a dead run leaves behind."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from support import (
    EDIT,
    FINISH,
    FIX,
    FIXED,
    UNITTEST,
    call,
    ending,
    error,
    events,
    is_running,
    wait_for,
    writes,
)

HANG = """
import os, pathlib, time
mark = pathlib.Path.home() / "working"
if not mark.exists():
    mark.write_text(str(os.getpid()))
    time.sleep(60)
"""
APPEND = "open('log', 'a').write('once ')\n"
DEPLOY = """
from boundline_core.api import *

def deploy(arguments, services):
    command = "echo once >> ~/deployed; test -f ~/working || { echo $$ > ~/working; sleep 60; }"
    return services.effects.run(command).output or "Deployed."

@hookimpl
def boundline_tools():
    return [Tool(name="deploy", description="Deploy.", parameters={"type": "object"}, call=deploy)]
"""


def hanging(project, *arguments):
    """Start a command, and return it and the id of the process that hangs."""
    process, mark = project.start(*arguments, "--json"), project.home / "working"
    wait_for(lambda: mark.exists() and mark.read_text())
    return process, int(mark.read_text())


def hanging_run(project, python="", *flags):
    return hanging(project, "run", "Fix", project.worker(python + HANG + FIX), "--attempts=1", *flags)


def kill(project, process):
    process.kill()
    process.communicate()
    wait_for(lambda: any(project.root.glob(".boundline/running/**/*.")))  # the watchdog has seen it


def cut_the_power(process):
    """The watchdog dies first, and so cannot act. The command lives on."""
    next(child for child in psutil.Process(process.pid).children() if child.name() == "sh").kill()
    process.kill()
    process.communicate()


def test_there_is_one_writer_and_readers_never_wait(calc):
    first, worker = hanging_run(calc, "", "--in-place")
    with first:
        refused = [
            error(calc.boundline(*words, "--json")) for words in (["run"], ["undo"], ["goal", "Other"])
        ]
        status = calc.boundline("status", "--json").json
        readers = ("diff", "inspect --verify", "checkpoint list", "session list")
        assert [calc.boundline(*words.split()).exit_code for words in readers] == [0] * 4
        os.kill(worker, signal.SIGKILL)
        first.communicate()
    assert refused == [(4, "workspace_locked")] * 3
    assert (status["state"], status["why"]) == ("running", "A run is in progress.")


def test_a_dead_writer_is_not_mistaken_for_whoever_has_its_process_id_now(calc):
    kill(calc, hanging_run(calc)[0])
    calc.write({".boundline/running/writer.lock": str(os.getpid())})
    assert calc.boundline("next", "--json").json["next_command"] == "boundline run"
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_ends_the_worker_and_costs_no_attempt(calc, number):
    process, worker = hanging_run(calc, writes({"notes": "half"}))
    process.send_signal(number)
    status = json.loads(process.communicate()[0])
    assert (process.returncode, status["reason"], status["changed"]) == (130, "interrupted", ["notes"])
    assert not is_running(worker)
    assert "cut short after changing notes" in calc.boundline("run", "--json").json["waiting"]["question"]
    calc.boundline("approve")
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_a_command_that_kills_the_run_at_once_dies_with_it(calc):
    calc.boundline("run", "Fix", "--worker=command:read; echo $$ > ~/working; kill -9 $PPID; sleep 60")
    wait_for(lambda: not is_running(int((calc.home / "working").read_text())), 5)


def test_a_command_dies_with_the_run(calc):
    process, worker = hanging_run(calc)
    kill(calc, process)
    wait_for(lambda: not is_running(worker), 5)


def test_whatever_outlives_a_run_is_ended_before_another_command_starts(calc):
    daemon = "import os; os.system(\"setsid sh -c 'echo $$ > ~/daemon; sleep 60' &\")"
    process, worker = hanging_run(calc, daemon)
    wait_for(lambda: (calc.home / "daemon").exists() and (calc.home / "daemon").read_text())
    cut_the_power(process)
    strays = [worker, int((calc.home / "daemon").read_text())]
    assert all(map(is_running, strays))
    calc.root = calc.root.rename(calc.root.with_name("renamed"))
    alone = "import psutil as u\n"
    alone += f"assert all(u.Process(p).status() == 'zombie' for p in {{*u.pids()}} & {set(strays)})"
    assert ending(calc.boundline("run", calc.worker(alone + FIX), "--json")) == (0, "completed", "proven")


@pytest.mark.parametrize(("answer", "log"), [("approve", "once once "), ("reject", "once ")])
def test_a_worker_that_a_crash_caught_changing_files_is_put_to_the_operator(calc, answer, log):
    kill(calc, hanging_run(calc, APPEND + FIX)[0])
    asked = calc.boundline("run", "--json")
    assert ending(asked) == (3, "blocked", "approval_needed")
    assert "cut short after changing calc.py, log" in asked.json["waiting"]["question"]
    calc.boundline(answer)
    result = calc.boundline("run", "--json")
    assert (ending(result), calc.read("log")) == ((0, "completed", "proven"), log)


@pytest.mark.parametrize(("answer", "runs", "told"), [("approve", 2, "Deployed."), ("reject", 1, "unknown")])
def test_any_other_command_is_never_repeated_unasked(calc, model, answer, runs, told):
    calc.install("acme", DEPLOY, "tools.deploy")
    calc.write({".boundline/config.toml": f'tools = ["deploy"]\nshadow = "off"\nchecks = ["{UNITTEST}"]'})
    model.replies = [call("deploy"), EDIT, FINISH]
    kill(calc, hanging(calc, "run", "Fix", "--model=openai:scripted", "--planner=direct")[0])
    assert calc.boundline("run").exit_code == 3
    calc.boundline(answer)
    assert calc.boundline("run").exit_code == 0
    assert (calc.home / "deployed").read_text() == "once\n" * runs
    assert told in model.last_said(1)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_check_simply_reruns(calc, stop):
    check = f"echo $$ > log; test -f ~/working || {{ echo $$ > ~/working; sleep 60; }}; {UNITTEST}"
    process, _ = hanging(calc, "run", "Fix", calc.worker(FIX), f"--check={check}")
    process.send_signal(stop)
    process.communicate()
    result = calc.boundline("run", "--json")
    assert (ending(result), result.json["changed"]) == ((0, "completed", "proven"), ["calc.py"])


def test_undo_tells_a_killed_commands_work_from_what_came_after(calc):
    calc.write({"other.py": "old", "spare.py": "old"})
    half_done = writes({"test_calc.py": None, "calc.py": "half", "made/it": ""})
    kill(calc, hanging_run(calc, half_done, "--in-place")[0])
    wait_for(lambda: any(b"other.py" in file.read_bytes() for file in calc.root.glob(".boundline/**/*.list")))
    mine = {"mine.py": "after the crash", "other.py": "mine", "calc.py": "half, and mine"}
    wait_for(lambda: calc.write(mine) or is_later(calc, "mine.py"))
    (calc.root / "spare.py").unlink()

    refused = calc.boundline("undo", "--yes", "--json")
    assert error(refused) == (1, "undo_conflict")
    assert "to calc.py." in refused.json["error"]["message"]
    result = calc.boundline("undo", "--yes", "--conflicts=keep", "--json")
    assert result.json["changed"] == ["made/it", "test_calc.py"]
    assert {name: calc.read(name) for name in mine} == mine
    assert not (calc.root / "made").exists()


def is_later(project, name):
    (mark,) = project.root.glob(".boundline/running/**/*.")
    return (project.root / name).stat().st_ctime_ns > mark.stat().st_mtime_ns


def test_after_a_power_cut_no_edit_is_assumed_to_be_the_workers(calc):
    cut_the_power(hanging_run(calc, writes({"calc.py": "half", "new": ""}), "--in-place")[0])
    assert error(calc.boundline("undo", "--yes", "--json")) == (1, "undo_conflict")
    assert calc.boundline("undo", "--yes", "--conflicts=overwrite", "--json").json["changed"] == [
        "calc.py",
        "new",
    ]


@pytest.mark.parametrize("then", ["nothing", "power cut", "deleted", "half deleted"])
def test_in_a_checkout_a_dead_commands_edits_are_all_its_own_or_are_all_dropped(calc, then):
    calc.write({"old/file": "old", "spare": "spare"})
    process, _ = hanging_run(calc, APPEND + "import shutil; shutil.rmtree('old')")
    cut_the_power(process) if then == "power cut" else kill(calc, process)
    checkout = Path(calc.boundline("status", "--json").json["checkout"])
    if then == "deleted":
        shutil.rmtree(checkout)
    if then == "half deleted":
        (checkout / "spare").unlink()

    result = calc.boundline("run", "--json")
    if then == "nothing":
        assert "cut short after changing log, old/file." in result.json["waiting"]["question"]
        assert calc.boundline("undo", "--yes", "--json").json["changed"] == ["log", "old/file"]
    else:
        assert (result.exit_code, result.json["changed"]) == (0, ["calc.py", "log", "old/file"])
        assert calc.read("log") == "once "


def test_a_killed_run_asks_nothing_twice_and_edits_nothing_twice(calc, model):
    killed = threading.Event()
    model.replies = [
        call("edit_file", path="calc.py", old="def", new="# once\ndef"),
        lambda _: killed.wait(),
        EDIT,
        FINISH,
    ]
    process = calc.start("run", "Fix", "--model=openai:scripted", "--planner=direct")
    wait_for(lambda: len(model.requests) == 2)
    process.kill()
    process.communicate()
    killed.set()
    assert json.loads(calc.read(".boundline/session.json"))["seq"] == len(events(calc))

    assert calc.boundline("run").exit_code == 0
    assert calc.read("calc.py") == f"# once\n{FIXED}"
    assert len(model.requests) == 4
    assert model.requests[1] == model.requests[2]


def test_a_ctrl_c_during_a_garbage_collection_is_not_lost():
    program = """
import gc, signal
from boundline_core.system.heap import collect_rarely

collect_rarely()
signal.signal(signal.SIGALRM, signal.default_int_handler)
many = [[] for _ in range(700_000)]
signal.setitimer(signal.ITIMER_REAL, 0.002)
gc.collect()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == -signal.SIGINT, done.stderr
