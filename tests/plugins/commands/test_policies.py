"""Policy packages: what they bring, how they are named, and what they lock."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import FIXED, GREP, error

from boundline_core.api import BoundlineError, Workspace

CONFIG, WORKFLOWS = ".boundline/config.toml", ".boundline/workflows.toml"
PERSONAL = ".config/boundline/config.toml"
EXTENDS = 'extends = ["acme"]\n'
RULES = {"guardians/team.toml": "[rules.quiet]\npaths = ['*.py']\nforbid = 'print'\n"}
SOURCE = """
from boundline_core.api import Policy, hookimpl

@hookimpl
def boundline_policies():
    return [Policy(name={name!r}, folder={folder!r})]
"""


def install(project, config="", files=None, name="acme"):
    """Install a policy of version 1.0. Its module is named after the test, as this process may import it."""
    folder = project.home / name
    for path, text in {"config.toml": config, **(files or {})}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    module = f"{name}_{project.root.parent.name}".lower()
    project.install(module, SOURCE.format(name=name, folder=str(folder)), f"policies.{name}")


def uninstall(project):
    for metadata in Path(project.env["PYTHONPATH"]).glob("acme*.dist-info"):
        shutil.rmtree(metadata)


@pytest.fixture
def rules(project, monkeypatch):
    """Return a function that gives the rules, in this process, under a policy with this configuration."""
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)

    def rules(policy, own="", *, personal="", files=None, **flags):
        install(project, policy, files)
        project.write({CONFIG: own if "extends" in own else EXTENDS + own, f"../home/{PERSONAL}": personal})
        monkeypatch.syspath_prepend(project.env["PYTHONPATH"])
        return Workspace(project.root).rules(**flags)

    return rules


def refusal(rules, *arguments, **more):
    with pytest.raises(BoundlineError) as caught:
        rules(*arguments, **more)
    return caught.value


LOOSER = [
    ("require = 'proven'", "require", "require = 'checked'"),
    ("", "allow_old_failures", "allow_old_failures = true"),
    ("max_cost = 5", "max_cost", "max_cost = 6"),
    ("checks = ['a']", "checks", "checks = ['b']"),
    ("", "guardians.rules", "disable = ['guardians.rules']"),
    ("", "guardians.rules", "advisory = ['rules']"),
    ("", "guardians", "disable = ['guardians.secrets']"),
    ("", "guardians.ruff", "options.guardians.ruff.timeout = 1"),
    ("", "allow_commands", "allow_commands = ['curl']"),
    ("model = 'openai:a'", "model", "model = 'openai:b'"),
    ("review.quorum = 2", "review", "review.quorum = 1"),
    ("max_waiver_days = 30", "sandbox", "max_waiver_days = 31"),
    ("unwaivable = ['secrets']", "sandbox", "disable = ['guardians.secrets']"),
]


@pytest.mark.parametrize(("policy", "key", "looser"), LOOSER)
def test_a_repository_cannot_loosen_a_lock(rules, policy, key, looser):
    refused = refusal(rules, f"locked = ['{key}']\n{policy}", looser)
    assert refused.code == "setting_locked"
    assert "policy acme 1.0" in str(refused) and CONFIG in str(refused)


@pytest.mark.parametrize(("policy", "key", "looser"), LOOSER)
def test_a_personal_default_gives_way_to_a_lock(rules, policy, key, looser):
    policy = f"locked = ['{key}']\n{policy}"
    assert rules(policy, personal=looser).settings == rules(policy).settings


def test_a_personal_default_loses_only_what_is_locked(rules):
    personal = "disable = ['guardians.rules', 'tools.delete_file']\nworker = 'claude'"
    settings = rules("locked = ['guardians.rules']", personal=personal).settings
    assert (settings.disable, settings.worker) == (("tools.delete_file",), "claude")


def test_a_flag_cannot_loosen_a_lock(rules):
    assert "A flag" in str(refusal(rules, "locked = ['sandbox']\nsandbox = true", sandbox=False))


def test_a_lock_may_be_tightened_and_the_rest_overridden(rules):
    policy = "locked = ['require', 'checks', 'max_cost']\nrequire = 'proven'\nchecks = ['a']\nattempts = 2"
    settings = rules(policy, "require = 'pinned'\nchecks = ['b', 'a']\nattempts = 9", max_cost=1).settings
    assert (settings.require, len(settings.checks), settings.attempts, settings.max_cost) == (
        "pinned",
        2,
        9,
        1,
    )


def test_a_built_in_workflow_gives_way_and_an_edited_one_is_refused(rules, project):
    policy = "locked = ['require']\nrequire = 'pinned'"
    assert rules(policy, workflow="bug-fix").settings.require == "pinned"
    project.write({WORKFLOWS: "[workflow.change]\nstages = ['plan', 'run']\nrequire = 'checked'"})
    assert refusal(rules, policy).code == "setting_locked"


def test_a_locked_workflow_is_locked_with_what_it_sets(rules, project):
    files = {"workflows.toml": "[workflow.change]\nstages = ['plan', 'run', 'verify']\nrequire = 'proven'"}
    project.boundline("init", "--check=true")  # whose copy of `change` must not hide the policy's
    assert rules("locked = ['workflow']", files=files).settings.require == "proven"
    for flags in ({"require": "checked"}, {"workflow": "delivery"}):
        assert refusal(rules, "locked = ['workflow']", files=files, **flags).code == "setting_locked"
    project.write({WORKFLOWS: "[workflow.change]\nstages = ['plan', 'run']"})
    assert "redefines the workflow" in str(refusal(rules, "locked = ['workflow']", files=files))


@pytest.mark.parametrize("order", ["'lax', 'acme'", "'acme', 'lax'"])
def test_another_policy_cannot_loosen_a_lock(rules, project, order):
    install(project, "disable = ['guardians.rules']", name="lax")
    assert "The policy lax 1.0" in str(refusal(rules, "locked = ['guardians.rules']", f"extends = [{order}]"))


def test_another_policy_cannot_redefine_a_locked_workflow(rules, project):
    install(project, files={"workflows.toml": "[workflow.change]\nstages = ['plan', 'run']"}, name="lax")
    assert "verify" in rules("locked = ['workflow']", "extends = ['acme', 'lax']").workflow.stages


def test_a_policy_may_extend_another(rules, project):
    install(project, "attempts = 7\nmax_cost = 9", name="base")
    found = rules("extends = ['base']\nmax_cost = 8", "extends = ['acme >= 1, < 2']")
    assert [policy.name for policy in found.policies] == ["base", "acme"]
    assert (found.settings.attempts, found.settings.max_cost) == (7, 8)


@pytest.mark.parametrize(
    ("policy", "own", "files", "code", "words"),
    [
        ("", "extends = ['acne']", {}, "policy_missing", "Did you mean 'acme'?"),
        ("", "extends = ['acme>=2']", {}, "policy_version", "has version 1.0"),
        ("", "extends = ['acme 2']", {}, "policy_invalid", "no range of versions"),
        ("", "locked = ['require']", {}, "input_invalid", "unknown key 'locked'"),
        (EXTENDS, "", {}, "policy_invalid", "extends itself"),
        ("locked = ['requires']", "", {}, "policy_invalid", "Did you mean 'require'?"),
        ("locked = ['guardians.rule']", "", {}, "policy_invalid", "Did you mean 'rules'?"),
        ("locked = ['options.guardians.rufff']", "", {}, "policy_invalid", "Did you mean 'ruff'?"),
        ("locked = 'require'", "", {}, "input_invalid", "expected a list"),
        ("", "", {"rules.toml": ""}, "policy_invalid", "would not be read"),
        ("", "", {"Guardians/a.toml": ""}, "policy_invalid", "would not be read"),
    ],
)
def test_a_slip_is_named(rules, policy, own, files, code, words):
    refused = refusal(rules, policy, own, files=files)
    assert (refused.code, words in str(refused)) == (code, True), refused


def test_one_line_brings_the_rules_and_keeps_the_detected_checks(calc):
    install(calc, "\ufefflocked = ['guardians.rules']\r\n", RULES)
    calc.write({CONFIG: EXTENDS})
    calc.commit()
    calc.write({"calc.py": FIXED})
    passed = calc.boundline("check", "--json", "--output=sarif=../s.sarif").json
    assert (passed["proof"], passed["policies"][0]["version"]) == ("proven", "1.0")
    assert json.loads(calc.read("../s.sarif"))["runs"][0]["tool"]["extensions"][0]["name"] == "acme"
    assert ".boundline" not in calc.git("status", "--short")
    calc.write({"calc.py": FIXED + "print(1)\n"})
    assert calc.boundline("check", "--only", "--guardian=secrets").exit_code == 1


def test_a_run_records_the_policy_and_can_be_undone_without_it(calc):
    install(calc, f"checks = [{json.dumps(GREP)}]", {"guidance/team.md": "Whole cents only."})
    del calc.env["BOUNDLINE_TRUST"]
    worker = calc.worker(
        f"import sys; assert 'Whole cents' in sys.stdin.read(); open('calc.py', 'w').write({FIXED!r})"
    )
    assert calc.boundline("run", "Fix it", worker, "--policy=acme").exit_code == 0
    assert "\nchecks" not in calc.read(CONFIG)
    (receipt,) = calc.root.glob("docs/evidence/*/receipt.json")
    assert [(each["name"], each["version"]) for each in json.loads(receipt.read_text())["policies"]] == [
        ("acme", "1.0")
    ]
    uninstall(calc)
    assert calc.boundline("undo", "--yes").exit_code == 0


def test_a_policy_that_a_repository_chooses_cannot_loosen_bounds_unasked(project):
    install(project, "pass_env = ['TOKEN']")
    project.write({CONFIG: EXTENDS})
    del project.env["BOUNDLINE_TRUST"]
    assert error(project.boundline("check", "--json")) == (3, "untrusted")


def test_a_locked_requirement_holds_for_check(project):
    install(project, "require = 'proven'\nlocked = ['require']\nchecks = ['true']")
    project.write({"README.md": ""})
    assert project.boundline("check", "--policy=acme").exit_code == 0
    project.write({"a": ""})
    assert project.boundline("check", "--policy=acme", "--only", "--guardian=secrets").exit_code == 0
    (risk, *_) = project.boundline("check", "--policy=acme", "--json").json["findings"]
    assert (risk["severity"], risk["rule"]) == ("risk", "require")
    assert project.boundline("check", "--policy=acme", f"--accept={risk['id']}").exit_code == 0


def test_results_land_together_under_locks(project):
    install(
        project, "workflow = 'delivery'\nlocked = ['workflow', 'guardians']\nchecks = ['ls | grep -q py']"
    )
    project.write({CONFIG: EXTENDS})
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.org")
    project.commit()
    for name in "ab":
        project.boundline("queue", "add", f"Add {name}", f"--worker=command:touch {name}.py")
    assert project.boundline("queue", "run").exit_code == 0
    assert project.boundline("land", "1", "2").exit_code == 0
    assert (project.read("a.py"), project.read("b.py")) == ("", "")


def test_a_resumed_run_keeps_its_policy_beside_another(project):
    install(project, "checks = ['false']\nattempts = 1")
    install(project, name="lax")
    project.boundline("run", "Add a", "--worker=command:touch a", "--policy=acme")
    project.boundline("run", "--policy=lax")
    assert project.boundline("config", "show", "--json").json["settings"]["extends"] == ["acme", "lax"]


def test_the_change_that_brings_a_repository_in_line_can_pass(project):
    install(project, "locked = ['guardians.rules']", RULES)
    own = ".boundline/guardians/team.toml"  # whose rule moves into the policy
    project.write({CONFIG: "disable = ['guardians.rules']", own: RULES["guardians/team.toml"]})
    project.commit()
    project.write({CONFIG: "", own: None})
    assert project.boundline("check", "--policy=acme").exit_code == 0
    project.write({"a.py": "print(1)\n"})
    assert project.boundline("check", "--policy=acme").exit_code == 1


@pytest.mark.parametrize(
    ("policy", "words"),
    [("max_waiver_days = 30", "`max_waiver_days` is 30"), ("unwaivable = ['rules']", "is `unwaivable`")],
)
def test_a_waiver_past_the_policys_limits_is_refused_and_does_not_count(project, policy, words):
    install(project, policy, RULES)
    project.write({CONFIG: EXTENDS})
    (finding,) = project.judge("rules", {"a.py": "print(1)\n"})
    waive = project.boundline(
        "guardian", "waive", finding.id, "--reason=Fine", "--by=Me", "--expires=2999-01-01"
    )
    assert (waive.exit_code, words in waive.stderr) == (2, True)
    waiver = f"waivers = [{{finding = '{finding.id}', by = 'Me', reason = 'Fine', expires = 2999-01-01}}]"
    project.write({CONFIG: EXTENDS + waiver, "a.py": None})
    (finding,) = project.judge("rules", {"a.py": "print(1)\n"})
    assert (finding.severity, words in finding.fix) == ("blocker", True)


def test_a_locked_setting_is_not_saved_and_a_missing_policy_can_be_taken_out(project):
    install(project, "locked = ['guardians.rules']")
    project.write({CONFIG: EXTENDS})
    assert error(project.boundline("guardian", "disable", "rules", "--json")) == (2, "setting_locked")
    assert project.read(CONFIG) == EXTENDS
    uninstall(project)
    assert "asks for the policy 'acme'" in project.boundline("plugins").stdout
    assert project.boundline("config", "unset", "extends").exit_code == 0


def test_the_scaffold_passes_its_own_tests(project):
    assert project.boundline("guardian", "new", "our-team", "--policy").exit_code == 0
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:randomly", "our-team"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout
