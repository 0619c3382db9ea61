import socket
import subprocess

import pytest
from support import FIX, GREP, UNITTEST, ending, run, without_evidence

CONFIG, WORKFLOWS = ".boundline/config.toml", ".boundline/workflows.toml"


def refusal(result, exit_code=2):
    assert result.exit_code == exit_code, result.stdout
    error = result.json["error"]
    assert error["next_command"]
    return error


@pytest.mark.parametrize("command", ["status", "plan", "run", "inspect", "diff", "undo", "approve"])
def test_no_workspace(project, command):
    error = refusal(project.boundline(command, "--json"))
    assert (error["code"], error["next_command"]) == ("workspace_missing", "boundline init")
    assert not (project.root / ".boundline").exists()


def test_no_goal(calc):
    calc.boundline("init")
    result = calc.boundline("run")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr == 'Error: There is no goal yet.\nNext: boundline goal "TEXT"\n'
    assert refusal(calc.boundline("goal", "  ", "--json"))["code"] == "goal_invalid"


def test_no_model_keeps_the_goal_and_the_flags(calc):
    assert refusal(calc.boundline("run", "Fix it", "--attempts=7", "--json"))["code"] == "model_missing"
    assert calc.boundline("status", "--json").json["goal"] == "Fix it"
    assert calc.boundline("config", "show", "--json").json["settings"]["attempts"] == 7
    assert "OPENAI_API_KEY" in refusal(calc.boundline("run", "--model=openai:x", "--json"))["message"]


@pytest.mark.parametrize(
    ("flag", "hint"),
    [
        ("--worker=rewrit", "Did you mean 'rewrite'?"),
        ("--planner=Direct", "Did you mean 'direct'?"),
        ("--guardian=nothing-like-it", "guardian 'nothing-like-it'"),
        ("--model=opnai:x", "Did you mean 'openai'?"),
        ("--model=gpt", "PROVIDER:NAME"),
        ("--workflow=bugfix", "Did you mean 'bug-fix'?"),
        ("--attempts=0", "--attempts"),
        ("--atempts=2", "--attempts"),
        ("--brief=missing.md", "missing.md: no such file"),
    ],
)
def test_a_slip_in_a_flag_sets_no_session_aside(calc, flag, hint):
    calc.boundline("init")
    calc.boundline("goal", "The first goal")
    result = calc.boundline("run", "Another", flag, "--json")
    assert hint in refusal(result)["message"]
    assert "set aside" not in result.stderr
    assert calc.boundline("status", "--json").json["goal"] == "The first goal"


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (CONFIG, "atempts = 2", "unknown key 'atempts'. Did you mean 'attempts'?"),
        (CONFIG, "Attempts = 2", "Did you mean 'attempts'?"),
        (CONFIG, 'attempts = "2"', "attempts: expected a whole number, found '2'"),
        (CONFIG, 'allow_old_failures = "false"', "allow_old_failures: expected true or false"),
        (CONFIG, 'checks = "pytest"', "checks: expected a list"),
        (CONFIG, 'checks = ["a", {comand = "b"}]', "unknown key 'checks[2].comand'"),
        (CONFIG, "attempts = 0", "'attempts' must be > 0"),
        (CONFIG, "attempts = ", "not valid TOML"),
        (CONFIG, "version = 9", "format version 9"),
        (CONFIG, "attempts = 2".encode("utf-16"), "not UTF-8"),
        (
            CONFIG,
            'worker = "rewrite"\n[options.workers.rewrite]\nsample = 1',
            "'options.workers.rewrite.sample'",
        ),
        (WORKFLOWS, '[workflow.x]\nstages = ["run", "plan"]', "workflow.x: 'stages' must hold"),
        (
            WORKFLOWS,
            '[workflow.x]\nstages = ["plan", "run"]\nlimits = {steps = 1}',
            "'workflow.x.limits.steps'",
        ),
        (WORKFLOWS, "[workflow.x]", "the key 'workflow.x.stages' is missing"),
    ],
)
def test_a_bad_file_is_named_with_its_key(calc, file, content, cause):
    calc.write({file: content})
    before = (calc.root / file).read_bytes()
    message = refusal(calc.boundline("run", "Fix", "--json"))["message"]
    assert file in message
    assert cause in message
    assert (calc.root / file).read_bytes() == before


