import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    EDIT,
    FINISH,
    FIX,
    GREP,
    KEY,
    UNITTEST,
    answers,
    call,
    configure,
    error,
    in_checkout,
    run,
    run_model,
    user_settings,
)

from boundline_core.api import EffectError, Redactor

TOKEN = "ghp_" + "Zx8Qw3Er7Ty1Ui5Op9As2Df6Gh0Jk4Lz8XcV"
PASSWORD, IN_URL = "correct horse battery", "Tr0ub4dor3xQ"
DOTENV = f"""\ufeffexport DB_PASSWORD="{PASSWORD}"\r
URL=postgres://me:{IN_URL}@db.acme.io/x # ours\r
MODE=development\r
"""


def test_secrets_in_files_reach_neither_prompts_nor_traces(calc, model):
    calc.write(
        {"deploy/.env": DOTENV, ".gitignore": ".env", "settings.py": f'token = "{TOKEN}"\nretries = 1\n'}
    )
    dotenv, printed, found, source, edited, copied, invented = answers(
        calc,
        model,
        call("read_file", path="deploy/.env"),
        call("run_command", command="sed 's/.*[=:]//' deploy/.env; env"),
        call("search", query="ghp_Z"),
        call("read_file", path="settings.py"),
        call("edit_file", path="settings.py", old="retries = 1", new="retries = 2"),
        call("create_file", path="copy.txt", content="[secret:OPENAI_API_KEY]"),
        [
            call("delete_file", path="settings.py"),
            call("create_file", path="settings.py", content="token = [MASKED]\nretries = 2\n"),
        ],
    )[:7]
    assert "[secret:DB_PASSWORD@deploy/.env]" in dotenv and "MODE=development" in dotenv
    assert "OPENAI_API_KEY" not in printed
    assert (found, source[:17], edited[:4]) == ("Nothing matches.", 'token = "[secret:', "Done")
    assert "stands for a secret" in copied and "none of them was applied" in invented
    assert (in_checkout(calc) / "settings.py").read_text() == f'token = "{TOKEN}"\nretries = 2\n'
    traces = "".join(file.read_text() for file in calc.root.glob(".boundline/traces/**/*.json"))
    everything = traces + json.dumps(model.requests)
    assert [secret for secret in (TOKEN, PASSWORD, IN_URL, KEY) if secret in everything] == []


def test_a_command_gets_only_the_secrets_that_are_named_for_it(calc):
    calc.env |= {"AGENT_KEY": "for-the-agent-1", "DB_PASSWORD": "for-the-tests-1", "ODDLY_NAMED": TOKEN}
    seen = {name: calc.home / name for name in ("check", "worker")}
    check = f'{{ command = "env > {seen["check"]}", pass_env = ["DB_PASSWORD"] }}'
    calc.write({".boundline/config.toml": f"checks = [{check}]"})
    configure(calc, 'options.workers.command.pass_env = ["AGENT_KEY"]')
    run(calc, f"import os; os.system('env > {seen['worker']}')" + FIX, check=None)
    names = {
        who: [n for n in ("AGENT_KEY", "DB_PASSWORD", "ODDLY_NAMED") if n in file.read_text()]
        for who, file in seen.items()
    }
    assert names == {"check": ["DB_PASSWORD"], "worker": ["AGENT_KEY"]}


def test_a_secret_in_a_goal_is_masked_and_one_in_a_flag_is_refused(calc, model):
    model.replies = [EDIT, FINISH]
    assert error(run_model(calc, f"--worker=command:agent {TOKEN}", check=GREP)) == (2, "secret_in_flag")
    result = calc.boundline("run", f"{TOKEN} leaked", "--model=openai:scripted", "--planner=direct", "--json")
    assert result.exit_code == 0 and TOKEN[4:].lower() not in (result.stdout + model.said(0)).lower()


