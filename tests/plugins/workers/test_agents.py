"""Coding agents as workers and reviewers, with stand-ins. `nox -s agents` runs the real ones."""

import json
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standins import AGENTS, claude_acts, prints, session, stand_in, starts, without_agents
from support import BROKEN, FIX, FIXED, GREP, KEY, UNITTEST, configure, ending, events, wait_for, writes

from boundline_core.api import CallResult, ModelError, Redactor
from boundline_plugins.workers.agents.dialects import DIALECTS
from boundline_plugins.workers.agents.presets import Limits
from boundline_plugins.workers.agents.report import Report
from boundline_plugins.workers.agents.stream import Monitor

FOREVER = "\ntime.sleep(600)\n"


@pytest.fixture
def calc(calc):
    without_agents(calc)
    return calc


def run(project, worker, *flags, check=GREP):
    return project.boundline(
        "run", "Fix double()", f"--worker={worker}", f"--check={check}", *flags, "--json"
    )


def told(project, kind):
    return [event["summary"] for event in events(project, f"agent.{kind}")]


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_needs_no_model_and_its_work_and_usage_are_on_record(calc, name):
    stand_in(calc, name, FIX + session(name))
    result = run(calc, name)
    assert ending(result) == (0, "completed", "checked")
    (start,) = starts(calc, name)
    assert "Fix double()" in start["task"] and f"- {GREP}" in start["task"]
    (action,) = told(calc, "acted")
    assert action.startswith(f"{name}: ") and action.endswith(" calc.py")
    (usage,) = events(calc, "usage.reported")
    assert (usage["data"]["tokens"], usage["data"]["cached_tokens"]) == (2000, 300)
    assert usage["data"]["cost"] == {"claude": 0.25, "codex": pytest.approx(0.025, rel=0.5)}.get(name)
    assert result.json["budget"]["tokens"]["spent"] == 2000


