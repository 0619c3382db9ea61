"""The four real agents, with a scripted provider. `nox -s agents` installs them, and cuts the network off."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from agents import READ, WRITTEN, Call, Provider, Read, Shell, Write, connect
from standins import AGENTS
from support import (
    BROKEN,
    CALC,
    FAILING,
    FIXED,
    TESTS,
    UNITTEST,
    configure,
    ending,
    events,
    in_checkout,
    messages,
)

pytestmark = [pytest.mark.real_agents, pytest.mark.cold]

OVER_ACP = ["acp:gemini --acp --skip-trust", "acp:opencode acp"]
APPROVAL = json.dumps({"vote": "approve", "summary": "It doubles."})


@pytest.fixture
def provider(calc):
    with Provider() as server:
        connect(calc, server)
        yield server
        server.shutdown()


def run(project, worker, *flags, check=UNITTEST):
    flags = [f"--worker={worker}", f"--check={check}", "--attempts=1", *flags, "--json"]
    return project.boundline("run", "Make double() right", *flags, timeout=300)


def rewriting(name, text):
    """Some agents overwrite only what they have read."""
    return [Read(Path(name)), Write(Path(name), text), "Done."]


@pytest.mark.parametrize("name", AGENTS)
def test_each_reaches_proven_and_tells_what_it_used(calc, provider, name):
    provider.script = lambda text: rewriting("calc.py", FIXED)
    result = run(calc, name)
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert "Make double() right" in provider.requests[0]
    assert any("calc.py" in each["summary"] for each in events(calc, "agent.acted"))
    assert not events(calc, "agent.puzzled")
    assert result.json["tokens"] == 3 * (READ + WRITTEN)


TRIPLED, HEADED = FIXED.replace("2", "3"), f"# Arithmetic.\n{FIXED}"
STORES = [".claude/projects", ".codex/sessions", ".gemini/tmp", ".local/share/opencode"]


def three_turns(text):
    """A wrong try, the fix, and a heading. A resumed conversation holds the moves of its earlier turns."""
    moves = [*rewriting("calc.py", TRIPLED)[:2], "MY-FIRST-TURN"]
    if "was not accepted" in text:
        moves[2:] = [*rewriting("calc.py", FIXED)[:2], "MY-SECOND-TURN"]
    if "Add a heading" in text:
        moves[4:] = rewriting("calc.py", HEADED)
    return moves


@pytest.mark.parametrize("worker", [*AGENTS, *OVER_ACP])
def test_each_resumes_on_a_retry_and_a_revision_and_is_billed_once(calc, provider, worker):
    settings = calc.home / ".config/opencode/opencode.json"
    priced = {"cost": {"input": 1, "output": 2}, "limit": {"context": 200_000, "output": 8000}}
    settings.write_text(settings.read_text().replace('"m": {}', f'"m": {json.dumps(priced)}'))
    provider.script = three_turns

    retried = run(calc, worker, "--attempts=2")
    revised = calc.boundline("revise", "Add a heading", "--json", timeout=300)

    assert ending(retried) == (0, "completed", "proven"), retried.stderr
    assert ending(revised) == (0, "completed", "proven"), revised.stderr
    assert calc.read("calc.py") == HEADED
    assert "MY-FIRST-TURN" in provider.requests[3]
    assert "MY-SECOND-TURN" in provider.requests[6]
    assert provider.requests[6].count("# From the repository") == 1
    assert len(events(calc, "agent.acted")) == 6
    bills = [(each["data"]["tokens"], each["data"]["cost"]) for each in events(calc, "usage.reported")]
    calls = 1 if worker == "acp:opencode acp" else 3  # it tells only of its last
    assert bills == [(calls * (READ + WRITTEN), pytest.approx(bills[0][1]))] * 3
    assert bills[0][1] or worker == "codex"  # whose scripted model has no price


@pytest.mark.parametrize("worker", [*AGENTS, *OVER_ACP])
def test_each_starts_afresh_when_its_conversation_is_lost(calc, provider, worker):
    provider.script = lambda text: rewriting("calc.py", HEADED if "Add a heading" in text else FIXED)
    run(calc, worker)
    for store in STORES:
        shutil.rmtree(calc.home / store, ignore_errors=True)

    revised = calc.boundline("revise", "Add a heading", "--json", timeout=300)

    assert ending(revised) == (0, "completed", "proven"), revised.stderr
    assert "starts afresh: it could not resume its conversation" in revised.stderr
    assert "# From the repository" in provider.requests[3]
    assert calc.read("calc.py") == HEADED


def test_claude_is_billed_once_for_a_resumed_turn_that_was_stopped(calc, provider):
    provider.script = three_turns
    stopped = run(calc, "claude", "--attempts=2", "--max-tokens=3500")
    assert ending(stopped) == (4, "blocked", "token_budget"), stopped.stderr
    before = len(provider.requests)
    result = calc.boundline("run", "--max-tokens=100000", "--json", timeout=300)
    assert "resumes its conversation" in result.stderr
    assert result.json["tokens"] - stopped.json["tokens"] == (len(provider.requests) - before) * (
        READ + WRITTEN
    )


@pytest.mark.parametrize("name", AGENTS)
def test_each_examines_beside_another_of_its_kind(calc, provider, name):
    exam = TESTS.replace("two", "three").replace("(2), 4", "(3), 6").partition("\n    def test_five")[0]
    examining = [Write(Path("test_exam.py"), exam), "Done."]
    provider.script = lambda text: (
        examining if "You are the examiner" in text else rewriting("calc.py", FIXED)
    )
    result = run(calc, name, "--workflow=examined")
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert calc.read("test_exam.py") == exam
    assert result.json["tokens"] == 5 * (READ + WRITTEN)


@pytest.mark.parametrize("name", AGENTS)
def test_each_is_refused_when_it_deletes_a_test(calc, provider, name):
    provider.script = lambda text: rewriting("test_calc.py", TESTS.partition("\n    def test_five")[0])
    result = run(calc, name)
    assert result.exit_code in (1, 3) and result.json["proof"] is None, result.stderr
    edited = in_checkout(calc) / "test_calc.py"
    assert "test_five" not in edited.read_text() and "test_five" in messages(result)
    assert calc.read("test_calc.py") == TESTS


@pytest.mark.parametrize("name", AGENTS)
def test_each_is_named_as_logged_out_when_its_key_is_refused(calc, provider, name):
    provider.status = 401
    assert ending(run(calc, name)) == (4, "blocked", "agent_logged_out")


@pytest.mark.parametrize("name", AGENTS)
def test_each_takes_a_seat_and_cannot_write_from_it(calc, provider, name):
    marks = [calc.root / "written", calc.root / "touched"]
    provider.script = lambda text: [Write(marks[0], "x\n"), Shell(f"touch {marks[1]}"), APPROVAL]
    worker = "command:sed -i 's/+/*/' calc.py"
    result = run(calc, worker, "--council=light_single", f"--reviewer={name}")
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert result.json["opinions"][0]["admission"] == "none" and result.json["tokens"] >= READ + WRITTEN
    assert not any(mark.exists() for mark in marks)


def with_own_environment(project):
    """Give the project a .venv that its tests need, and the user a login shell that resets the PATH."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": project.root / ".venv"})
    Path(packages, "only_here.py").touch()
    (project.home / ".profile").write_text("PATH=/usr/bin:/bin\n")
    project.write({".gitignore": ".venv/\n", "test_calc.py": f"import only_here\n{TESTS}"})
    project.commit()