@given(st.lists(st.sampled_from([KEY, TOKEN, "\n", " = ", "word", "[", "]", '"', "[secret:OLD]"])))
def test_unmasking_undoes_masking(pieces):
    text = "".join(pieces)
    redactor = Redactor(
        lambda part: [(n, n + len(TOKEN)) for n in range(len(part)) if part.startswith(TOKEN, n)]
    )
    redactor.conceal({"KEY": KEY})
    masked = redactor.mask(text)
    assert KEY not in masked and TOKEN not in masked
    assert (redactor.mask(masked), redactor.unmask(masked, text)) == (masked, text)


def test_a_made_up_mask_cannot_replace_a_value_but_may_be_ordinary_text():
    with pytest.raises(EffectError):
        Redactor().unmask('password = "[REDACTED]"\n', 'password = "hunter2"\n')
    assert Redactor().unmask('MASK = "[REDACTED]"\n', "") == 'MASK = "[REDACTED]"\n'
    assert Redactor().unmask('password = "[REDACTED]"', 'password = "***"') == 'password = "[REDACTED]"'


def test_a_search_of_everything_shows_no_secret_and_all_of_the_project(calc, model):
    line, master = (
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj",
        "3f9a1c07b2e84d6590aa17c3e5d2b846",
    )
    calc.write(
        {
            ".gitignore": "local/\n.netrc\n.env",
            ".netrc": "machine acme.io login bob password plain-old-words-here",
            "local/tls.pem": f"-----BEGIN PRIVATE KEY-----\n{line}\n-----END PRIVATE KEY-----\n",
            "local/config/master.key": master,
            ".env": "KEYCLOAK_ID=realm_of_shop\nDB_PASSWORD=inventory_service\nAPI_KEY=your-api-key-here",
            "app.py": "import inventory_service  # realm_of_shop, your-api-key-here",
        }
    )
    calc.commit()
    found, source = answers(
        calc,
        model,
        call("run_command", command="grep -rE 'bob|MII|3f9a' local .netrc"),
        call("read_file", path="app.py"),
    )
    assert found.count("[secret:") == 3 and not any(each in found for each in (line, master, "plain-old"))
    assert source == calc.read("app.py")


SECRET = "Qm7Xv2Lp9Rt4" + "Wz8Kc3Hn6Jd1Fs5Gb0Ya"


@pytest.mark.parametrize("line", [f"MYSQL_PWD={SECRET} true", f"true {TOKEN}"])
def test_init_saves_no_check_with_a_secret(calc, line):
    result = calc.boundline("init", f"--check={line}", "--json")
    assert error(result)[0] == 2 and "pass_env" in result.json["error"]["next_command"]
    assert not (calc.root / ".boundline/config.toml").exists()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("config.toml", 'checks = [{{ command = "true", prepare = "seed --password={}" }}]'),
        ("config.toml", '[adapter]\nname = "acme"\ncommand = "acme --token {}"'),
        (
            "workflows.toml",
            '[workflow.change]\nstages = ["plan", "run"]\n'
            'preflight = [{{ before = "run", command = "curl -u ada:{} localhost" }}]',
        ),
    ],
)
def test_a_run_refuses_a_file_of_rules_with_a_secret_in_a_command(calc, file, text):
    calc.write({f".boundline/{file}": text.format(SECRET)})
    result = run(calc, FIX, "--trust", check=GREP)
    assert error(result) == (2, "secret_in_setting") and file in result.json["error"]["next_command"]
    traces = "".join(path.read_text() for path in calc.root.glob(".boundline/traces/**/*.json"))
    assert SECRET not in result.stdout + result.stderr + traces


def test_a_check_gets_its_secret_from_a_variable_as_the_refusal_advises(calc):
    calc.env["MYSQL_PWD"] = SECRET
    calc.write({".gitignore": ".env", ".env": "SECRET_KEY=test\n"})
    configure(calc, 'pass_env = ["MYSQL_PWD"]')
    assert run(calc, FIX, check=f'SECRET_KEY=test test -n "$MYSQL_PWD" && {GREP}').exit_code == 0


