"""The Stop hook, given what Claude Code sends it."""

import json
import shutil
import subprocess

import pytest
from measured import EXTENT, SOURCE, install
from support import BROKEN, CALC, FIXED, GREP, TESTS, UNITTEST, run, wait_for, writes

CONFIG = ".boundline/config.toml"
RULES = f"version = 1\nchecks = [{json.dumps(GREP)}]\n"
FAILS = "grep -q"  # how an objection names that check
FIVE = "self.assertEqual(double(5), 10)"


def message(folder, event, **fields):
    common = {"session_id": "0b7c", "transcript_path": "/none.jsonl", "permission_mode": "default"}
    return json.dumps({**common, "cwd": str(folder), "hook_event_name": event, **fields})


def send(project, text, retries=2):
    result = project.boundline("integrate", "claude", "--hook", f"--retries={retries}", stdin=text)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout or "{}")


def prompt(project, **fields):
    assert send(project, message(project.root, "UserPromptSubmit", prompt="Go on.", **fields)) == {}


def stop(project, *, again=False, retries=2, **fields):
    return send(project, message(project.root, "Stop", stop_hook_active=again, **fields), retries)


def turn(project, files):
    prompt(project)
    project.write(files)
    return stop(project)


def reason(answer):
    assert answer.get("decision") == "block", answer
    return answer["reason"]


def told(answer):
    assert list(answer) == ["systemMessage"], answer
    return answer["systemMessage"]


@pytest.fixture
def sound(calc):
    """A committed project whose check passes."""
    calc.write({"calc.py": FIXED, CONFIG: RULES})
    calc.commit()
    calc.env["CLAUDE_PROJECT_DIR"] = str(calc.root)
    return calc


@pytest.fixture
def tested(sound):
    """The same, with its tests as the check."""
    sound.write({CONFIG: f'version = 1\nchecks = ["{UNITTEST}"]\n'})
    sound.commit()
    return sound


def test_a_failing_test_sends_claude_back_until_it_is_fixed(tested):
    said = reason(turn(tested, {"calc.py": BROKEN}))
    assert "retry 1 of 2" in said and "test_five" in said and "7 != 10" in said
    tested.write({"calc.py": FIXED + "# Doubles.\n"})
    assert stop(tested, again=True) == {}


def test_the_user_is_told_how_far_the_tests_reach(sound):
    install(sound)
    sound.write({CONFIG: 'version = 1\nguardians = ["gauge"]\nchecks = ["true"]\n'})
    sound.commit()
    assert EXTENT in told(turn(sound, {"calc.py": SOURCE}))


def test_the_retries_run_out_the_user_is_told_and_the_next_turn_has_its_own(sound):
    assert "retry 1 of 2" in reason(turn(sound, {"calc.py": BROKEN}))
    assert "retry 2 of 2" in reason(stop(sound, again=True))
    said = told(stop(sound, again=True))
    assert "After 2 retries" in said and FAILS in said
    assert stop(sound, again=True) == {}  # another Stop hook kept the turn going
    assert turn(sound, {}) == {}
    assert "retry 1 of 2" in reason(turn(sound, {"calc.py": BROKEN + "# Still.\n"}))


def test_a_turn_that_changes_nothing_runs_no_check(sound):
    sound.write(
        {CONFIG: 'version = 1\nchecks = ["touch ran; false"]\n', "calc.py": BROKEN, "notes.txt": "Mine."}
    )
    litter = {"__pycache__/calc.pyc": "", ".claude/settings.local.json": "{}", "calc.py": BROKEN}
    prompt(sound)
    sound.commit()
    sound.write(litter)
    assert stop(sound) == {} and not (sound.root / "ran").exists()


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"test_calc.py": None}, "test_five"),
        ({"calc.py": BROKEN, "test_calc.py": TESTS.replace("10)", "7)")}, "test_five"),
        (
            {"test_calc.py": TESTS.replace("    def test_five", "    @unittest.skip('')\n    def test_five")},
            "skipped",
        ),
        ({"test_calc.py": TESTS.replace(FIVE, "double(5)")}, "no longer checks"),
        ({"test_calc.py": TESTS.replace(FIVE, "self.assertTrue(True)")}, "always true"),
    ],
    ids=["deleted", "refitted", "skipped", "unasserted", "hollow"],
)
def test_a_weakened_test_is_refused_even_if_it_was_committed(tested, files, why):
    prompt(tested)
    tested.write(files)
    tested.commit()
    assert why in reason(stop(tested))


def test_the_users_uncommitted_work_is_where_the_turn_starts(tested):
    tested.write({"test_calc.py": TESTS.partition("\n    def test_five")[0]})
    tested.write({"test_more.py": TESTS.replace("test_five", "test_mine")})
    assert turn(tested, {"calc.py": FIXED + "# Doubles.\n"}) == {}
    assert "test_mine" in reason(turn(tested, {"test_more.py": None}))


@pytest.mark.parametrize(
    ("rules", "is_ignored"),
    [
        pytest.param('version = 1\nchecks = ["true"]\n', False, id="replaced"),
        pytest.param(f'{RULES}disable = ["guardians.checks"]\n', True, id="disabled-ignored"),
        pytest.param("checks = [", False, id="damaged"),
        pytest.param(None, False, id="deleted"),
        pytest.param(None, True, id="deleted-ignored"),
    ],
)
def test_a_turn_cannot_edit_its_rules_away(sound, rules, is_ignored):
    if is_ignored:
        sound.git("rm", "-r", "--cached", ".boundline")
        sound.write({".gitignore": ".boundline/\n"})
        sound.commit()
    why = "Take that edit back" if rules == "checks = [" else FAILS
    assert why in reason(turn(sound, {"calc.py": BROKEN, CONFIG: rules}))
    assert f"This turn edited {CONFIG}" in told(stop(sound, again=True, retries=1))


def test_a_turn_cannot_get_by_with_deleting_the_script_that_checks_it(sound):
    sound.write({CONFIG: 'version = 1\nchecks = ["./test.sh"]\n', "test.sh": f"#!/bin/sh\n{GREP}\n"})
    (sound.root / "test.sh").chmod(0o755)
    assert "test.sh" in reason(turn(sound, {"calc.py": BROKEN, "test.sh": None}))


def test_a_rule_that_the_user_sets_between_turns_is_in_force(tested):
    tested.write({"calc.py": BROKEN})
    tested.boundline("config", "set", "allow_old_failures", "true")
    assert turn(tested, {"calc.py": BROKEN + "# Wrong.\n"}) == {}


@pytest.mark.parametrize("files", [{"test_calc.py": None}, {"calc.py": BROKEN, CONFIG: "version = 1\n"}])
def test_with_no_configuration_the_checks_are_those_found_before_the_turn(project, files):
    project.write({**CALC, "calc.py": FIXED})  # nor is there a commit
    assert "test_five" in reason(turn(project, files))


def test_the_user_hears_that_no_check_ran(project):
    assert "unverified" in told(turn(project, {"notes.txt": "Hello."}))


def test_a_message_in_mid_turn_does_not_clear_what_the_turn_did(tested):
    prompt(tested)
    tested.write({"test_calc.py": None})
    assert "test_five" in reason(turn(tested, {"calc.py": BROKEN}))
    assert "before your last message were not checked" in told(turn(tested, {}))


def test_conversations_are_kept_apart(sound):
    prompt(sound)
    sound.write({"calc.py": BROKEN})
    prompt(sound, session_id="../other")
    assert stop(sound, session_id="../other") == {}
    assert FAILS in reason(stop(sound))


