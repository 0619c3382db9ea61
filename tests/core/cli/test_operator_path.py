import contextlib
import json
import os
import pty
import re
import subprocess
import sys

import pytest
from packs import LISTEN
from support import (
    BROKEN,
    EDIT,
    FAILING,
    FINISH,
    FIX,
    FIXED,
    GREP,
    UNITTEST,
    ending,
    events,
    in_checkout,
    run,
    run_model,
    writes,
)

from boundline_core.api import Workspace


def test_each_state_names_its_next_command(calc):
    def advice():
        answer = calc.boundline("next", "--json").json
        assert answer["why"]
        return answer["state"], answer["next_command"]

    assert advice() == (None, "boundline init")
    calc.boundline("init")
    assert advice() == ("initialized", 'boundline goal "TEXT"')
    calc.boundline("goal", "Make double() right")
    assert advice() == ("goal_captured", "boundline plan")
    assert "1. Make double() right" in calc.boundline("plan", calc.worker("pass"), "--attempts=1").stdout
    assert advice() == ("planned", "boundline run")
    assert calc.boundline("run").exit_code == 1
    assert advice() == ("failed", "boundline run")
    calc.worker(FIX)
    assert calc.boundline("run").exit_code == 0
    assert advice() == ("completed", "boundline diff")


@pytest.mark.cold
def test_run_tells_what_happens_and_ends_with_the_verdict(calc, model):
    model.replies = [EDIT, FINISH]
    result = calc.boundline("run", "Make double() right", "--model=openai:scripted", "--planner=direct")

    told = [
        "1 passed, 1 failed",
        FAILING,
        "--allow-old-failures",
        "Step 1 of 1, attempt 1 of 3",
        "1,000 tokens",
    ]
    told += ["edit calc.py", "2,000 in all", "2 passed"]
    places = [result.stderr.index(text) for text in told]
    assert places == sorted(places)
    assert "\x1b" not in result.stderr
    (bundle,) = calc.root.glob("docs/evidence/*")
    assert result.stdout.strip().splitlines() == [
        f"Proven: every check passes, and {FAILING} fails without the change and passes with it; "
        "the tests pin 1 of 1 changed statement.",
        "Changed  calc.py (+1 -1)",
        "Proof    proven",
        f"Evidence docs/evidence/{bundle.name}",
        "Model    openai:scripted",
        "Spent    2,000 of 20,000,000 tokens; cost unknown; 2 of 5,000 calls",
        "Next: boundline diff",
    ]


def test_a_terminal_gets_a_spinner_and_its_cursor_back(calc):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "boundline_core", "run", "Fix", calc.worker(FIX)]
    with subprocess.Popen(
        command, cwd=calc.root, env={**calc.env, "TERM": "xterm"}, stdout=theirs, stderr=theirs
    ) as run:
        os.close(theirs)
        screen = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(4096):
                screen += chunk
    assert run.returncode == 0
    assert re.search(r"[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏].*\$ python -m unittest", screen.decode())
    assert screen.rindex(b"\x1b[?25h") > screen.rindex(b"\x1b[?25l")


def test_the_projections_read_plainly(calc):
    calc.write({"brief.md": "Doubling means times two."})
    run(calc, LISTEN + FIX, "--brief=brief.md")

    session = json.loads(calc.read(".boundline/session.json"))
    assert (session["goal"], session["state"], session["proof"]) == (
        "Make double() right",
        "completed",
        "proven",
    )
    assert session["proven_by"] == [FAILING]
    assert session["context"]["items"][0]["origin"] == "brief.md"
    execution = json.loads(calc.read(".boundline/execution.json"))
    assert [(step["outcome"], step["attempts"]) for step in execution["steps"]] == [("passed", 1)]
    assert execution["exit_codes"][UNITTEST] == 0
    assert execution["seq"] == session["seq"] == len(events(calc))


@pytest.mark.cold
def test_the_goal_comes_from_stdin_and_the_task_reaches_the_worker(calc):
    calc.write({"brief.md": "\ufeffFirst line\r\nSecond line\r\n"})
    calc.boundline("init")
    goal = calc.boundline("goal", "-", "--brief=brief.md", "--json", stdin="\ufeffFix it\r\nproperly\r\n")
    assert goal.json["goal"] == "Fix it\nproperly"

    save = "import sys, pathlib; (pathlib.Path.home() / 'task').write_bytes(sys.stdin.buffer.read())"
    assert calc.boundline("run", calc.worker(save + FIX)).exit_code == 0
    task = (calc.home / "task").read_bytes().decode()
    assert "Fix it\nproperly" in task
    assert "brief.md\n\nFirst line\nSecond line\n" in task
    assert "7 != 10" in task