def test_files_with_a_bom_and_crlf_read_like_clean_ones(calc):
    calc.boundline("init")
    for name in (CONFIG, WORKFLOWS):
        calc.write({name: "\ufeff\r\n" + calc.read(name).replace("\n", "\r\n")})
    assert calc.boundline("config", "set", "attempts", "4").exit_code == 0
    assert "\n" not in calc.read(CONFIG).replace("\r\n", "")
    assert calc.boundline("config", "show", "--json").json["settings"]["attempts"] == 4
    assert ending(run(calc, FIX, "--workflow=bug-fix", check=None)) == (0, "completed", "proven")


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ("no-such-program --all", "check_cannot_start"),
        ("echo 'unclosed", "check_cannot_start"),
        ("python -m pytest --no-such-flag", "check_no_report"),
        ("python -I -m unittest discover -s .", "check_no_report"),
    ],
)
def test_a_check_that_cannot_start_stops_before_any_model_call(calc, model, check, code):
    error = refusal(calc.boundline("run", "Fix", "--model=openai:scripted", f"--check={check}", "--json"))
    assert (error["code"], model.requests) == (code, [])
    assert check in error["message"]
    assert "--check" in calc.boundline("next").stdout
    assert calc.boundline("run", f"--check={UNITTEST}", calc.worker(FIX), "--planner=direct").exit_code == 0


def test_a_provider_that_is_down_pauses(calc):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        calc.env["OPENAI_BASE_URL"] = f"http://{address}/v1"
        result = calc.boundline("run", "Fix", "--model=openai:scripted", "--json")
    assert ending(result) == (4, "blocked", "provider_unreachable")
    assert address in refusal(result, 4)["message"]


def test_a_worker_that_is_not_there(calc):
    error = refusal(calc.boundline("run", "Fix", "--worker=command:no-such-agent --yes", "--json"))
    assert (error["code"], "no-such-agent" in error["message"]) == ("worker_cannot_start", True)


def test_an_unknown_command(project):
    assert "Did you mean 'inspect'?" in refusal(project.boundline("inspcet", "--json"))["message"]


@pytest.mark.parametrize(
    "files",
    [
        {".boundline/active-session": "20260101-001-fix"},
        {".boundline/session.json": '{"latest_status": "planned"}'},
        {CONFIG: 'version = 1\n[routing.planning]\nruntime = "codex"\n'},
    ],
)
def test_the_rust_programs_state_is_left_alone(project, files):
    project.write(files)
    assert refusal(project.boundline("init", "--json"))["code"] == "foreign_state"
    assert {name: project.read(name) for name in files} == files
    assert len(list((project.root / ".boundline").iterdir())) == 1


def test_a_run_that_cannot_start_leaves_the_last_one_undoable(calc):
    run(calc, FIX, check=GREP)
    assert refusal(calc.boundline("run", "Again", "--json"))["code"] == "model_missing"
    assert without_evidence(calc.boundline("undo", "--yes", "--json").json["changed"]) == ["calc.py"]


@pytest.mark.parametrize(
    ("variables", "flag", "code"),
    [
        ({"OPENAI_BASE_URL": "http://127.0.0.1:80a/v1"}, "--attempts=1", "address_invalid"),
        ({"OPENAI_API_KEY": "sk-dummy\u2019"}, "--attempts=1", "credentials_invalid"),
        (
            {"APP_KEY": "dummy-value-of-some-length"},
            "--check=run dummy-value-of-some-length",
            "secret_in_flag",
        ),
    ],
)
def test_a_bad_environment(calc, model, variables, flag, code):
    calc.env |= variables
    assert refusal(calc.boundline("run", "Fix", "--model=openai:scripted", flag, "--json"))["code"] == code


def test_the_next_command_keeps_the_workspace(calc):
    assert calc.boundline("status", "--workspace=../home").stderr.endswith(
        "boundline init --workspace ../home\n"
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('deny_paths = ["*.{sqlite,db}"]', "is several patterns"),
        ('deny_paths = ["*.pem,*.key"]', "is several patterns"),
        ('deny_paths = ["private\\token.db"]', "write / between folders"),
        ('allow_paths = ["!"]', "is not a pattern"),
        ('review.zones.red = ["[z-a]"]', "is not a pattern"),
        ('checks = ["true \\u0000"]', "no NUL"),
        ("model = \u201copenai:x\u201d", "curly quotes"),
        ("a = " + "[" * 2000 + "]" * 2000, "nested too deeply"),
        ('disable = ["scope"]', "Did you mean 'guardians.scope'?"),
        ('version = "1"', "version: expected a whole number"),
    ],
    ids=lambda value: value[:30],
)
def test_a_setting_that_would_do_nothing_is_refused_by_its_cause(calc, settings, cause):
    calc.write({CONFIG: settings})
    assert cause in refusal(calc.boundline("run", "Fix", "--worker=host", "--json"))["message"]


@pytest.mark.cold
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("Rename to café".encode("cp1252"), "not UTF-8"),
        ("Rename it".encode("utf-16-le"), "not UTF-8"),
        (b"x" * 1_000_000 + b" and delete nothing", "larger than 1,000,000 characters"),
    ],
    ids=["cp1252", "utf-16", "long"],
)
def test_a_goal_on_stdin_is_taken_whole_or_not_at_all(calc, given, cause):
    (calc.root / ".boundline").mkdir()
    done = subprocess.run(
        ["boundline", "goal", "-"], input=given, cwd=calc.root, env=calc.env, capture_output=True
    )
    assert done.returncode == 2 and cause in done.stderr.decode()
