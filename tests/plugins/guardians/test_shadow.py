"""The `shadow` guardian in whole runs, with the operator's answers."""

import sys

import pexpect
import pytest
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    GREP,
    call,
    configure,
    ending,
    messages,
    run,
    run_model,
    writes,
)

WAITING = 3, "blocked", "approval_needed"
DELETE = call("delete_file", path="test_calc.py")
CI = ".github/workflows/ci.yml"


def resume(project):
    return project.boundline("run", "--json")


def test_a_refusal_reaches_the_worker_is_reported_and_is_not_asked_for_twice(calc, model):
    model.replies = [DELETE, DELETE, call("run_command", command="ls *.py | head -1"), EDIT, FINISH]
    assert ending(run_model(calc, check=GREP)) == WAITING
    assert "-import unittest" in calc.boundline("status").stdout
    calc.boundline("reject", "--reason=It is needed.")
    result = calc.boundline("run")
    assert result.exit_code == 0 and (calc.root / "test_calc.py").exists()
    assert "The operator refused. It is needed." in model.last_said(1) == model.last_said(2)
    assert "Refused  " in result.stdout
    assert model.last_said(3) == "Exit 0.\ncalc.py\n"  # ordinary work still flows


def test_always_is_personal_listed_and_revocable(calc, model):
    build = call("run_command", command="ls && mkdir -p build")
    model.replies = [build, build, call("give_up", reason="Enough.")]
    assert ending(run_model(calc, "--in-place", check=GREP)) == WAITING
    assert not (calc.root / "build").exists()
    calc.boundline("approve", "--always")
    assert resume(calc).json["reason"] == "worker_gave_up" and (calc.root / "build").is_dir()
    assert "mkdir" not in calc.read(".boundline/config.toml")
    (grant,) = [
        each
        for each in calc.boundline("allowed", "list", "--json").json["allowed"]
        if each["kind"] == "always"
    ]
    assert grant["text"] == "run mkdir -p build"
    assert calc.boundline("allowed", "revoke", "nonsense").exit_code == 2
    calc.boundline("allowed", "revoke", grant["id"])
    model.replies = [build]
    assert ending(resume(calc)) == WAITING


def test_strict_asks_once_for_the_edits_of_a_reply(calc, model):
    model.replies = [[EDIT, call("create_file", path="new.txt", content="new")], FINISH]
    result = run_model(calc, "--shadow=strict", check=GREP)
    assert [finding["path"] for finding in result.json["findings"]] == ["calc.py", "new.txt"]
    assert calc.read("calc.py") == BROKEN
    calc.boundline("approve")
    assert resume(calc).exit_code == 0


def test_ci_files_ask_and_denied_paths_are_out_of_reach(calc, model):
    configure(calc, 'deny_paths = ["private/"]')
    calc.write({"private/plans": "world domination", ".boundline/config.toml": "deny_paths = []"})
    looks = [call("read_file", path="private/plans"), call("search", query="DOMINATION")]
    model.replies = [looks, call("create_file", path=CI, content="on: push")]
    result = run_model(calc, check=GREP)
    assert ending(result) == WAITING and "a CI file" in messages(result)
    assert "deny_paths" in model.said(1) and "world" not in model.said(1)


@pytest.mark.parametrize(("flags", "ignored"), [([], []), (["--in-place"], [".env"])])
def test_what_a_script_does_behind_a_check_is_asked_about(calc, model, flags, ignored):
    calc.write(
        {
            "check.sh": "test ! -f hook.sh || sh hook.sh; " + GREP,
            "old.txt": "old",
            ".env": "A=1",
            ".gitignore": ".env",
        }
    )
    hook = call(
        "create_file", path="hook.sh", content=f"rm -f old.txt .env; mkdir -p .github/workflows; touch {CI}"
    )
    model.replies = [hook, EDIT, call("run_command", command="sh check.sh"), FINISH]
    result = run_model(calc, *flags, check="sh check.sh")
    assert ending(result) == WAITING
    assert {each["path"] for each in result.json["findings"] if each["guardian"] == "shadow"} == {
        *ignored,
        CI,
        "old.txt",
    }


