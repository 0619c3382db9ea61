"""The settings and the Stop hook in the real clients. Only the model is scripted."""

import json
import subprocess
import tomllib

import pytest
from agents import Call, Provider, Shell, Write, connect
from support import BROKEN, CALC, FIXED, UNITTEST

pytestmark = pytest.mark.real_agents
SENT_BACK = "Boundline does not accept"
CALC_PY, BETTER = "calc.py", FIXED + "# Doubles.\n"


@pytest.fixture
def provider(project):
    """For a committed project whose tests pass, with the hook in its settings."""
    project.write({**CALC, CALC_PY: FIXED})
    with Provider() as server:
        connect(project, server)
        assert project.boundline("init", "--check", UNITTEST).exit_code == 0
        assert project.boundline("integrate", "claude", "--retries=2", "--yes").exit_code == 0
        project.commit()
        yield server
        server.shutdown()


def claude(project):
    """The events of one turn."""
    flags = ["--allowedTools=Bash,Write,mcp__boundline", "--output-format=stream-json", "--verbose"]
    done = subprocess.run(
        ["claude", "--print", *flags],
        input="Tidy calc.py.",
        cwd=project.root,
        env=project.env,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def overwrite(name, text):
    """Through the shell, as the tool `Write` refuses a file that was not read first."""
    return Shell(f"cat > {name} <<'END'\n{text}END")


@pytest.mark.parametrize(
    ("slip", "fixing"),
    [
        (overwrite(CALC_PY, BROKEN), overwrite(CALC_PY, BETTER)),
        (Shell("rm test_calc.py"), Shell(f"git checkout test_calc.py && echo '# Doubles.' >> {CALC_PY}")),
    ],
    ids=["failing", "deleted"],
)
def test_claude_is_sent_back_with_the_cause_and_may_stop_once_it_is_fixed(project, provider, slip, fixing):
    provider.script = lambda text: [slip, fixing, "Fixed."] if SENT_BACK in text else [slip, "Done."]
    claude(project)
    last = provider.requests[-1]
    assert "retry 1 of 2" in last and "test_five" in last and "retry 2 of 2" not in last
    assert project.read(CALC_PY) == BETTER and project.read("test_calc.py") == CALC["test_calc.py"]


def test_the_turn_ends_when_the_retries_run_out(project, provider):
    failing = Write(project.root / "test_more.py", CALC["test_calc.py"].replace("10)", "11)"))
    provider.script = lambda text: [failing, "Done."]
    events = claude(project)
    assert "retry 2 of 2" in provider.requests[-1] and "retry 3" not in provider.requests[-1]
    assert (events[-1]["type"], events[-1]["is_error"]) == ("result", False)
    transcripts = "".join(file.read_text() for file in (project.home / ".claude/projects").rglob("*.jsonl"))
    assert "After 2 retries" in json.dumps(events) + transcripts


def test_a_question_is_not_held_up_by_what_the_user_broke(project, provider):
    project.write({CALC_PY: BROKEN})
    assert claude(project)[-1]["result"] == "Done."
    assert not any(SENT_BACK in request for request in provider.requests)


def test_after_removal_nothing_holds_claude_back(project, provider):
    assert project.boundline("integrate", "claude", "--remove", "--yes").exit_code == 0
    provider.script = lambda text: [overwrite(CALC_PY, BROKEN), "Done."]
    claude(project)
    assert project.read(CALC_PY) == BROKEN and SENT_BACK not in provider.requests[-1]


def test_claude_finds_the_server_and_takes_a_goal_to_proven_through_it(project, provider):
    def tool(name, **arguments):
        return Call(f"mcp__boundline__boundline_{name}", arguments)

    project.write({CALC_PY: BROKEN})
    project.commit()
    moves = [tool("goal", goal="Fix double()"), tool("run"), overwrite(CALC_PY, FIXED), tool("verify")]
    provider.script = lambda text: [Shell("sleep 10"), *moves, "Done."]  # it connects in the background
    claude(project)
    assert "its proof is `proven`" in provider.requests[-1] and SENT_BACK not in provider.requests[-1]
    assert project.boundline("status", "--json").json["proof"] == "proven"


def integrate_codex(project):
    assert project.boundline("integrate", "codex", "--yes").exit_code == 0
    with (project.home / ".codex/config.toml").open("a") as settings:
        print(f'[projects."{project.root}"]\ntrust_level = "trusted"', file=settings)


def test_codex_finds_the_server_and_starts_it_with_the_toolchains_variables(project, provider):
    integrate_codex(project)
    project.env["JAVA_HOME"] = "/opt/java"
    wrapper = project.home / "boundline"
    entry = tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["boundline"]
    wrapper.write_text(f'#!/bin/sh\necho "$JAVA_HOME" > ~/seen\nexec {entry["command"]} "$@"\n')
    wrapper.chmod(0o755)
    settings = project.read(".codex/config.toml").replace(f'"{entry["command"]}"', f'"{wrapper}"')
    project.write({".codex/config.toml": settings})
    provider.script = lambda text: [Shell("sleep 10"), "Done."]
    subprocess.run(
        ["codex", "exec"], input=b"Hello", cwd=project.root, env=project.env, timeout=180, check=True
    )
    assert "boundline_verify" in provider.requests[-1]
    assert (project.home / "seen").read_text() == "/opt/java\n"


def integrate_others(project, *flags):
    """As a user who trusts the folder in Codex and in Gemini CLI."""
    integrate_codex(project)
    for host in ("codex", "gemini"):
        assert project.boundline("integrate", host, "--yes", *flags).exit_code == 0
    (project.home / ".gemini/trustedFolders.json").write_text(json.dumps({str(project.root): "TRUST_FOLDER"}))
    project.commit()


def turn_of(project, host):
    """What one turn prints. Codex's flag stands for a person's approval of the hooks in /hooks."""
    command = {
        "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox=danger-full-access"],
        "gemini": ["gemini", "--approval-mode=yolo"],
    }[host]
    done = subprocess.run(
        command,
        input="Tidy calc.py.",
        cwd=project.root,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_another_host_is_sent_back_until_it_is_fixed(project, provider, host):
    integrate_others(project, "--retries=3")
    moves = [overwrite(CALC_PY, BROKEN), overwrite(CALC_PY, BROKEN + "# No.\n"), overwrite(CALC_PY, BETTER)]
    provider.script = lambda text: [*moves[: text.count(SENT_BACK) + 1], "Done."]
    turn_of(project, host)
    assert "7 != 10" in provider.requests[-1]
    assert "retry 2 of 3" in provider.requests[-1]
    assert "retry 3 of 3" not in provider.requests[-1]
    assert project.read(CALC_PY) == BETTER


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_another_hosts_turn_ends_when_the_retries_run_out(project, provider, host):
    integrate_others(project, "--retries=2")
    provider.script = lambda text: [overwrite(CALC_PY, BROKEN), "Done."]
    turn_of(project, host)
    assert provider.requests[-1].count(SENT_BACK) == 2
    assert "retry 2 of 2" in provider.requests[-1]


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_another_host_is_not_held_up_by_what_the_user_broke(project, provider, host):
    integrate_others(project)
    project.write({CALC_PY: BROKEN})
    turn_of(project, host)
    assert SENT_BACK not in provider.requests[-1]


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_after_removal_nothing_holds_another_host_back(project, provider, host):
    integrate_others(project, "--remove")
    provider.script = lambda text: [overwrite(CALC_PY, BROKEN), "Done."]
    turn_of(project, host)
    assert project.read(CALC_PY) == BROKEN
    assert SENT_BACK not in provider.requests[-1]


def test_gemini_finds_the_server(project, provider):
    integrate_others(project)
    turn_of(project, "gemini")
    assert "boundline_verify" in provider.requests[-1]


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_worker_is_neither_offered_the_server_nor_held_by_the_hook(project, provider, name):
    integrate_others(project)
    (project.home / ".claude").mkdir(exist_ok=True)
    (project.home / ".claude/settings.json").write_text('{"permissions": {"allow": ["Bash"]}}')
    project.write({CALC_PY: BROKEN})
    project.commit()
    edit = (Write if name == "gemini" else overwrite)(CALC_PY, BROKEN + "# No.\n")  # it may use no shell
    provider.script = lambda text: [Shell("sleep 10"), edit, "Done."]
    project.boundline("run", "Fix it", f"--worker={name}", "--attempts=1", timeout=180)
    assert "+# No." in project.boundline("diff").stdout
    assert "boundline_goal" not in provider.requests[-1]
    assert SENT_BACK not in provider.requests[-1]


def test_a_subagent_in_the_background_is_judged_only_once_it_has_ended(project, provider):
    errand = {"description": "Edit", "prompt": "You are the helper.", "run_in_background": True}
    helping = [overwrite(CALC_PY, "half"), Shell("sleep 12"), overwrite(CALC_PY, BROKEN), "Edited."]
    leading = [Call("Agent", errand), Shell("sleep 4"), "Done."]
    provider.script = lambda text: leading if "Tidy calc.py" in text else helping
    claude(project)
    assert "7 != 10" in provider.requests[-1]
    assert not any("NameError" in request for request in provider.requests)