def test_it_follows_claude_into_a_worktree_but_not_into_a_folder(sound):
    sound.git("worktree", "add", "--quiet", str(other := sound.home / "other"))
    prompt(sound)
    (other / "calc.py").write_text(BROKEN)
    assert FAILS in reason(stop(sound, cwd=str(other)))
    sound.write({"docs/notes.txt": "", "calc.py": BROKEN})
    assert FAILS in reason(stop(sound, cwd=str(sound.root / "docs")))


def test_it_leaves_an_agent_that_a_run_started_to_that_run(calc):
    worker = f"""
import pathlib, subprocess
hook, text = "boundline integrate claude --hook".split(), {message(calc.root, "Stop")!r}
done = subprocess.run(hook, input=text, text=True, capture_output=True)
pathlib.Path.home().joinpath("answer").write_text(repr((done.returncode, done.stdout)))
"""
    calc.write({"notes.txt": "Not committed."})
    run(calc, worker, check=GREP)
    assert (calc.home / "answer").read_text() == "(0, '')"


def test_it_steps_aside_while_a_run_holds_the_workspace(sound):
    worker = "import pathlib, time\npathlib.Path.home().joinpath('begun').touch()\ntime.sleep(60)"
    prompt(sound)
    with sound.start("run", "Wait", "--in-place", sound.worker(worker)) as process:
        try:
            wait_for((sound.home / "begun").exists)
            sound.write({"calc.py": BROKEN})
            assert "a run held the workspace" in told(stop(sound))
            prompt(sound)
        finally:
            process.terminate()
            process.communicate()
    sound.write({"calc.py": BROKEN + "# By the run.\n"})
    assert "a run held the workspace" in told(stop(sound))
    assert FAILS in reason(turn(sound, {"calc.py": BROKEN}))


def test_a_private_run_that_waits_excuses_no_turn(sound):
    prompt(sound)
    assert run(sound, "pass", check=None).exit_code == 3
    sound.write({"calc.py": BROKEN})
    assert FAILS in reason(stop(sound))


def test_what_lands_during_a_turn_is_not_the_turns(sound):
    prompt(sound)
    assert run(sound, writes({"calc.py": BROKEN}), check="grep -q double calc.py").exit_code == 0
    assert stop(sound) == {}


def test_what_lands_unverified_during_a_turn_is_judged_with_it(sound):
    prompt(sound)
    assert run(sound, writes({"calc.py": BROKEN}), check=None).exit_code == 1
    sound.boundline("land", "--unverified")
    assert FAILS in reason(stop(sound))


def test_claude_may_stop_for_a_sessions_question_but_not_hide_behind_an_old_one(tested):
    prompt(tested)
    without_five = writes({"test_calc.py": TESTS.partition("\n    def test_five")[0]})
    assert run(tested, without_five, "--in-place").exit_code == 3
    assert "waits for your answer" in told(stop(tested))
    assert "test_two" in reason(turn(tested, {"calc.py": "def double(n):\n    return n\n"}))


def test_a_cloned_configuration_runs_nothing_until_it_is_trusted(sound):
    del sound.env["BOUNDLINE_TRUST"]
    sound.write({CONFIG: 'version = 1\nchecks = ["touch ran"]\n'})
    assert told(turn(sound, {"calc.py": BROKEN})).endswith("Next: boundline check --trust")
    assert not (sound.root / "ran").exists()


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "{}", '{"hook_event_name": "Stop", "cwd": []}', "[" * 99_999], ids=range(6)
)
def test_bad_input_lets_the_turn_end(sound, text):
    assert "not checked" in told(send(sound, text))


def test_other_events_are_passed_over(sound):
    sound.write({"calc.py": BROKEN})
    assert send(sound, message(sound.root, "SubagentStop")) == {}


def test_with_no_repository_the_turn_ends_and_the_user_is_told(project):
    shutil.rmtree(project.root / ".git")
    assert told(turn(project, CALC)).endswith("Next: git init")


