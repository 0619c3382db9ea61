"""Selecting and configuring an adapter, and writing and testing one."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pexpect
import pytest
from adapters import DOCUMENTS, POINTER, SPEC_KIT, Scripted, field, owner, write_config
from support import FIX, FIXED, GREP, UNITTEST, ending, error, run, writes

from boundline_plugins.adapters.bridge import wire
from boundline_plugins.adapters.bridge.values import value_of

ROOT = Path(__file__).parents[3]
TOKEN = "hunter2"  # too short for the redactor to know


@pytest.fixture
def adapter(calc):
    calc.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    return Scripted(calc)


def saved(project):
    return tomllib.loads(project.read(".boundline/config.toml")).get("adapter")


def values_in(request):
    return {
        each["field_key"]: next(each[key] for key in each if key.endswith("_value") and each[key] is not None)
        for each in request["config_values"]
    }


def test_a_workspace_has_one_adapter_or_none(calc, adapter):
    adapter.add()

    assert saved(calc) == {"name": "acme", "command": adapter.command}
    assert error(calc.boundline("adapter", "add", "speckit", "--json")) == (2, "adapter_already_selected")
    rows = calc.boundline("adapter", "list", "--json").json["adapters"]
    assert {row["name"]: row["selected"] for row in rows}.items() >= {"speckit": False, "acme": True}.items()
    assert owner(calc.boundline("adapter", "show", "--json"), "run")[0] == "adapter"
    assert (
        calc.boundline("adapter", "remove", "--json").json == {"adapter": "acme", "removed": True}
        and saved(calc) is None
    )
    assert owner(calc.boundline("adapter", "show", "--json"), "run")[1] == "no_adapter_selected"


def test_being_installed_activates_nothing(calc):
    calc.write(SPEC_KIT | DOCUMENTS | POINTER)
    result = run(calc, FIX, check=GREP)
    assert ending(result)[0] == 0 and owner(result, "plan")[1] == "no_adapter_selected"
    assert (
        error(calc.boundline("config", "set", "--scope=global", "adapter.name", "speckit", "--json"))[0] == 2
    )


@pytest.mark.parametrize(
    ("script", "flags", "code"),
    [
        ({"describe": "sys.exit(1)"}, [], "unavailable_binary"),
        ({"describe": "print('hello')"}, [], "incompatible_protocol"),
        ({"manifest": {"protocol_line": "v2"}}, [], "incompatible_protocol"),
        ({"manifest": {"declared_stage_overrides": ["deploy"]}}, [], "incompatible_protocol"),
        ({"manifest": {"supported_transports": []}}, [], "unsupported_transport"),
        ({}, ["--id=other"], "unexpected_adapter_id"),
        ({"manifest": {"required_config_fields": [field("repo")]}}, [], "missing_required_config"),
        (
            {"manifest": {"required_config_fields": [field("depth", "integer")]}},
            ["--set=depth=deep"],
            "invalid_config",
        ),
        ({}, ["--set=colour=red"], "invalid_config"),
        ({"preflight": "data['status'] = 'blocked'"}, [], "preflight_blocked"),
    ],
)
def test_a_refused_adapter_is_not_saved(calc, adapter, script, flags, code):
    assert error(adapter.does(**script).add(*flags)) == (2, code) and saved(calc) is None


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["nobody"], "unavailable_binary"),
        (["custom"], "usage"),
        (["custom", "--command=a 'b"], "usage"),
        (["custom", "--command=./calc.py"], "unavailable_binary"),
    ],
)
def test_what_is_no_adapter_is_refused(calc, words, code):
    write_config(calc)
    assert error(calc.boundline("adapter", "add", *words, "--json")) == (2, code)


def test_values_are_typed_defaulted_normalized_and_changed(calc, adapter):
    fields = [
        field("repo", "path"),
        field("fast", "boolean", default_value_text="yes", non_interactive_policy="use_default"),
        field("depth", "integer", required=False),
    ]
    tidy = """
data["normalized_config_values"] = request["config_values"]
for each in request["config_values"]:
    each["path_value"] = each["path_value"] and each["path_value"].rstrip("/")
