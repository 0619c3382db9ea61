"""The Stop hook, given what the other hosts send it. The messages follow each host's manual."""

import json

import pytest
from support import BROKEN, FIXED, GREP

EVENTS = {
    "claude": ("UserPromptSubmit", "Stop"),
    "codex": ("UserPromptSubmit", "Stop"),
    "gemini": ("BeforeAgent", "AfterAgent"),
    "cursor": ("beforeSubmitPrompt", "stop"),
    "vscode": ("UserPromptSubmit", "Stop"),
}


@pytest.fixture
def sound(calc):
    calc.write({"calc.py": FIXED, ".boundline/config.toml": f"checks = [{json.dumps(GREP)}]\n"})
    calc.commit()
    return calc


def send(project, host, event, **fields):
    if host == "cursor":
        common = {"conversation_id": "0b7c", "workspace_roots": [str(project.root)], "transcript_path": None}
    else:
        common = {"session_id": "0b7c", "cwd": str(project.root)}
    text = json.dumps({**common, "hook_event_name": event, **fields})
    result = project.boundline("integrate", host, "--hook", "--retries=1", stdin=text)
    assert result.exit_code == 0, result.stderr
    return result


def prompt(project, host, text="Go on.", **fields):
    return json.loads(send(project, host, EVENTS[host][0], prompt=text, **fields).stdout or "{}")


def stop(project, host, **fields):
    return json.loads(send(project, host, EVENTS[host][1], **fields).stdout or "{}")


def broken_turn(project, host):
    prompt(project, host)
    project.write({"calc.py": BROKEN})


def test_gemini_submitting_the_objection_as_a_prompt_renews_no_retries(sound):
    broken_turn(sound, "gemini")
    answer = stop(sound, "gemini")
    assert answer["decision"] == "block"
    assert prompt(sound, "gemini", answer["reason"]) == {}
    assert "After 1 retry" in stop(sound, "gemini", stop_hook_active=True)["systemMessage"]


def test_cursor_gets_a_follow_up_and_then_a_line_in_its_log(sound):
    broken_turn(sound, "cursor")
    follow_up = stop(sound, "cursor", status="completed", loop_count=0)["followup_message"]
    assert "retry 1 of 1" in follow_up
    assert prompt(sound, "cursor", follow_up) == {"continue": True}
    last = send(sound, "cursor", "stop", status="completed", loop_count=1)
    assert last.stdout == "{}\n"
    assert "After 1 retry" in last.stderr


def test_a_turn_that_the_user_aborted_in_cursor_is_not_continued(sound):
    broken_turn(sound, "cursor")
    assert stop(sound, "cursor", status="aborted", loop_count=0) == {}


@pytest.mark.parametrize("editor", ["cursor", "vscode"])
def test_claudes_hook_leaves_an_editors_turn_to_the_editors_hook(sound, editor):
    prompt(sound, "claude")
    broken_turn(sound, editor)
    assert stop(sound, "claude") == {}


def test_vs_code_is_blocked_in_its_own_terms(sound):
    broken_turn(sound, "vscode")
    answer = stop(sound, "vscode")["hookSpecificOutput"]
    assert (answer["hookEventName"], answer["decision"]) == ("Stop", "block")
    assert "retry 1 of 1" in answer["reason"]


def test_vs_code_may_name_its_fields_in_camel_case(sound):
    sound.write({"calc.py": BROKEN})
    text = json.dumps({"hookEventName": "Stop", "sessionId": "0b7c", "cwd": str(sound.root)})
    result = sound.boundline("integrate", "vscode", "--hook", "--json", stdin=text)
    assert result.json["hookSpecificOutput"]["decision"] == "block"


def test_a_subagents_prompt_does_not_begin_a_turn(sound):
    broken_turn(sound, "codex")
    prompt(sound, "codex", agent_id="a1")
    assert stop(sound, "codex")["decision"] == "block"


def test_codex_started_in_a_subfolder_is_judged_on_the_whole_project(calc):
    calc.write({"calc.py": FIXED, ".codex/hooks.json": "{}", "docs/index.md": ""})
    calc.commit()
    calc.write({"calc.py": BROKEN})
    assert "test_five" in stop(calc, "codex", cwd=str(calc.root / "docs"))["reason"]