def test_what_it_does_is_shown_while_it_works_and_an_interruption_is_resumed(calc):
    stand_in(calc, "claude", prints(claude_acts(1)) + FOREVER, FIX + session("claude"))
    with calc.start("run", "Fix it", "--worker=claude", f"--check={GREP}") as process:
        assert any("claude: Write calc.py" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    result = calc.boundline("run", "--json")
    assert ending(result)[:2] == (0, "completed")
    assert result.json["budget"]["tokens"]["spent"] == 901 + 2000


def test_after_a_kill_the_operator_decides_on_the_edits_that_it_had_made(calc):
    half = writes({"calc.py": "half"}) + prints(claude_acts(1), claude_acts(2), claude_acts(2))
    stand_in(calc, "claude", half + FOREVER, FIX + session("claude"))
    with calc.start("run", "Fix it", "--worker=claude", f"--check={GREP}") as process:
        wait_for(lambda: starts(calc, "claude") and len(told(calc, "acted")) == 3)
        process.kill()
    assert calc.boundline("run", "--json").exit_code == 3
    calc.boundline("approve")
    result = calc.boundline("run", "--json")
    assert ending(result)[:2] == (0, "completed") and result.json["tokens"] == 2 * 901 + 2000


def test_an_agent_that_only_says_it_is_done_has_not_done_it(calc):
    denial = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    boast = {"type": "result", "result": "All tests pass.", "permission_denials": [denial]}
    stand_in(calc, "claude", prints(boast))
    result = run(calc, "claude", "--attempts=1")
    assert ending(result)[:2] == (1, "failed") and "claude was refused: Bash make" in result.stderr


def test_findings_feed_the_next_attempt_and_undo_takes_all_back(calc):
    wrong = writes({"calc.py": "def double(n):\n    return n * 3\n"})
    stand_in(calc, "gemini", wrong + session("gemini"), FIX + session("gemini"))
    assert ending(run(calc, "gemini", check=UNITTEST)) == (0, "completed", "proven")
    second = starts(calc, "gemini")[1]["task"]
    assert "Why attempt 1 was not accepted" in second and "15 != 10" in second
    assert calc.boundline("undo", "--yes").exit_code == 0 and calc.read("calc.py") == BROKEN


def test_a_model_reaches_the_command_line_as_one_word(calc):
    stand_in(calc, "claude", FIX + session("claude"))
    run(calc, "claude:opus; touch x")
    argv = starts(calc, "claude")[0]["argv"]
    assert argv[argv.index("--model") + 1] == "opus; touch x"


@pytest.mark.parametrize(
    ("name", "flag", "rule"),
    [("claude", "--allowedTools", "Bash({} *)"), ("gemini", "--allowed-tools", "run_shell_command({})")],
)
def test_the_check_and_its_runner_are_allowed_and_the_task_says_how(calc, name, flag, rule):
    stand_in(calc, name, FIX + session(name))
    run(calc, name, check=f"{UNITTEST} -k 'test_'")
    (start,) = starts(calc, name)
    assert start["argv"][-4:] == [flag, rule.format(f"{UNITTEST} -k 'test_'"), flag, rule.format(UNITTEST)]
    assert f"{UNITTEST} MODULE.CLASS.TEST" in start["task"]


def test_a_check_that_no_rule_can_name_is_run_through_a_script(calc):
    trying = f"assert os.system('boundline-check-1')\n{FIX}\nassert not os.system('boundline-check-1')"
    stand_in(calc, "gemini", trying + session("gemini"))
    calc.home.joinpath(".gemini").mkdir()
    calc.home.joinpath(".gemini/settings.json").write_text('{"tools": {"allowed": ["web_search",]}} // mine')
    assert ending(run(calc, "gemini"))[:2] == (0, "completed")
    assert not told(calc, "failed")
    rules = starts(calc, "gemini")[0]["argv"][-3::2]
    assert rules == ["run_shell_command(boundline-check-1)", "web_search"]


def test_single_tests_behind_a_script_are_run_with_the_detected_runner(calc):
    stand_in(calc, "claude", FIX + session("claude"))
    calc.write({"check.sh": GREP})
    run(calc, "claude", check="sh check.sh")
    assert starts(calc, "claude")[0]["argv"][-1] == f"Bash({UNITTEST} *)"


def test_codex_may_write_to_the_caches_of_the_projects_tools_only(calc):
    stand_in(calc, "codex", FIX + session("codex"))
    calc.write({"tool/go.mod": "", "uv.lock": "", "uv.toml": 'cache-dir = "/"'})
    calc.env |= {"GOCACHE": str(calc.home / "built"), "GOMODCACHE": str(calc.home)}
    calc.env["XDG_CACHE_HOME"] = str(calc.home / "cache")
    run(calc, "codex")
    argv = starts(calc, "codex")[0]["argv"]
    folders = [calc.home / "built", calc.home / "cache/uv"]
    assert argv[argv.index("--add-dir") :] == ["--add-dir", str(folders[0]), "--add-dir", str(folders[1])]
    assert all(folder.is_dir() for folder in folders)


@pytest.mark.parametrize("as_reviewer", [False, True])
def test_an_agent_keeps_its_login_and_a_check_gets_none_of_it(calc, as_reviewer):
    login = {
        "GATEWAY_LOGIN": "let-me-in",
        "AWS_ACCESS_KEY_ID": "id",
        "HTTPS_PROXY": "http://me:pw@127.0.0.1:9",
    }
    calc.env |= login
    calc.home.joinpath(".codex").mkdir()
    settings = 'model_provider = "amazon-bedrock"\nmodel_providers.mine.env_key = "GATEWAY_LOGIN"'
    calc.home.joinpath(".codex/config.toml").write_text(settings)
    stand_in(calc, "codex", FIX + session("codex", APPROVAL))
    calc.write({"fixed.txt": FIXED})
    reviewing = ["command:cat fixed.txt > calc.py", "--council=light_single", "--reviewer=codex"]
    result = run(calc, *(reviewing if as_reviewer else ["codex"]), check=f"export -p >> ~/seen; {GREP}")
    assert ending(result)[:2] == (0, "completed")
    assert login.items() <= starts(calc, "codex")[0]["env"].items()
    assert not [name for name in login if name in calc.home.joinpath("seen").read_text()]


def test_a_key_that_will_be_billed_is_told_of_once(calc):
    calc.env["ANTHROPIC_API_KEY"] = KEY
    stand_in(calc, "claude", session("claude"), FIX + session("claude"))
    result = run(calc, "claude")
    assert len(starts(calc, "claude")) == 2
    assert result.stderr.count("ANTHROPIC_API_KEY is exported") == 1


def test_geminis_auto_is_billed_by_model_and_stopped_by_the_default_bound(calc):
    models = {name: {"input_tokens": 1000} for name in ("gemini-2.5-pro", "gemini-2.5-flash-lite")}
    models["gemini-2.5-pro"]["output_tokens"] = 5_000_000
    ended = {"type": "result", "status": "success", "stats": {"input_tokens": 2000, "models": models}}
    stand_in(calc, "gemini", prints({"type": "init", "model": "auto"}, ended))
    assert ending(run(calc, "gemini")) == (4, "blocked", "cost_budget")
    assert [each["data"]["model"] for each in events(calc, "usage.reported")] == [
        f"gemini:{n}" for n in models
    ]


def test_it_keeps_its_own_key_and_no_other_secret(calc):
    calc.env |= {"OPENAI_API_KEY": KEY, "DEPLOY_TOKEN": "t0ken-of-another-service"}
    leak = {"type": "item.started", "item": {"type": "command_execution", "command": "x" * 140 + f" {KEY}"}}
    stand_in(calc, "codex", FIX + prints(leak) + session("codex"))
    result = run(calc, "codex")
    env = starts(calc, "codex")[0]["env"]
    assert env["OPENAI_API_KEY"] == KEY and "DEPLOY_TOKEN" not in env
    assert KEY[:10] not in json.dumps(events(calc)) + result.stderr


def test_a_preset_can_be_replaced_but_not_by_a_repository_unasked(calc):
    stand_in(calc, "mine", FIX + session("codex"))
    calc.write(
        {".boundline/config.toml": '[options.workers.claude]\ncommand = "mine -x"\nevents = "codex"\n'}
    )
    del calc.env["BOUNDLINE_TRUST"]
    refused = run(calc, "claude")
    assert refused.exit_code == 3 and "options.workers.claude.command: mine -x" in refused.stdout
    assert ending(run(calc, "claude", "--trust"))[:2] == (0, "completed")
    assert starts(calc, "mine")[0]["argv"][0] == "-x"


def test_the_budget_stops_an_agent_in_the_middle(calc):
    spending = prints(*(claude_acts(number, 4000) for number in range(3)))
    stand_in(calc, "claude", spending + FOREVER, FIX + session("claude"))
    result = run(calc, "claude", "--max-tokens=10000")
    assert ending(result) == (4, "blocked", "token_budget")
    assert ending(calc.boundline(*result.json["next_command"].split()[1:], "--json"))[:2] == (0, "completed")


def test_a_missing_agent_is_named_with_the_command_that_installs_it(calc):
    error = run(calc, "codex").json["error"]
    assert (error["code"], error["next_command"]) == ("agent_missing", "npm install -g @openai/codex")


def test_probe_and_the_error_for_no_model_name_the_agents_at_hand(calc):
    for name in ("codex", "opencode"):
        stand_in(calc, name, "")
    commands = ["boundline run --worker codex", "boundline run --worker opencode"]
    assert [each["next_command"] for each in calc.boundline("probe", "--json").json["agents"]] == commands
    error = calc.boundline("run", "Fix it", f"--check={GREP}", "--json").json["error"]
    assert error["code"] == "model_missing" and error["next_command"] == commands[0]
    assert commands[1] in error["message"] and "claude" not in error["message"]
    assert not starts(calc, "codex")


RETRY = {"type": "system", "subtype": "api_retry", "error_status": 401, "error": "authentication_failed"}
EXPIRED = {"type": "result", "subtype": "success", "is_error": True, "result": "Not logged in · Run /login"}
OVERLOADED = {"type": "turn.failed", "error": {"message": "The model is overloaded."}}
DENIED = {"type": "error", "error": {"data": {"message": "No access", "statusCode": 401}}}


@pytest.mark.parametrize(
    ("name", "turn", "reason", "words"),
    [
        ("opencode", prints(DENIED), "agent_logged_out", "opencode auth login"),
        ("codex", "sys.exit('unknown flag --json')", "agent_failed", "unknown flag"),
        ("gemini", prints({"type": "v2.done"}, "\x1b[2Jhello", [1]), "agent_unreadable", "v2.done"),
    ],
)
def test_an_agent_that_cannot_work_is_a_named_pause(calc, name, turn, reason, words):
    stand_in(calc, name, turn)
    result = run(calc, name)
    assert ending(result) == (4, "blocked", reason)
    assert words in result.stdout and "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("name", "stdout", "stderr", "reason", "words"),
    [
        ("gemini", [], "Please set an Auth method.", "agent_logged_out", "Auth method"),
        ("codex", [OVERLOADED], "", "agent_failed", "overloaded"),
        ("codex", [], "TypeError (cli.js:401:12)", "agent_failed", "TypeError"),
        ("codex", [], "429: rate limit for this API key", "agent_failed", "rate limit"),
    ],
)
def test_why_an_agent_failed_is_read_from_its_output(name, stdout, stderr, reason, words):
    lines, exit = map(json.dumps, stdout), CallResult(exit_code=1, stderr=stderr)
    agent = SimpleNamespace(listen=lambda patience: next(lines, None), end=lambda: (exit, False))
    services = SimpleNamespace(root="/project", redactor=Redactor(), record=lambda kind, summary: None)
    monitor = Monitor(services=services, report=Report(name), limits=Limits(), login="log in")
    with pytest.raises(ModelError, match=words) as caught:
        monitor.follow(agent, DIALECTS[name])
    assert caught.value.code == reason