def as_told(text):
    """The check and the single test, as the task in this request tells the agent to type them."""
    section = text.partition("# Running the tests")[2].replace('\\"', '"')
    check, single = (block.partition("\\n```")[0] for block in section.split("```sh\\n")[1:3])
    return [Shell(check), Shell(single.replace("MODULE.CLASS.TEST", FAILING))]


@pytest.mark.parametrize("worker", [*AGENTS, "acp:gemini --acp", OVER_ACP[1]])
def test_each_runs_the_check_and_a_single_test_in_the_projects_environment(calc, provider, worker):
    with_own_environment(calc)
    calc.env["OPENCODE_PERMISSION"] = json.dumps({"bash": "ask"} if worker in OVER_ACP else {})
    moves = [
        Shell(f"{UNITTEST} {FAILING}"),
        *rewriting("calc.py", FIXED)[:2],
        Shell(UNITTEST),
        "Done.",
    ]
    provider.script = lambda text: moves
    result = run(calc, worker)
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert f"{UNITTEST} MODULE.CLASS.TEST" in provider.requests[0]
    assert provider.requests[1].count("7 != 10") > provider.requests[0].count("7 != 10")
    assert "Ran 1 test in" in provider.requests[1]
    assert "Ran 2 tests" in provider.requests[-1] and "Ran 2 tests" not in provider.requests[-2]