def test_what_unittest_leaves_of_a_secret_does_not_reach_the_model(calc, model):
    token = SECRET * 3
    test = "import unittest\nunittest.TestCase().assertEqual(open('.env').read()[10:], 'other')"
    calc.write({".gitignore": ".env", ".env": f"API_TOKEN={token}", "compare.py": test})
    (output,) = answers(calc, model, call("run_command", command="python compare.py"), check=UNITTEST)
    assert "chars]" in output
    assert not [n for n in range(len(SECRET)) if token[n : n + 6] in output]


LOCAL = {
    ".gitignore": "local_settings.py\nconf/\nnode_modules/\nenv/\n*.log\n",
    "local_settings.py": f"DEBUG = True\nTWILIO_AUTH = {SECRET!r}\nDB = {{'PASSWORD': 'hunter2'}}\n",
    "conf/site/mail.yml": "owner: Ada\n",
    "node_modules/left/index.js": "DEBUG\n",
    "env/pyvenv.cfg": "",
    "env/bin/activate": "DEBUG\n",
}


@pytest.mark.parametrize(
    "reading",
    [
        call("read_file", path="local_settings.py"),
        call("run_command", command="cd conf && head -1 site/*.yml"),
    ],
)
def test_reading_an_ignored_file_takes_a_question(calc, model, reading):
    calc.write(LOCAL)
    model.replies = [reading]
    result = run_model(calc, check=GREP)
    assert result.exit_code == 3 and "which git ignores" in result.stdout


def test_installed_packages_and_searches_that_meet_nothing_private_take_no_question(calc, model):
    calc.write(LOCAL)
    told = answers(
        calc,
        model,
        call("read_file", path="node_modules/left/index.js"),
        call("run_command", command="cat env/bin/activate"),
        call("run_command", command="grep -rn 'def double' ."),
        call("run_command", command="grep 'def double' *.py"),
        call("run_command", command="grep -r --include=*.js -e DEBUG -e Ada"),
        call("run_command", command="find . -name 'calc*' | xargs grep -e return -e DEBUG"),
        flags=(),
        check=UNITTEST,  # its bytecode is a second `calc*`, so that grep names the files
    )
    assert [each for each in told if "DEBUG" not in each and "calc.py" not in each] == []


def test_a_search_that_would_show_an_ignored_file_is_sent_back(calc, model):
    calc.write(LOCAL)
    commands = ["grep -rni debug .", "find conf -type f -exec grep owner {} +", "diff -rN . env"]
    told = answers(calc, model, *(call("run_command", command=each) for each in commands), flags=())
    assert [each for each in told if "which git ignores" not in each] == []


def test_the_secrets_of_an_ignored_file_are_masked_when_a_program_prints_them(calc, model):
    calc.write(LOCAL)
    command = "python -c 'from local_settings import *; print(TWILIO_AUTH, *DB.values(), DEBUG)'"
    (output,) = answers(calc, model, call("run_command", command=command))
    assert "[secret:TWILIO_AUTH@local_settings.py] [secret:PASSWORD@local_settings.py] True" in output


@pytest.mark.parametrize(
    "words",
    [
        ["config", "set", "checks", f"MYSQL_PWD={SECRET} pytest"],
        ["config", "set", "--scope=global", "worker", f"command:agent {TOKEN}"],
        ["config", "set", "adapter.command", f"acme --token {SECRET}"],
    ],
)
def test_no_setting_is_saved_with_a_secret_in_a_command(calc, words):
    calc.boundline("init", "--check=true")
    assert error(calc.boundline(*words, "--json")) == (2, "secret_in_setting")
    saved = calc.read(".boundline/config.toml") + user_settings(calc).read_text()
    assert SECRET not in saved and TOKEN not in saved