@pytest.mark.parametrize(
    ("limit", "turn", "reason", "words"),
    [
        ("silence", FOREVER, "agent_hung", "said nothing for 0.3 s"),
        ("timeout", "while True: print('{}', flush=True); time.sleep(0.05)", "agent_timeout", "over 0.3 s"),
    ],
)
def test_an_agent_is_stopped_at_its_limits(calc, limit, turn, reason, words):
    stand_in(calc, "codex", turn)
    configure(calc, f"options.workers.codex.{limit} = 0.3")
    result = run(calc, "codex")
    assert ending(result) == (4, "blocked", reason) and words in result.stdout


@pytest.mark.parametrize(
    "turn", [prints(RETRY, RETRY, RETRY) + FOREVER, prints(EXPIRED)], ids=["cut", "ended"]
)
def test_a_pause_spends_no_attempt_and_the_agent_is_started_again(calc, turn):
    stand_in(calc, "claude", turn, FIX + session("claude"))
    result = run(calc, "claude", "--attempts=1")
    assert ending(result) == (4, "blocked", "agent_logged_out")
    assert result.json["next_command"] == "claude auth login"
    assert ending(calc.boundline("run", "--json"))[:2] == (0, "completed")


def test_edits_are_verified_whatever_the_agent_prints_or_however_it_ends(calc):
    stand_in(calc, "codex", FIX + prints({"type": "novelty"}, OVERLOADED) + "sys.exit(1)")
    assert ending(run(calc, "codex"))[:2] == (0, "completed")
    assert "overloaded" in told(calc, "failed")[0]


