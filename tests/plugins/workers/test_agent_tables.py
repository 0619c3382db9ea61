"""What an agent may run, what it logs in with and what it has used, as tables."""

import json
import os
from types import SimpleNamespace
from unittest import mock

import pytest

from boundline_core.api import Check, Settings
from boundline_plugins.services.prices import PriceList
from boundline_plugins.workers.agents import acp_usage, logins
from boundline_plugins.workers.agents.commands import for_any_shell, for_rules
from boundline_plugins.workers.agents.dialects import DIALECTS
from boundline_plugins.workers.agents.report import Report

SCRIPT = "boundline-check-1"


def with_check(command):
    return SimpleNamespace(settings=Settings(checks=(Check(command=command),)))


@pytest.mark.parametrize(
    ("check", "prefixes"),
    [
        ("python -m pytest -q tests", ["python -m pytest -q tests", "python -m pytest"]),
        ("ruff check . && uv run pytest", ["ruff check .", "uv run pytest"]),
        ("cd web && CI=1 npm test", ["cd web", "CI=1 npm test"]),
        ("uv run --with pytest pytest -q", ["uv run --with pytest pytest -q", "uv run --with pytest pytest"]),
        ("go test ./...", ["go test ./...", "go test"]),
        ("tox -e py", ["tox -e py"]),
        ("pytest -k 'a),Bash,(b'", [SCRIPT, "pytest"]),
        ("pytest tests/*.py", [SCRIPT, "pytest"]),
        ("rm -rf dist && pytest", [SCRIPT, "pytest"]),
        ("python -m pip install pytest", [SCRIPT]),
        ("echo 1 | python", [SCRIPT]),
        ("node -e 1", [SCRIPT]),
        ("export A=1; pytest", [SCRIPT, "boundline-test-2"]),
    ],
)
def test_the_rules_for_a_check(check, prefixes):
    assert for_rules(with_check(check)).prefixes == prefixes


@pytest.mark.parametrize(
    ("check", "single"),
    [
        (".venv/bin/python -m pytest -q", ".venv/bin/python -m pytest FILE::TEST"),
        ("cd web && npm run build && npm test", "cd web && npm test -- FILE"),
        ("export A=1; cargo test --all", "export A=1; cargo test NAME"),
        ("uv run -q pytest tests", "uv run -q pytest FILE::TEST"),
        ("pnpm --filter web test", "pnpm --filter web test FILE"),
        ("yarn workspace web test", "yarn workspace web test FILE"),
        ("npm --prefix web test", "npm --prefix web test -- FILE"),
        ("cargo +nightly test", "cargo +nightly test NAME"),
        ("go -C svc test ./...", "go -C svc test ./PACKAGE -run NAME"),
        ("./mvnw -q verify", "./mvnw -q verify -Dtest=CLASS#TEST"),
    ],
)
def test_how_a_single_test_is_run(check, single):
    assert for_any_shell(with_check(check)).single_tests == [single]


AWS, AZURE, GOOGLE = "AWS_SECRET_ACCESS_KEY", "AZURE_CLIENT_SECRET", "GOOGLE_CLOUD_ACCESS_TOKEN"
SECRETS = (AWS, AZURE, GOOGLE, "GROQ_API_KEY", "MY_LOGIN", "DEPLOY_TOKEN")
OWN_PROVIDER = {"model": "mine/m", "provider": {"mine": {"options": {"apiKey": "{env:MY_LOGIN}"}}}}


@pytest.fixture
def home(tmp_path):
    with mock.patch.dict(os.environ, {"HOME": str(tmp_path), **dict.fromkeys(SECRETS, "x")}, clear=True):
        yield tmp_path


def set_up(home, setup):
    """A name with a slash is a file in the home folder, and any other is a variable."""
    for name, text in setup.items():
        if "/" in name:
            (home / name).parent.mkdir(parents=True)
            (home / name).write_text(text)
        else:
            os.environ[name] = text