"""
    adapter.declares("run", required_config_fields=fields).does(preflight=tidy).add("--set", "repo=lib/")

    assert saved(calc)["values"] == {"repo": "lib", "fast": True}
    assert calc.boundline("adapter", "set", "depth=0", "fast=no").exit_code == 0
    assert saved(calc)["values"] == {"repo": "lib", "fast": False, "depth": 0}
    assert error(calc.boundline("adapter", "set", "repo=", "--json")) == (2, "missing_required_config")
    calc.boundline("config", "set", "adapter.values.repo", "src/")
    run(calc, FIX, check=GREP)
    assert values_in(adapter.calls("execute-stage")[0]) == {"repo": "src", "fast": False, "depth": 0}


def test_a_secret_value_is_only_in_the_credential_store(calc, adapter):
    echo = "data['normalized_config_values'] = request['config_values']; print(request, file=sys.stderr)"
    adapter.declares("run", required_config_fields=[field("token", secret=True)])
    adapter.does(preflight=echo, run=f"write('calc.py', {FIXED!r})").add("--set=token", stdin=f"{TOKEN}\n")
    store = calc.home / ".config/boundline/credentials.json"

    result, shown = run(calc, "", check=GREP), calc.boundline("adapter", "show", "--json")

    assert ending(result)[0] == 0 and values_in(adapter.calls("execute-stage")[0]) == {"token": TOKEN}
    assert TOKEN in store.read_text() and shown.json["values"] == {"token": "[secret]"}
    files = [file for file in (calc.root / ".boundline").rglob("*") if file.is_file()]
    assert not [file for file in files if TOKEN.encode() in file.read_bytes()] and TOKEN not in result.stderr
    calc.boundline("adapter", "remove")
    assert TOKEN not in store.read_text()


def test_secrets_are_masked_in_sentences_as_numbers_and_once_normalized(calc, adapter):
    fields = [field("pin", "integer", secret=True), field("token", secret=True)]
    tidy = """