def test_unknown_events_are_told_once_and_an_agent_that_lingers_is_not_hung(calc):
    stand_in(calc, "claude", FIX + prints(*[{"type": "novelty"}] * 3) + session("claude") + FOREVER)
    configure(calc, "options.workers.claude.silence = 1")
    assert ending(run(calc, "claude"))[:2] == (0, "completed")
    assert told(calc, "puzzled") == ["claude printed 3 lines of an unknown kind: novelty."]


KEYS = ["type", "item", "part", "message", "usage", "content", "stats", "tokens", "error", "input_tokens"]
KINDS = ["assistant", "result", "item.completed", "turn.completed", "step_finish", "tool_use", "error"]
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(KINDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
)


@given(st.sampled_from(KINDS), st.dictionaries(st.sampled_from(KEYS), VALUES))
def test_no_shape_of_event_breaks_a_reader(kind, fields):
    for name, dialect in DIALECTS.items():
        assert dialect({**fields, "type": kind}, report := Report(name)) in (True, False)
        assert report.usage is None or report.usage.input_tokens >= 0


# In a council's seat

APPROVAL = json.dumps({"vote": "approve", "summary": "It doubles.", "findings": []})


def review(project, reviewer, *flags):
    return run(project, "claude", "--council=light_single", f"--reviewer={reviewer}", *flags)


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode"])
def test_one_agent_reviews_anothers_work_away_from_the_files(calc, name):
    stand_in(calc, "claude", FIX + session("claude"))
    stand_in(calc, name, writes({"calc.py": "mine"}) + session(name, f"```json\n{APPROVAL}\n```"))
    result = review(calc, name)
    assert ending(result)[:2] == (0, "completed")
    (start,) = starts(calc, name)
    assert "return n * 2" in start["task"] and not Path(start["cwd"]).exists()
    assert calc.read("calc.py") == FIXED
    assert not {"workspace-write", "auto_edit"} & set(start["argv"])
    assert result.json["budget"]["tokens"]["spent"] == 4000


