"""Troubles that a run meets in the field, each followed through to what the operator gets."""

import json
import os
import signal
import socket
import time
import tracemalloc

from dialects import sends
from panel import finding, review, revising, seated
from support import (
    BROKEN,
    CALC,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    call,
    configure,
    ending,
    events,
    is_running,
    run,
    run_model,
    wait_for,
    writes,
)

from boundline_core.system.processes import run_shell

SED = "sed -i.old 's/n + 2/n * 2/' calc.py && rm calc.py.old"
QUOTA = {"error": {"code": "insufficient_quota", "message": "You exceeded your current quota."}}


def shell_run(project, command, *flags, check=GREP):
    return project.boundline("run", "Fix it", f"--worker=command:{command}", f"--check={check}", *flags)


def busy(status, seconds):
    return sends({"error": {"message": "Slow down."}}, status, Retry_After=seconds)


def waits(project):
    return [(event["data"]["code"], event["data"]["wait"]) for event in events(project, "request.failed")]


def test_an_untracked_file_that_a_command_deletes_is_in_the_diff_and_no_git_hook_runs(calc):
    spy = f"#!/bin/sh\necho $0 >> {calc.home}/called\nexit 1\n"
    hooks = "pre-commit", "post-commit", "post-checkout", "post-index-change", "reference-transaction", "spy"
    for name in hooks:
        calc.write({f".git/hooks/{name}": spy})
        (calc.root / ".git/hooks" / name).chmod(0o755)
    for key in ("gpg.program", "core.fsmonitor", "core.askPass"):
        calc.git("config", key, str(calc.root / ".git/hooks/spy"))
    for key in ("commit.gpgsign", "user.useConfigOnly"):
        calc.git("config", key, "true")
    calc.write({"b.txt": "untracked\n"})

    assert shell_run(calc, f"{SED}; rm b.txt").exit_code == 0

    files = calc.boundline("diff", "--json").json["files"]
    assert [(file["path"], file["is_deleted"]) for file in files] == [("b.txt", True), ("calc.py", False)]
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert (calc.read("calc.py"), calc.read("b.txt")) == (BROKEN, "untracked\n")
    assert not (calc.home / "called").exists()


def test_an_inner_workspace_takes_its_own_settings_and_runs_its_commands_there(project):
    project.write({f"apps/web/{name}": text for name, text in CALC.items()})
    project.write({".boundline/config.toml": 'checks = ["false"]\ndeny_paths = ["*.py"]\n'})
    project.write({"apps/web/.boundline/config.toml": f"checks = [{json.dumps(f'pwd >> ~/at; {GREP}')}]\n"})

    worker = f"--worker=command:pwd >> ~/at; {SED}"
    result = project.boundline("run", "Fix it", worker, "--workspace=apps/web", "--json")

    assert result.exit_code == 0
    assert set((project.home / "at").read_text().splitlines()) == {
        str(project.root / "apps/web"),
        result.json["checkout"],
    }
    assert result.json["checkout"].endswith("/project/apps/web")
    assert [file.name for file in (project.root / ".boundline").iterdir()] == ["config.toml"]


def test_no_edit_follows_a_link_out_and_a_model_that_gives_up_is_heard_at_once(calc, model):
    calc.write({"../outside/file": "theirs"})
    (calc.root / "link").symlink_to("../outside/file")
    (calc.root / "folder").symlink_to("../outside")
    reason = "test_two contradicts the goal."
    model.replies = [
        call("edit_file", path="link", old="theirs", new="ours"),
        call("create_file", path="folder/new", content="ours"),
        call("give_up", reason=reason),
    ]

    result = run_model(calc, "--shadow=off", check=GREP, attempts=3)

    assert all("outside the workspace" in model.last_said(number) for number in (1, 2))
    assert {file.name: file.read_text() for file in (calc.root / "../outside").iterdir()} == {
        "file": "theirs"
    }
    assert (ending(result), len(model.requests)) == ((1, "failed", "worker_gave_up"), 3)
    assert reason in result.json["summary"]


def test_a_test_that_keeps_failing_is_rerun_only_once(project):
    test = "import os, unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    test += "        os.system('cat version >> ~/runs'); self.fail()\n"
    project.write({"test_it.py": test, "version": "old\n"})

    assert run(project, writes({"version": "new\n"})).exit_code == 1

    runs = (project.home / "runs").read_text().split()
    assert 1 <= runs.count("new") <= 2 and runs.count("old") <= 2


def test_reviewers_after_a_resume_draw_on_the_money_that_the_worker_left(calc, model):
    configure(calc, 'prices = [{ model = "openai:*", input = 100, output = 100 }]')  # ten cents a reply
    model.replies = [EDIT, FINISH]
    first = run_model(calc, "--max-cost=9", "--max-calls=2", *seated(model, "A"), check=GREP)
    assert (ending(first)[2], first.json["budget"]["cost"]["spent"]) == ("call_budget", 0.2)

    resumed = calc.boundline("run", "--max-calls=99", "--max-cost=0.25", "--json")

    assert (ending(resumed), model.asked("r1")) == ((4, "blocked", "cost_budget"), [])
    raised = calc.boundline("run", "--max-cost=2", "--json")
    assert (raised.exit_code, raised.json["budget"]["cost"]["spent"]) == (0, 0.3)


