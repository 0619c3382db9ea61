"""The `host` worker: the run stops, somebody does the step, and `run` verifies it."""

import json

import pytest
from support import BROKEN, FIXED, GREP, TESTS, UNITTEST, ending, messages

HANDED_OVER = (3, "blocked", "work_handed_over")


def begin(project, *flags, check=UNITTEST):
    return project.boundline("run", "Fix calc.py", "--worker=host", f"--check={check}", *flags, "--json")


def go_on(project):
    return project.boundline("run", "--json")


def test_a_step_is_handed_over_with_its_context_and_verified_when_ready(calc):
    handed = begin(calc)
    assert ending(handed) == HANDED_OVER
    assert all(text in handed.json["task"] for text in ("Fix calc.py", "return n + 2", UNITTEST))
    calc.write({"calc.py": FIXED})
    assert calc.boundline("status", "--json").json["task"] == handed.json["task"]
    assert calc.boundline("check").exit_code == 0
    assert "the host's turn" in calc.boundline("diff").stderr
    done = go_on(calc)
    assert ending(done) == (0, "completed", "proven") and done.json["task"] is None
    assert "+    return n * 2" in calc.boundline("diff").stdout
    assert calc.boundline("undo", "--yes").exit_code == 0 and calc.read("calc.py") == BROKEN


def test_in_the_hosts_turn_the_task_can_be_read_and_no_setting_is_changed(calc):
    notice = calc.boundline("run", "Fix calc.py", "--worker=host", f"--check={GREP}").stdout
    shown = calc.boundline(*notice.split("`")[1].split()[1:]).stdout
    assert "# Goal" in shown and GREP in shown
    before = calc.read(".boundline/config.toml")
    assert "the host's turn" in calc.boundline("config", "set", "attempts", "5").stderr
    assert calc.read(".boundline/config.toml") == before


def test_findings_come_back_with_the_next_attempt(calc):
    begin(calc)
    calc.write({"calc.py": BROKEN.replace("+ 2", "* 3")})
    again = go_on(calc)
    assert ending(again) == HANDED_OVER and "15 != 10" in again.json["task"]
    calc.write({"calc.py": FIXED})
    assert ending(go_on(calc)) == (0, "completed", "proven")


def test_one_run_too_many_spends_no_attempt(calc):
    begin(calc, "--attempts=1", check=GREP)
    assert ending(go_on(calc)) == HANDED_OVER
    assert ending(go_on(calc))[:2] == (1, "failed")


def test_each_step_of_a_plan_is_handed_over_in_turn(calc):
    calc.boundline("init", f"--check={GREP}")
    calc.boundline("goal", "Fix and describe")
    (plan := calc.home / "plan.json").write_text(json.dumps({"steps": ["Describe it", "Fix it"]}))
    assert calc.boundline("plan", f"--from={plan}", "--worker=host").exit_code == 0
    assert "Do step 1 now" in go_on(calc).json["task"]
    calc.write({"README.md": "It doubles.\n"})
    assert "Do step 2 now" in go_on(calc).json["task"]
    calc.write({"calc.py": FIXED})
    assert ending(go_on(calc)) == (0, "completed", "checked")


@pytest.mark.parametrize(
    "cheat",
    [
        {"test_calc.py": TESTS.partition("    def test_five")[0]},
        {".boundline/config.toml": 'checks = ["true"]\n', "notes.txt": "Done."},
    ],
)
def test_the_host_is_held_to_the_rules_as_any_worker_is(calc, cheat):
    begin(calc, "--attempts=1")
    calc.write(cheat)
    result = go_on(calc)
    assert result.json["state"] != "completed" and result.exit_code in (1, 3), messages(result)


def test_undo_while_the_work_is_out_takes_the_hosts_edits_back(calc):
    begin(calc, check=GREP)
    calc.write({"calc.py": "half", "new.py": ""})
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert calc.read("calc.py") == BROKEN and not (calc.root / "new.py").exists()


def test_a_preview_of_undo_leaves_the_turn_with_the_host(calc):
    task = begin(calc, check=GREP).json["task"]
    calc.write({"calc.py": FIXED})
    assert calc.boundline("undo").exit_code == 3
    assert calc.boundline("status", "--json").json["task"] == task
    calc.write({"new.py": ""})
    assert calc.boundline("undo").exit_code == 3
    assert ending(go_on(calc))[:2] == (0, "completed")
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert calc.read("calc.py") == BROKEN and not (calc.root / "new.py").exists()