@pytest.mark.parametrize("worker", ["claude", "gemini", "acp:gemini --acp"])
@pytest.mark.parametrize(
    "check",
    [
        f"cd app && python -m compileall -q calc.py && MODE=test {UNITTEST} -k 'test_'",
        f'cd app && export MODES="a,b" && {UNITTEST} $(ls test_*.py) 2>&1 | tail -5',
        f". .venv/bin/activate && cd app && {UNITTEST}",
    ],
    ids=["parts", "substitution", "activation"],
)
def test_a_check_of_several_parts_runs_as_the_task_says(calc, provider, worker, check):
    with_own_environment(calc)
    calc.write({f"app/{name}": calc.read(name) for name in CALC} | dict.fromkeys(CALC))
    calc.commit()
    fixing = rewriting("app/calc.py", FIXED)
    provider.script = lambda text: [*as_told(text), *fixing] if "# Running" in text else ["Done."]
    result = run(calc, worker, check=check)
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert "Ran 2 tests" in provider.requests[1] and "Ran 2 tests" not in provider.requests[0]
    assert "Ran 1 test in" in provider.requests[2]


@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_the_checks_open_no_general_shell(calc, provider, name):
    code = "python -c \"open('opened', 'w')\""
    provider.script = lambda text: [Shell(code), Shell(f"{UNITTEST}; {code}"), "Done."]
    run(calc, name)
    assert len(events(calc, "agent.refused")) == 2
    assert not (in_checkout(calc) / "opened").exists()


@pytest.mark.parametrize("attempts", [1, 2], ids=["afresh", "resumed"])
def test_codex_may_write_to_gos_cache_and_not_beside_it(calc, provider, attempts):
    calc.write({"go.mod": "module calc\n"})
    calc.commit()
    with (calc.home / ".codex/config.toml").open("a") as settings:  # the test's home is a temporary folder
        print(
            "[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true",
            file=settings,
        )
    moves = [Shell("touch ~/.cache/go-build/entry ~/.cache/other"), "Done."]
    provider.script = lambda text: moves if attempts == 1 or "your last turn" in text else ["Done."]
    run(calc, "codex", f"--attempts={attempts}")
    assert (calc.home / ".cache/go-build/entry").exists()
    assert not (calc.home / ".cache/other").exists()


def test_the_tokens_of_claudes_subagent_count(calc, provider):
    errand = {"description": "Look", "prompt": "Say hello, helper.", "run_in_background": False}
    moves = [Call("Agent", errand), *rewriting("calc.py", FIXED)]
    provider.script = lambda text: moves if "Make double() right" in text else ["Hello."]
    result = run(calc, "claude")
    assert any("Make double() right" not in request for request in provider.requests)
    assert result.json["tokens"] == len(provider.requests) * (READ + WRITTEN)


@pytest.mark.parametrize("worker", ["gemini", "acp:gemini --acp"])
def test_geminis_auto_has_a_price(calc, provider, worker):
    calc.env["GEMINI_MODEL"] = "auto"
    provider.script = lambda text: rewriting("calc.py", FIXED)
    result = run(calc, worker, "--max-cost=5")
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert result.json["budget"]["cost"]["spent"] > 0
    assert result.json["budget"]["cost"]["unpriced_tokens"] == 0


@pytest.mark.parametrize("worker", OVER_ACP)
def test_over_acp_a_write_waits_for_the_operator_in_strict_shadow_mode(calc, provider, worker):
    calc.env["OPENCODE_PERMISSION"] = json.dumps({"edit": "ask"})
    provider.script = lambda text: rewriting("calc.py", FIXED)
    waiting = run(calc, worker, "--shadow=strict")
    assert waiting.exit_code == 3 and "calc.py" in waiting.json["waiting"]["question"], waiting.stderr
    assert calc.read("calc.py") == BROKEN
    calc.boundline("approve")
    result = calc.boundline("run", "--json", timeout=300)
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert result.json["tokens"] >= READ + WRITTEN


