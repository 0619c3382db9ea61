"""The `acp` worker, with an agent that shares no code with the protocol's SDK."""

import importlib.util
import json
import shlex
import sys
from pathlib import Path

import pytest
from support import BROKEN, FIXED, GREP, configure, ending, events

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("acp"), reason="needs the extra `acp`")
AGENT = Path(__file__).parents[2] / "acp_standin.py"


PUSH = {"title": "Push", "kind": "execute", "rawInput": {"command": "git push --force"}}, "true"
DEPLOY = {"title": "Deploy", "kind": "other"}, "true"


def edit(name, old, new):
    """A call as the agent announces it, and the command with which it makes it."""
    diff = {"type": "diff", "path": name, "oldText": old, "newText": new}
    call = {"title": f"Write {name}", "kind": "edit", "content": [diff]}
    return call, f"printf %s {shlex.quote(new)} >{name}"


def run(project, script, *arguments):
    file = project.home / "script.json"
    file.write_text(json.dumps(script))
    worker = f"--worker=acp:{shlex.join([sys.executable, '-S', str(AGENT), str(file), *arguments])}"
    return project.boundline("run", "Fix it", worker, f"--check={GREP}", "--attempts=1", "--json")


def answers(project):
    return (project.home / "script.log").read_text().split()


def test_an_agent_is_allowed_once_what_a_worker_may_do_and_its_usage_is_booked(calc):
    forbidden = [edit("../outside", None, "x"), edit(".git/config", None, "x")]
    forbidden.append(edit(str(calc.root / "calc.py"), BROKEN, "x"))  # it would write there itself

    result = run(calc, [*forbidden, edit("calc.py", BROKEN, FIXED)])

    assert ending(result) == (0, "completed", "checked") and "acp: Write calc.py" in result.stderr
    assert answers(calc) == ["reject_once"] * 3 + ["allow_once"]
    assert len(events(calc, "agent.refused")) == 3 and not (calc.root.parent / "outside").exists()
    assert result.json["budget"]["tokens"]["spent"] == 35


@pytest.mark.parametrize(
    ("risky", "words", "answer", "choice"),
    [(PUSH, "git push", "reject", "reject_once"), (DEPLOY, "Deploy", "approve", "allow_once")],
)
def test_shadow_mode_puts_a_risky_request_to_the_operator(calc, risky, words, answer, choice):
    waiting = run(calc, [risky, edit("calc.py", BROKEN, FIXED)])
    assert waiting.exit_code == 3 and words in waiting.stdout and calc.read("calc.py") == BROKEN
    calc.boundline(answer)
    assert ending(calc.boundline("run", "--json"))[:2] == (0, "completed")
    assert answers(calc) == [choice, "allow_once"]


def test_an_agent_that_wants_a_login_is_a_named_pause(calc):
    assert ending(run(calc, "logged out")) == (4, "blocked", "agent_logged_out")


def test_a_program_that_does_not_speak_the_protocol_is_a_named_pause(calc):
    result = calc.boundline("run", "Fix it", "--worker=acp:echo hello", f"--check={GREP}", "--json")
    assert ending(result) == (4, "blocked", "agent_failed") and "Traceback" not in result.stdout


def test_its_silence_has_a_limit_of_its_own(calc):
    configure(calc, "options.workers.acp.silence = 0.3")
    result = calc.boundline("run", "Fix it", "--worker=acp:sleep 900", f"--check={GREP}", "--json")
    assert ending(result) == (4, "blocked", "agent_hung")


@pytest.mark.parametrize(
    ("worker", "code"), [("acp", "worker_cannot_start"), ("acp:nothing", "agent_missing")]
)
def test_a_missing_command_is_refused_before_the_run(calc, worker, code):
    assert calc.boundline("run", "Fix it", f"--worker={worker}", "--json").json["error"]["code"] == code


def test_an_approved_command_is_not_repeated_unasked_when_the_agent_starts_again(calc):
    run(calc, [PUSH, DEPLOY])
    for _ in range(2):
        calc.boundline("approve")
        waiting = calc.boundline("run", "--json")
    assert answers(calc) == ["allow_once"] and "git push" in waiting.json["waiting"]["question"]


@pytest.mark.parametrize(
    ("offer", "words", "cost"), [(["load"], "acp resumes its conversation", 3), ([], "acp starts afresh", 4)]
)
def test_a_revision_resumes_only_with_an_agent_that_offers_it(calc, offer, words, cost):
    run(calc, [[1, None], edit("calc.py", BROKEN, FIXED)], *offer)
    script = [[3, None], edit("calc.py", FIXED, f"# Arithmetic.\n{FIXED}")]
    (calc.home / "script.json").write_text(json.dumps(script))
    result = calc.boundline("revise", "Add a heading", "--json")
    assert ending(result)[:2] == (0, "completed")
    assert words in result.stderr
    assert "An earlier call" not in result.stderr
    assert result.json["budget"]["cost"]["spent"] == cost


def test_a_cost_without_tokens_counts(calc):
    result = run(calc, [[30, None], edit("calc.py", BROKEN, FIXED)])
    assert ending(result) == (4, "blocked", "cost_budget") and result.json["budget"]["cost"]["spent"] == 30


def test_a_call_with_no_input_is_judged_by_its_title_and_folder(calc):
    elsewhere = [{"type": "content", "content": {"type": "text", "text": "[in ..] (Look)"}}]
    calls = [{"title": GREP, "kind": "execute"}, {"title": GREP, "kind": "execute", "content": elsewhere}]
    waiting = run(calc, [(call, "true") for call in calls])
    assert answers(calc) == ["allow_once"]
    assert "cd .." in waiting.json["waiting"]["question"]


def test_an_agents_adapter_keeps_that_agents_login(calc):
    adapter = calc.home / "claude-agent-acp"
    adapter.write_text('#!/bin/sh\necho "$AWS_SESSION_TOKEN" > ~/seen\n')
    adapter.chmod(0o755)
    calc.env |= {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_SESSION_TOKEN": "session"}
    calc.boundline("run", "Fix it", f"--worker=acp:env A=1 {adapter}", f"--check={GREP}")
    assert (calc.home / "seen").read_text() == "session\n"