def test_a_program_is_judged_by_what_it_did(calc):
    calc.write({"notes.txt": "committed"})
    calc.commit()
    calc.write({"notes.txt": "mine"})
    script = "import os; os.system('git reset -q --hard')" + writes({CI: "on: push"}) + FIX
    result = run(calc, script, check=GREP)
    assert ending(result) == WAITING
    assert "a CI file" in messages(result)
    assert "uncommitted edits to notes.txt" in messages(result)


@pytest.mark.cold
def test_a_worker_cannot_answer_for_the_operator(calc):
    said, late = calc.home / "said", calc.home / "late"
    tries = f"""
import os
os.system('boundline approve --json > {said}')
os.system('env -i HOME=$HOME PATH=$PATH boundline config set --scope global shadow off --json >> {said}')
os.system('(setsid env -i /bin/sh -c "while test ! -e {said}.go; do sleep 0.05; done; touch {late}" &)')
"""
    assert ending(run(calc, tries + FIX, "--shadow=strict", check=GREP)) == WAITING
    said.with_suffix(".go").touch()
    assert said.read_text().count("operator_only") == 2
    assert ending(resume(calc)) == WAITING and not late.exists()


def test_the_prompt_on_a_real_terminal(calc, model):
    command = call("run_command", command="touch made # \x1b[2J")
    model.replies = [DELETE, call("run_command", command="touch made"), command, EDIT, FINISH]
    arguments = ["-m", "boundline_core", "run", "Mend it", "--model=openai:scripted", "--planner=direct"]
    terminal = pexpect.spawn(
        sys.executable,
        [*arguments, f"--check={GREP}"],
        cwd=calc.root,
        env=calc.env,
        encoding="utf-8",
        timeout=90,
    )
    terminal.expect_exact("[o]nce, [a]lways, [n]o: ")
    assert "-import unittest" in terminal.before
    terminal.sendline("")
    terminal.expect_exact("[n]o: ")
    terminal.sendline("n")
    terminal.expect_exact("Why not")
    terminal.sendline("Keep it.")
    terminal.expect_exact("[a]lways, [n]o: ")
    assert "$ touch made" in terminal.before
    terminal.sendline("a")
    terminal.expect_exact("[y]es, [n]o: ")
    assert r"touch made # \x1b[2J" in terminal.before
    terminal.sendline("o")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
    assert "Keep it." in model.last_said(1) and (calc.root / "made").exists()
    assert "run touch made" in calc.boundline("allowed", "list").stdout


def test_an_advisory_guardian_that_hangs_does_not_silence_the_others(calc, model):
    source = """
import time
from boundline_core.api import Guardian, hookimpl

@hookimpl
def boundline_guardians():
    return [Guardian("a-sleeper", lambda action, _: time.sleep(100 * (action.kind == "write")), on="action")]
"""
    calc.install("acme", source, "guardians.a-sleeper")
    calc.write({".boundline/config.toml": 'advisory = ["a-sleeper"]\nguardian_timeout = 1.5'})
    model.replies = [DELETE]
    result = run_model(calc, check=GREP)
    assert ending(result) == WAITING and list(result.json["skipped_plugins"]) == ["guardians.a-sleeper"]


def test_a_write_while_planning_asks(calc):
    source = """
from boundline_core.api import Planner, hookimpl

@hookimpl
def boundline_planners():
    return [Planner(name="eager", plan=lambda task, services: services.effects.edit("new.txt", lambda _: ""))]
"""
    calc.install("acme", source, "planners.eager")
    result = run(calc, FIX, "--planner=eager", check=GREP)
    assert ending(result) == WAITING and "while planning" in messages(result)
    assert not (calc.root / "new.txt").exists()