data["normalized_config_values"] = pin, token = request["config_values"]
token["string_value"] = token["string_value"].removeprefix("Key ")
data["warnings"] = [f"Using {token['string_value']}."]
"""
    quote = "data.update(status='failed', summary=f'It refuses {request}')"
    adapter.declares("run", required_config_fields=fields).does(preflight=tidy, run=quote)
    added = adapter.add("--set=pin=555666777888", f"--set=token=Key {TOKEN}")

    result = run(calc, "", check=GREP)

    assert ending(result) == (1, "failed", "adapter_runtime")
    assert values_in(adapter.calls("execute-stage")[0]) == {"pin": 555666777888, "token": TOKEN}
    stored = b"".join(file.read_bytes() for file in (calc.root / ".boundline").rglob("*") if file.is_file())
    everything = stored.decode(errors="replace") + added.stdout + result.stdout + result.stderr
    assert TOKEN not in everything and "555666777888" not in everything


def test_the_next_command_names_every_value_and_repeats_no_secret(calc, adapter):
    adapter.declares("run", required_config_fields=[field("a"), field("b"), field("token", secret=True)])
    refusal = adapter.add("--set=a=1", f"--set=token={TOKEN}").json["error"]
    assert refusal["next_command"].endswith("--set a=1 --set token --set b=VALUE")


@pytest.mark.parametrize(
    ("given", "command"),
    [
        (["depth=deep"], "boundline adapter set depth=VALUE"),
        (["depth=2", "colour=red"], "boundline adapter set depth=2"),
        (["colour=red"], "boundline adapter show"),
    ],
)
def test_the_next_command_asks_again_only_for_the_value_that_was_refused(calc, adapter, given, command):
    fields = [field("depth", "integer", required=False), field("number", required=False)]
    adapter.declares("run", required_config_fields=fields).select()
    assert calc.boundline("adapter", "set", *given, "--json").json["error"]["next_command"] == command


def test_a_sessions_values_are_typed_remembered_and_never_saved(calc, adapter):
    fields = [field("depth", "integer"), field("tone", required=False), field("size", required=False)]
    adapter.declares("run", required_config_fields=fields).does(run="data['status'] = 'blocked'")
    adapter.select(values={"depth": 1, "tone": "dry"})
    run(calc, FIX, "--adapter-value=depth=2", "--adapter-value=tone=", check=None)

    changed = calc.boundline("adapter", "set", "size=big", "--json")
    calc.boundline("run")

    sent = adapter.calls("execute-stage")[-1]["config_values"]
    assert {each["field_key"]: value_of(each) for each in sent} == {"depth": 2, "size": "big"}
    assert changed.exit_code == 0 and saved(calc)["values"] == {"depth": 1, "tone": "dry", "size": "big"}


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("token=hunter22", "secret_in_flag"),
        ("depth=hunter22", "invalid_config"),
        ("dept=1", "invalid_config"),
    ],
)
def test_a_sessions_bad_value_is_refused_before_anything_is_recorded(calc, adapter, value, code):
    fields = [field("depth", "integer", required=False), field("token", secret=True, required=False)]
    adapter.declares("run", required_config_fields=fields).select()
    assert error(run(calc, FIX, f"--adapter-value={value}")) == (2, code)
    assert not list(calc.root.glob(".boundline/traces/*/*.json"))


def test_adding_does_not_trust_what_the_table_holds_already(calc, adapter):
    del calc.env["BOUNDLINE_TRUST"]
    calc.write({".boundline/config.toml": '[adapter]\npass_env = ["MY_TOKEN"]\n'})
    assert error(adapter.add()) == (3, "untrusted") and not adapter.calls()


def test_a_clone_has_neither_the_secret_nor_the_trust(calc, adapter):
    del calc.env["BOUNDLINE_TRUST"]
    adapter.declares("run", required_config_fields=[field("token", secret=True)]).add(f"--set=token={TOKEN}")
    calc.commit()
    calc.git("clone", "--quiet", ".", str(clone := calc.home / "clone"))
    calc.root = clone

    for words in (
        ["run", "Fix it"],
        ["run", "Fix it", "--adapter-value=depth=1"],
        ["adapter", "show"],
        ["adapter", "test"],
        ["adapter", "set", "token=x"],
        ["probe"],
    ):
        result = calc.boundline(*words, "--json")
        assert result.exit_code in (2, 3) and "untrusted" in result.stdout and not adapter.calls()
    shown = calc.boundline("adapter", "show", "--trust", "--json")
    assert owner(shown, "run")[1] == "preflight_blocked"
    assert shown.json["owners"][1]["next_command"] == "boundline adapter set token"
    calc.env["BOUNDLINE_ACME_TOKEN_SECRET"] = "from-ci"
    assert owner(calc.boundline("adapter", "show", "--json"), "run")[0] == "adapter"


def test_a_terminal_is_asked_for_what_is_missing(calc, adapter):
    adapter.declares("run", required_config_fields=[field("depth", "integer"), field("token", secret=True)])
    write_config(calc)
    arguments = ["-m", "boundline_core", "adapter", "add", "custom", "--command", adapter.command]
    with pexpect.spawn(sys.executable, arguments, cwd=calc.root, env=calc.env, encoding="utf-8") as terminal:
        for question, answer in (("Which depth", "deep"), ("a whole number", "2"), ("Which token.: ", TOKEN)):
            terminal.expect(question)
            terminal.sendline(answer)
        shown = terminal.read()
    assert "is selected" in shown and TOKEN not in shown and saved(calc)["values"] == {"depth": 2}


def test_each_schema_is_valid_and_stands_alone(calc):
    assert calc.boundline("adapter", "schema", "plan-file", "--json").json == wire.schema("plan-file")
    whole = calc.boundline("adapter", "schema", "--json").json
    jsonschema.Draft202012Validator.check_schema(whole)
    for name in whole["$defs"]:
        if "-" in name:
            validator = jsonschema.Draft202012Validator(wire.schema(name))
            assert not validator.is_valid({"steps": [{}], "config_values": [{}]})


@pytest.mark.parametrize(
    ("script", "check", "fix"),
    [
        ({"describe": "print('Acme 1.0')"}, "describe", "all else on stderr"),
        ({"manifest": {"supported_transports": []}}, "describe", "supported_transports"),
        ({"preflight": "del data['missing_fields']"}, "preflight", "adapter schema preflight-response"),
        ({"preflight": "data['status'] = 'blocked'", "run": "sys.exit(1)"}, "execute-stage", "Exit 0"),
        ({"run": "time.sleep(900)"}, "execute-stage", "answer once"),
        ({"run": "data['produced_artifacts'] = ['/etc/hosts']"}, "execute-stage", "relative"),
        (
            {"manifest": {"declared_stage_overrides": ["plan"]}, "plan": "plan({})"},
            "execute-stage",
            "plan-file",
        ),
        (
            {"run": "if context()['findings']: data['status'] = 'failed'"},
            "execute-stage",
            "after a rejection",
        ),
        (
            {
                "manifest": {"leased_stages": ["run"]},
                "run": "os.mkdir('once')\nwhile lease('next')['step']: lease('verify')",
            },
            "execute-stage",
            "Exit 0",
        ),
        ({"manifest": {"declared_finish": True}, "finish": "data['status'] = 'failed'"}, "finish", "Succeed"),
        ({"hook": "data['status'] = 'ok'"}, "emit-hook", "emit-hook-response"),
    ],
)
def test_the_conformance_suite_says_what_to_change(calc, adapter, script, check, fix):
    timeout = 1 if fix == "answer once" else 30
    adapter.does(**script)

    result = calc.boundline("adapter", "test", "--command", adapter.command, f"--timeout={timeout}", "--json")

    failure = next(each for each in result.json["trials"] if each["outcome"] == "failed")
    assert result.exit_code == 1 and failure["name"].startswith(check) and fix in failure["fix"]


def test_the_conformance_suite_stays_in_its_scratch_workspace(calc, adapter):
    adapter.does(preflight="write('early', '')", run="write('late', '')")

    result = calc.boundline("adapter", "test", "--command", adapter.command)

    assert result.exit_code == 0 and "advice   Before any claim, it wrote early." in result.stdout
    assert calc.git("status", "--porcelain", "--ignored") == ""


def conforms(project, *words):
    """What the adapter answered for each stage."""
    result = project.boundline("adapter", "test", *words, "--json")
    assert result.exit_code == 0 and {each["outcome"] for each in result.json["trials"]} == {"passed"}, result
    return [each["detail"].partition(":")[0] for each in result.json["trials"] if "execute" in each["name"]]


def test_the_speckit_adapter_conforms(calc):
    calc.write(SPEC_KIT | DOCUMENTS | POINTER)
    assert conforms(calc, "speckit", "--project=.") == ["succeeded"] * 2


def test_an_adapter_whose_plan_did_not_succeed_is_never_said_to_conform(calc):
    result = calc.boundline("adapter", "test", "speckit")
    assert result.exit_code == 1 and "conforms" not in result.stdout
    assert "its plan did not succeed" in result.stdout and "--project" in result.stdout


def test_the_conformance_suite_drives_a_draft_a_rejection_and_a_resume(calc, adapter):
    drafts = "lease('draft', instructions='Do.', files=['a/b.md']); assert open('a/b.md').read()"
    loop = "while lease('next')['step']: lease('work'); lease('verify')"
    adapter.declares("plan", "run", leased=True, declared_finish=True)
    adapter.does(plan=f"{drafts}; plan({{'intent': 'One', 'id': 'A'}})", run=f"lease('status')\n{loop}")

    assert conforms(calc, "--command", adapter.command) == ["succeeded"] * 2

    assert [each["stage_key"] for each in adapter.calls("execute-stage")] == ["plan", "plan", "run", "run"]
    replies = adapter.calls("lease")
    assert [reply["data"]["passed"] for op, reply in replies if op == "verify"] == [False, True]
    assert len(adapter.calls("finish")) == 1
    for op, reply in replies:
        jsonschema.validate(reply["data"], wire.schema(f"lease-{op}-response"))


def test_a_draft_that_cannot_be_written_does_not_conform(calc, adapter):
    adapter.declares("plan", leased=True).does(
        plan="lease('draft', instructions='Do.', files=['shop.py/a.md'])"
    )
    result = calc.boundline("adapter", "test", "--command", adapter.command)
    assert result.exit_code == 1 and "shop.py/a.md, which cannot be written" in result.stdout


@pytest.mark.real_tools
def test_the_example_in_javascript_conforms_and_plans(calc):
    shutil.copy(ROOT / "docs/examples/todo-adapter.mjs", calc.home)
    calc.write({"calc.py": "def double(n):\n    return n + 2  # TODO(boundline): multiply\n"})
    command = "--command=node ../home/todo-adapter.mjs"

    assert conforms(calc, command, "--project=.") == ["succeeded"]
    calc.boundline("init")
    assert calc.boundline("adapter", "add", "custom", command).exit_code == 0
    result = run(calc, FIX)
    assert ending(result) == (0, "completed", "proven") and result.json["steps"][0]["files"] == ["calc.py"]


def test_a_new_adapter_is_renamed_tested_and_selected_by_its_name(calc):
    assert calc.boundline("adapter", "new", "tidy-up", "--workspace", str(calc.home)).exit_code == 0
    folder = calc.home / "tidy-up"
    texts = " ".join(f"{file} {file.read_text()}" for file in folder.rglob("*") if file.is_file())
    assert not {"template_adapter", "template-adapter", "my-template"} & set(
        texts.replace(".", " ").replace('"', " ").split()
    )
    calc.install_package(folder)
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=folder, env=calc.env, capture_output=True
    )
    assert tested.returncode == 0, tested.stdout.decode()
    assert conforms(calc, "tidy-up") == ["succeeded"] * 2

    for _ in range(2):
        assert calc.boundline("init", f"--check={UNITTEST}", "--adapter=tidy-up").exit_code == 0
    fix = (
        "import pathlib; file = pathlib.Path('calc.py'); file.write_text(file.read_text().replace('+', '*'))"
    )
    draft = writes({"design/current.md": "Multiply.\n"})
    worker = calc.worker(f"exec({draft!r} if 'Write design/' in open(0).read() else {fix!r})")
    result = calc.boundline("run", "Two things:\n- Rename n to number\n- Fix double()", worker, "--json")

    assert ending(result) == (0, "completed", "proven") and len(result.json["steps"]) == 2
    assert calc.read("calc.py") == "def double(number):\n    return number * 2\n"
    assert [file.read_text() for file in calc.root.glob("design/**/*.md")] == ["Multiply.\n"]
    assert not (calc.root / "design/current.md").exists()


def test_a_new_adapters_tests_survive_replacing_the_sample(calc):
    calc.boundline("adapter", "new", "mine", "--workspace", str(calc.home))
    source = calc.home / "mine/src/mine_adapter"
    (source / "stages.py").write_text(
        "def execute(request):\n    return {'status': 'succeeded', 'summary': '', 'produced_artifacts': []}\n"
    )
    with (source / "manifest.py").open("a") as manifest:
        manifest.write("MANIFEST |= {'required_config_fields': [], 'declared_stage_overrides': ['plan']}\n")
    env = calc.env | {"PYTHONPATH": str(source.parent)}

    tested = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=source.parents[1], env=env, capture_output=True
    )

    assert tested.returncode == 0, tested.stdout.decode()


@pytest.mark.parametrize("name", ["speckit", "custom", "Not Fit", "../up", "calc.py"])
def test_a_new_adapter_needs_a_name_of_its_own(calc, name):
    assert error(calc.boundline("adapter", "new", name, "--json")) == (2, "name_invalid")


def test_no_file_of_the_workspace_is_imported_by_an_installed_adapter(calc):
    calc.write(SPEC_KIT | {"json.py": "raise SystemExit(1)"})
    assert calc.boundline("init", "--adapter=speckit", "--json").json["adapter"] == "speckit"