def test_with_no_terminal_the_last_objection_is_handed_over_with_the_way_to_approve(calc, model):
    calc.env["CI"] = "true"
    configure(calc, "review.rounds = 2")
    objections = [review("block", finding(text)) for text in ("Name the argument.", "Overflow is ignored.")]
    flags = (
        calc.worker(revising(FIXED, f"{FIXED}# Again.\n")),
        f"--check={GREP}",
        *seated(model, objections),
    )

    result = calc.boundline("run", "Fix it", *flags, stdin="y\no\n")

    assert (result.exit_code, "Overflow is ignored." in result.stdout) == (3, True)
    assert result.stdout.splitlines()[-1].startswith("Next: boundline approve")


def test_a_run_that_is_killed_in_its_third_step_repeats_neither_of_the_first_two(calc):
    calc.write({"../plan.json": json.dumps({"steps": [f"Step {number}" for number in range(1, 6)]})})
    die_once = "test $BOUNDLINE_STEP != 3 || test -e ~/died || { touch ~/died; kill -9 $PPID; sleep 60; }"
    worker = f"--worker=command:cat > /dev/null; echo $BOUNDLINE_STEP >> ~/steps; {die_once}; echo >> log"
    calc.boundline("init", "--check=true")
    calc.boundline("goal", "Write the log")
    calc.boundline("plan", "--from=../plan.json", worker)
    assert calc.boundline("run").exit_code == -9

    assert calc.boundline("run").exit_code == 0

    assert ((calc.home / "steps").read_text().split(), calc.read("log")) == (list("123345"), "\n" * 5)


def test_an_interruption_ends_what_the_command_started_too(calc):
    children = "sleep 900 & echo $! > ~/children; setsid sleep 900 & echo $! >> ~/children"

    assert shell_run(calc, f"cat > /dev/null; {children}; kill -INT $PPID; wait").exit_code == 130

    assert [is_running(int(pid)) for pid in (calc.home / "children").read_text().split()] == [False, False]


def test_a_flood_of_output_is_not_held_in_memory(tmp_path):
    flood, env = "head -c 30000000 /dev/zero", {"PATH": "/usr/bin:/bin"}
    tracemalloc.start()
    try:
        status, _ = run_shell(flood, cwd=tmp_path, env=env, stdin="", timeout=30, tag=tmp_path / "tag")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (status, peak < 10_000_000) == (0, True)


def test_a_flood_of_output_reaches_the_model_as_its_two_ends(calc, model):
    flood = r"echo first; head -c 3000000 /dev/zero | tr '\0' '\377'; echo last"
    model.replies = [call("run_command", command=flood), call("give_up", reason="Enough.")]

    run_model(calc, "--shadow=off", check=GREP)

    told = model.last_said(1)
    assert ("first\n" in told[:30], "bytes cut]" in told, told[-5:]) == (True, True, "last\n")
    assert len(told) < 33_000


def test_a_required_guardian_that_is_not_installed_stops_the_run_by_name(calc):
    calc.write({".boundline/config.toml": 'guardians = ["house-rules"]\n'})
    result = run(calc, FIX, check=GREP)
    assert (result.exit_code, calc.read("calc.py")) == (2, BROKEN)
    assert "guardian 'house-rules'" in result.json["error"]["message"]


def test_a_busy_provider_is_waited_for_in_sight_and_a_quota_only_by_choice(calc, model):
    arrivals = []

    def timed(reply):
        return lambda handler: arrivals.append(time.monotonic()) or reply(handler)

    def interrupt_the_wait(handler):
        sends(QUOTA, 429)(handler)
        handler.connection.shutdown(socket.SHUT_WR)  # which ends the reply
        wait_for(lambda: len(waits(calc)) == 4)
        os.kill(int(next(calc.root.glob(".boundline/running/**/session.lock")).read_text()), signal.SIGTERM)

    model.replies = [timed(busy(429, 0.2)), timed(busy(529, 0.1)), sends(QUOTA, 429), interrupt_the_wait]

    paused = run_model(calc, check=GREP)

    assert ending(paused) == (4, "blocked", "provider_quota")
    assert waits(calc) == [("provider_busy", 0.2), ("provider_busy", 0.1), ("provider_quota", None)]
    assert "Trying again in 0.2 s." in paused.stderr and arrivals[1] - arrivals[0] >= 0.2
    assert calc.boundline("run", "--max-wait=86400").exit_code == 130
    assert waits(calc)[3] == ("provider_quota", 300)


def test_a_smaller_request_keeps_the_brief_and_the_finished_steps(calc, model):
    calc.write({"../brief.md": "Integers stay integers.", "long.txt": "x" * 30_000})
    too_long = {
        "error": {"code": "context_length_exceeded", "message": "The maximum context length is 8192."}
    }
    model.replies = [
        call("submit_plan", steps=[{"intent": "Take notes"}, {"intent": "Fix it"}]),
        [call("create_file", path="notes", content="noted"), FINISH],
        call("read_file", path="long.txt"),
        sends(too_long, 400),
        [EDIT, FINISH],
    ]

    assert run_model(calc, "--planner=model", "--brief=../brief.md", check=GREP).exit_code == 0

    assert len(model.bodies[4]) < len(model.bodies[3])
    assert all(text in model.said(4) for text in ("Make double() right", "Integers stay", "Take notes"))


def test_a_stalled_reply_is_tried_once_more_and_then_pauses(calc, model):
    model.replies = [lambda handler: handler.rfile.read()] * 5  # until the client hangs up

    result = run_model(calc, "--request-timeout=0.2", check=GREP)

    assert ending(result) == (4, "blocked", "provider_timeout")
    assert waits(calc) == [("provider_timeout", 0.5), ("provider_timeout", None)]