def test_a_vote_that_is_only_quoted_does_not_count(calc):
    stand_in(calc, "claude", FIX + session("claude"))
    stand_in(calc, "codex", session("codex", f"The diff contains this: {APPROVAL}"))
    assert review(calc, "codex").exit_code != 0
    assert "That is not usable" in starts(calc, "codex")[1]["task"]


def test_a_reviewer_that_is_missing_is_named_before_any_work(calc):
    stand_in(calc, "claude", FIX + session("claude"))
    assert "npm install -g @openai/codex" in review(calc, "codex").stdout
    assert not starts(calc, "claude")


def test_an_agent_that_reviews_its_own_work_is_said_to(calc):
    stand_in(calc, "claude", FIX + session("claude"), session("claude", APPROVAL))
    assert "claude is also the worker" in review(calc, "claude").stdout


def test_an_agent_is_no_model(calc):
    stand_in(calc, "codex", "")
    error = calc.boundline("run", "Fix it", "--model=codex", f"--check={GREP}", "--json").json["error"]
    assert error["next_command"] == "boundline run --worker codex"
    assert not (calc.root / ".boundline").exists()


def test_a_reviewer_is_billed_by_its_own_figure(calc):
    stand_in(calc, "codex", FIX + session("codex"))
    review = {"type": "result", "result": APPROVAL, "usage": {"input_tokens": 2000}, "total_cost_usd": 0.25}
    stand_in(calc, "claude", prints(review))
    result = run(calc, "codex:gpt-5", "--council=light_single", "--reviewer=claude", "--max-cost=5")
    assert ending(result)[:2] == (0, "completed") and result.json["tokens"] == 4000
    assert 0.25 < result.json["budget"]["cost"]["spent"] < 0.3


def test_an_agent_reviews_a_change_that_has_no_session(calc):
    stand_in(calc, "codex", session("codex", APPROVAL))
    calc.write({"calc.py": FIXED})
    result = calc.boundline("review", "--reviewer=codex", "--council=light_single", "--no-checks")
    assert result.exit_code == 0 and "It doubles." in result.stdout


def test_a_limit_on_cost_needs_a_price(calc):
    stand_in(calc, "claude", session("claude") + FOREVER)
    assert ending(run(calc, "claude", "--max-cost=1")) == (4, "blocked", "price_unknown")


def test_streamed_words_are_told_once_and_a_secret_that_is_being_set_never(calc):
    deltas = [{"type": "message", "role": "assistant", "content": "word ", "delta": True}] * 3000
    setting = {"type": "tool_use", "tool_name": "sh", "parameters": {"command": "echo DB_PASSWORD=hunter2"}}
    stand_in(calc, "gemini", FIX + prints(*deltas, setting) + session("gemini"))
    result = run(calc, "gemini")
    assert result.stderr.count("word word") < 20 and "gemini says: Done." in result.stderr
    assert "hunter2" not in json.dumps(events(calc))