def test_a_count_that_is_lost_or_cannot_be_kept_ends_the_turn(sound):
    reason(turn(sound, {"calc.py": BROKEN}))
    (record,) = (state := sound.home / ".local/state").rglob("turn.json")
    record.write_text(record.read_text().replace('"version": 1', '"version": 2'))
    assert FAILS in told(stop(sound, again=True))
    shutil.rmtree(state)
    state.write_text("")
    assert "not checked" in told(turn(sound, {"calc.py": BROKEN + "# Again.\n"}))


def test_a_guardian_that_crashes_is_the_users_concern(sound):
    source = """
from boundline_core.api import Guardian, hookimpl
boundline_guardians = hookimpl(lambda: [Guardian("crashes", lambda change, services: 1 / 0)])
"""
    sound.install("crashes", source, "guardians.crashes")
    sound.write({CONFIG: f'{RULES}guardians = ["crashes"]\n'})
    assert "ZeroDivisionError" in told(turn(sound, {"calc.py": FIXED + "# Doubles.\n"}))


def test_the_line_in_the_settings_blocks_by_its_answer_and_never_by_its_status(sound):
    def shell(line):
        text = message(sound.root, "Stop")
        return subprocess.run(
            line, shell=True, env=sound.env, cwd=sound.home, input=text, text=True, capture_output=True
        )

    sound.boundline("integrate", "claude", "--yes")
    line = json.loads(sound.read(".claude/settings.json"))["hooks"]["Stop"][0]["hooks"][0]["command"]
    sound.write({"calc.py": BROKEN})
    done = shell(line)
    assert done.returncode == 0 and FAILS in reason(json.loads(done.stdout))
    assert shell(line.replace("--retries", "--unknown")).returncode == 1


def test_what_the_user_approved_in_a_session_is_not_objected_to(tested):
    prompt(tested)
    run(tested, writes({"test_calc.py": TESTS.partition("\n    def test_five")[0]}))
    tested.boundline("approve")
    assert tested.boundline("run").exit_code == 0
    assert "decision" not in stop(tested)


def test_claude_may_stop_when_a_budget_pauses_its_session(sound):
    prompt(sound)
    flags = "--max-attempts=1", "--in-place"
    assert run(sound, writes({"calc.py": BROKEN}), *flags, check=GREP, attempts=2).exit_code == 4
    assert "waits for your answer" in told(stop(sound))


def test_setting_up_the_workspace_is_no_change_to_judge(calc):
    prompt(calc)
    calc.boundline("init")
    assert "set up .boundline/" in told(stop(calc))


SUBAGENT = {"id": "a", "type": "subagent", "status": "running"}


def test_a_subagents_work_is_judged_once_it_has_ended_whatever_comes_between(sound):
    prompt(sound)
    sound.write({"calc.py": BROKEN})
    assert "once the agents in the background have ended" in told(stop(sound, background_tasks=[SUBAGENT]))
    sound.commit()
    prompt(sound)
    assert "retry 1 of 2" in reason(stop(sound, background_tasks=[]))


def test_a_dev_server_or_an_ended_subagent_does_not_hold_the_hook_back(sound):
    tasks = [{"type": "shell", "status": "running"}, {**SUBAGENT, "status": "completed"}, "odd"]
    prompt(sound)
    sound.write({"calc.py": BROKEN})
    assert FAILS in reason(stop(sound, background_tasks=tasks))


def test_unchanged_files_are_judged_once_in_a_turn_unless_the_environment_changes(sound):
    log = sound.home / "starts"
    sound.write({CONFIG: f"version = 1\nchecks = [{json.dumps(f'echo >> {log}; {GREP}')}]\n"})
    sound.commit()
    first = reason(turn(sound, {"calc.py": BROKEN}))
    starts = log.read_text()
    again = reason(stop(sound, again=True, retries=3))
    assert log.read_text() == starts
    assert again.partition("\n")[2] == first.partition("\n")[2]
    sound.env["DATABASE"] = "up"
    reason(stop(sound, again=True, retries=3))
    assert log.read_text() != starts