@pytest.mark.parametrize(
    ("worker", "setup", "kept"),
    [
        ("claude", {}, []),
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, [AWS]),
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "0", "CLAUDE_CODE_USE_VERTEX": "true"}, [GOOGLE]),
        ("claude", {".claude/settings.json": '{"env": {"CLAUDE_CODE_USE_FOUNDRY": "1"}}'}, [AZURE]),
        ("claude", {"project/.claude/settings.local.json": '{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}'}, [AWS]),
        ("claude", {".claude/settings.json": "[broken"}, []),
        ("codex", {".codex/config.toml": 'model_providers.a.env_http_headers.X = "MY_LOGIN"'}, ["MY_LOGIN"]),
        ("codex", {".codex/config.toml": "model_providers = 3"}, []),
        ("gemini", {}, [GOOGLE]),
        ("opencode", {}, [AWS, AZURE, GOOGLE, "GROQ_API_KEY"]),
        ("opencode:groq/m", {}, ["GROQ_API_KEY"]),
        ("opencode:amazon-bedrock/m", {}, [AWS]),
        ("opencode", {".config/opencode/opencode.jsonc": json.dumps(OWN_PROVIDER)}, ["MY_LOGIN"]),
    ],
)
def test_an_agent_keeps_the_secrets_of_the_provider_that_it_is_set_up_for(home, worker, setup, kept):
    set_up(home, setup)
    agent, _, model = worker.partition(":")
    given = logins.exported(logins.needed(agent, model, home / "project"))
    assert [name for name in SECRETS if name in given] == kept


def test_checks_lose_only_the_secret_parts_of_a_login(home):
    setup = {"ANTHROPIC_CUSTOM_HEADERS": "X: y", "AWS_REGION": "north", "HTTP_PROXY": "http://127.0.0.1:9"}
    set_up(home, {**setup, ".config/opencode/opencode.json": json.dumps(OWN_PROVIDER)})
    assert logins.secret_variables() == ["ANTHROPIC_CUSTOM_HEADERS", "MY_LOGIN"]


@pytest.mark.parametrize(
    ("agent", "key", "setup", "is_billed"),
    [
        ("claude", "ANTHROPIC_API_KEY", {}, True),
        ("claude", "ANTHROPIC_API_KEY", {"CLAUDE_CODE_USE_BEDROCK": "1"}, False),
        ("codex", "CODEX_API_KEY", {}, True),
        ("codex", "OPENAI_API_KEY", {}, False),
        ("gemini", "GEMINI_API_KEY", {}, True),
        (
            "gemini",
            "GEMINI_API_KEY",
            {".gemini/settings.json": '{"security": {"auth": {"selectedType": "oauth-personal"}}}'},
            False,
        ),
    ],
)
def test_which_key_is_billed_in_place_of_a_subscription(home, agent, key, setup, is_billed):
    set_up(home, setup)
    assert logins.billed_key(agent, {key: "x"}, home) == (key if is_billed else None)


def counts(report):
    usage = report.usage
    return usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens


def test_claudes_subagents_count():
    model = {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 3, "cacheCreationInputTokens": 2}
    result = {"type": "result", "usage": {"input_tokens": 10}, "modelUsage": {"opus": model, "haiku": model}}
    DIALECTS["claude"](result, report := Report("claude"))
    assert counts(report) == (30, 10, 6, 4)


def test_codexs_cache_writes_are_part_of_its_input():
    usage = {
        "input_tokens": 100,
        "cached_input_tokens": 30,
        "cache_write_input_tokens": 20,
        "output_tokens": 5,
    }
    DIALECTS["codex"]({"type": "turn.completed", "usage": usage}, report := Report("codex"))
    assert counts(report) == (100, 5, 30, 20)


@pytest.mark.parametrize(
    ("read", "written", "total", "program"),
    [
        (100, 25, 125, ""),
        (40, 20, 125, "opencode"),
        (40, 25, 125, ""),
        (100, 20, 125, ""),
        (100, 25, None, ""),
        (100, 20, 120, "gemini"),
    ],
)
def test_over_acp_each_token_counts_once(read, written, total, program):
    usage = {"inputTokens": read, "outputTokens": written, "cachedReadTokens": 60, "thoughtTokens": 5}
    meta = {"quota": {"model_usage": [{"model": "auto", "token_count": {"input_tokens": read}}]}}
    acp_usage.add_usage({**usage, "totalTokens": total}, meta, report := Report("acp", program=program))
    assert counts(report) == (100, 25, 60, 0)


@pytest.mark.parametrize(
    "model", ["gemini", "gemini:auto", "gemini:auto-gemini-3", "gemini:flash", "codex", "codex:gpt-99"]
)
def test_an_agent_that_names_no_known_model_still_has_a_price(model):
    assert PriceList(SimpleNamespace(settings=Settings())).cost(model, 1000, 1000) > 0
