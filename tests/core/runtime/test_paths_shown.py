"""The user sees the project's paths, and a worker is never sent to them."""

from pathlib import Path

import pytest
from support import BROKEN, FINISH, FIXED, GREP, call, ending, events, run

from boundline_core.api import ProjectPaths


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/src/app/a.py", line 1', 'File "a.py", line 1'),
        ("In /src/app. Or /src/app/", "In .. Or ./"),
        ("/src/app2/a /src/app.old /mnt/src/app/a", "/src/app2/a /src/app.old /mnt/src/app/a"),
    ],
)
def test_only_the_workspaces_paths_become_relative(text, expected):
    assert ProjectPaths(Path("/src/app")).relative(text) == expected


def test_no_output_names_the_checkout_and_no_task_the_project(calc):
    worker = "import os, sys; open('../home/task', 'w').write(sys.stdin.read()); print(os.getcwd())"
    worker += "; open('calc.py', 'a').write('#')"
    result = run(calc, worker, check=f"echo at $PWD/calc.py; {GREP}", attempts=2)

    status = result.json
    assert "checkouts" in status.pop("checkout")
    assert f"at {calc.root}/calc.py" in str(status["findings"])
    events = calc.boundline("inspect", "--json").json["events"]
    last = [event["seq"] for event in events if event["kind"] == "effect.finished"][-1]
    calc.boundline("report", f"--output={calc.home}/report.html")
    shown = [result.stderr, status, events, calc.boundline("inspect", str(last)).stdout]
    assert "/checkouts/" not in f"{shown}{(calc.home / 'report.html').read_text()}"
    task = (calc.home / "task").read_text()
    assert "at calc.py" in task
    assert str(calc.root) not in task


def test_a_path_in_the_project_means_the_checkouts_file_to_a_tool(calc, model):
    file = str(calc.root / "calc.py")
    model.replies = [
        call("edit_file", path=file, old="n + 2", new="n * 2"),
        [call("search", query="n * 2", path=file), call("run_command", command=f"cat {file}")],
        lambda handler: handler.answer(FINISH if calc.read("calc.py") == BROKEN else "Too soon."),
    ]
    flags = ["--model=openai:scripted", "--planner=direct", f"--check={GREP}", "--json"]
    result = calc.boundline("run", f"Fix {file}", *flags)
    assert ending(result) == (0, "completed", "checked")
    assert file not in model.said(0)
    assert "calc.py:2: return n * 2" in model.said(2)
    assert FIXED.strip() in model.last_said(2)


def test_always_holds_in_the_next_checkout(calc, model):
    def push(handler):
        checkout = events(calc, "checkout.synced")[-1]["data"]["path"]
        handler.answer(call("run_command", command=f"git push {checkout}/none"))

    model.replies = [push, call("give_up", reason="Pushed.")] * 2
    flags = ["--model=openai:scripted", "--planner=direct", f"--check={GREP}", "--json"]
    assert calc.boundline("run", "Push", *flags).exit_code == 3
    calc.boundline("approve", "--always")
    calc.boundline("run")
    assert f"git push {calc.root}/none" in calc.boundline("allowed", "list").stdout

    calc.env["XDG_CACHE_HOME"] = str(calc.home / "elsewhere")
    assert ending(calc.boundline("run", "Push again", *flags))[2] == "worker_gave_up"