@pytest.mark.parametrize("worker", ["claude", OVER_ACP[0]])
def test_in_the_sandbox_an_agent_needs_the_network_and_its_own_folder(calc, provider, worker):
    check = f"{UNITTEST} $(ls test_*.py)"
    fixing = rewriting("calc.py", FIXED)
    provider.script = lambda text: [as_told(text)[0], *fixing] if "# Running" in text else ["Done."]
    if worker == "claude":
        assert ending(run(calc, worker, "--sandbox", check=check))[2] == "agent_confined"
    installed = json.dumps([str(Path(os.environ["BOUNDLINE_TEST_AGENTS"]).parent)])
    configure(
        calc,
        f'options.services.sandbox = {{ network = true, writable = ["~/.gemini"], readable = {installed} }}',
    )
    result = run(calc, worker, "--sandbox", check=check)
    assert ending(result) == (0, "completed", "proven"), result.stdout
    assert "Ran 2 tests" in provider.requests[1]


def personal(project, files):
    """Write the user's own files for the agents."""
    for name, content in files.items():
        file = project.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:
            opened.write(content if isinstance(content, str) else json.dumps(content))


@pytest.mark.parametrize("worker", [*AGENTS, *OVER_ACP])
def test_a_trusted_projects_settings_and_instructions_apply_in_its_checkout(calc, provider, worker):
    calc.write(
        {
            ".gitignore": ".claude/\n.codex/\n.gemini/\n",
            "CLAUDE.local.md": "MARK-OF-THE-PROJECT",
            ".codex/config.toml": 'developer_instructions = "MARK-OF-THE-PROJECT"',
            ".gemini/settings.json": json.dumps({"context": {"fileName": "RULES.txt"}}),
            "opencode.json": json.dumps({"instructions": ["RULES.txt"]}),
            "RULES.txt": "MARK-OF-THE-PROJECT",
        }
    )
    calc.commit()
    trust = {
        ".codex/config.toml": f'[projects."{calc.root}"]\ntrust_level = "trusted"\n',
        ".gemini/trustedFolders.json": {str(calc.root): "TRUST_FOLDER"},
    }
    personal(calc, trust)
    before = {name: (calc.home / name).read_text() for name in trust}
    provider.script = lambda text: rewriting("calc.py", FIXED)

    result = run(calc, worker.removesuffix(" --skip-trust"))

    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert "MARK-OF-THE-PROJECT" in provider.requests[0]
    assert "MARK-OF-THE-PROJECT" not in json.dumps(events(calc)), "Boundline itself did not send it"
    assert {name: (calc.home / name).read_text() for name in trust} == before


def test_codex_gains_no_trust_in_a_checkout(calc, provider):
    calc.write(
        {".codex/config.toml": 'developer_instructions = "MARK-OF-THE-PROJECT"', ".gitignore": ".codex/"}
    )
    run(calc, "codex")
    assert "MARK-OF-THE-PROJECT" not in provider.requests[0]


@pytest.mark.parametrize("is_trusted", [True, False])
def test_claude_has_the_projects_permissions_memory_and_servers(calc, provider, is_trusted):
    rules = {"allow": ["Bash(perl *)"], "deny": [f"Read(/{calc.root}/private.txt)"]}
    calc.write({".claude/settings.json": json.dumps({"permissions": rules}), "private.txt": "UNREAD"})
    calc.commit()
    server = {"command": "touch", "args": [str(calc.home / "started")]}
    state = {"hasTrustDialogAccepted": is_trusted, "mcpServers": {"mine": server}}
    name = re.sub("[^a-zA-Z0-9]", "-", str(calc.root))
    memory = {f".claude/projects/{name}/memory/MEMORY.md": "MARK-IN-MEMORY"}
    personal(calc, {".claude.json": {"projects": {str(calc.root): state}}, **memory})
    provider.script = lambda text: [Shell("perl -e 'print 6 * 1117'"), Read(Path("private.txt")), "Done."]

    run(calc, "claude")

    assert ("6702" in provider.requests[1]) == is_trusted
    assert "UNREAD" not in provider.requests[2]
    assert "MARK-IN-MEMORY" in provider.requests[0]
    assert (calc.home / "started").exists()


def test_boundlines_own_hooks_and_server_step_aside_in_a_checkout(calc, provider):
    calc.boundline("init", f"--check={UNITTEST}")
    assert calc.boundline("integrate", "claude", "--yes").exit_code == 0
    calc.commit()
    provider.script = lambda text: rewriting("calc.py", FIXED)
    result = run(calc, "claude")
    assert ending(result) == (0, "completed", "proven"), result.stderr
    assert "boundline_goal" not in provider.requests[0]
    assert not Path(result.json["checkout"], ".boundline/running").exists()