def test_inspect_shows_the_timeline_and_a_whole_prompt(calc, model):
    model.replies = [EDIT, FINISH]
    run_model(calc, check=GREP)

    timeline = calc.boundline("inspect", "--json").json["events"]
    last_answer = [event["seq"] for event in timeline if "answered" in event["summary"]][-1]
    data = calc.boundline("inspect", str(last_answer), "--json").json["event"]["data"]
    sent = model.requests[-1]["messages"]
    assert [each["content"] for each in data["messages"]] == [each["content"] or "" for each in sent]
    assert "| # Goal" in calc.boundline("inspect", str(last_answer)).stdout
    assert "edit calc.py" in calc.boundline("inspect").stdout
    assert calc.boundline("inspect", "9999", "--json").json["error"]["code"] == "event_unknown"


def test_reading_commands_write_nothing(calc):
    run(calc, FIX)
    (calc.root / ".boundline/session.json").unlink()

    def disk():
        return {path: path.stat().st_mtime_ns for path in calc.root.rglob("*")}

    before = disk()
    for command in ("status", "next", "inspect", "diff", "probe", "plugins"):
        assert calc.boundline(command, "--json").stdout.startswith("{")
    assert disk() == before


@pytest.mark.cold
def test_status_and_the_help_import_nothing_heavy(calc, model):
    model.replies = [EDIT, FINISH]
    run_model(calc, check=GREP)
    calc.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for command in ("status", "next", "--help"):
        imported = {line.split("|")[-1].strip() for line in calc.boundline(command).stderr.splitlines()}
        assert "boundline_core.cli" in imported
        heavy = {
            "boundline_plugins",
            "openai",
            "ctranslate2",
            "duckdb",
            "jsonschema",
            "attrs",
            "cattrs",
            "pluggy",
            "rich",
        }
        assert not heavy & {name.partition(".")[0] for name in imported}


def test_the_workspace_is_found_upward_or_named(calc):
    run(calc, FIX, check=GREP)
    root = calc.root
    calc.root = root / "deep"
    calc.root.mkdir()
    assert calc.boundline("status", "--json").json["state"] == "completed"
    calc.root = calc.home
    assert calc.boundline("status", "--json").exit_code == 2
    assert calc.boundline("status", f"--workspace={root}", "--json").json["state"] == "completed"
    assert calc.boundline("--json", "--workspace", str(root), "diff").json["files"][0]["path"] == "calc.py"


def test_a_proof_does_not_cover_later_edits(calc):
    run(calc, FIX)
    assert calc.boundline("run").exit_code == 0
    calc.write({"calc.py": BROKEN})
    result = calc.boundline("run", "--json")
    assert ending(result) == (1, "failed", "tree_changed")
    assert calc.read("calc.py") == BROKEN  # the worker was not set upon it
    calc.write({"calc.py": f"{FIXED}# By hand.\n"})
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_failure_keeps_the_edits_and_run_grants_fresh_attempts(calc):
    count = "import os; open('attempts', 'a').write(os.environ['BOUNDLINE_ATTEMPT'])"
    assert ending(run(calc, count, attempts=2, check=GREP)) == (1, "failed", "attempts_exhausted")
    status = calc.boundline("status", "--json").json
    assert (status["can_resume"], status["can_undo"], status["changed"]) == (True, True, ["attempts"])
    assert calc.boundline("run").exit_code == 1
    assert (in_checkout(calc) / "attempts").read_text() == "1234"


def test_a_new_goal_says_what_it_sets_aside(calc):
    run(calc, writes({"notes.txt": "half done"}), check=GREP)
    result = calc.boundline("goal", "Something else")
    assert "0001-make-double-right" in result.stderr
    assert "notes.txt" in result.stderr
    assert len(list((calc.root / ".boundline/traces").iterdir())) == 2


@pytest.mark.cold
def test_text_cannot_steer_the_terminal(calc):
    goal = "Fix [red]it[/] \x1b]0;title\x07 \rnow"
    result = calc.boundline(
        "run", goal, calc.worker("print('\\x1b[2J'); raise SystemExit(1)"), "--attempts=1"
    )
    shown = result.stdout + result.stderr + calc.boundline("status").stdout + calc.boundline("inspect").stdout
    assert "\x1b" not in shown
    assert r"[red]it[/] \x1b]0;title\x07 \rnow" in shown
    assert calc.boundline("status", "--json").json["goal"] == goal


def test_the_path_is_plain_python(calc, monkeypatch):
    for name, value in calc.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    workspace = Workspace(calc.root)
    assert workspace.init().checks == (UNITTEST,)
    assert workspace.goal("Make double() right").state == "goal_captured"
    assert workspace.plan(worker=calc.worker(FIX).removeprefix("--worker=")).state == "planned"
    assert workspace.run().proof == "proven"
    assert workspace.status().state == "completed"
    assert [e for e in workspace.history.events() if e.kind == "state.changed"][-1].summary.startswith(
        "Proven"
    )
    assert [(file.path, file.old, file.new) for file in workspace.history.diff()] == [
        ("calc.py", BROKEN.encode(), FIXED.encode())
    ]
