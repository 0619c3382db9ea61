"""Managing guardians, waiving their findings, and packages of them."""

import datetime
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ending, error, run, writes

CONFIG = ".boundline/config.toml"
EXAMPLE = Path(__file__).parents[3] / "docs/examples/approved-dependencies"
NAME = EXAMPLE.name


def guardian(project, *arguments):
    return project.boundline("guardian", *arguments, "--json")


def listed(project):
    return {each["name"]: each for each in guardian(project, "list").json["guardians"]}


def test_switching_leaves_only_what_is_needed_in_the_file(project):
    project.install_package(EXAMPLE)
    project.write({CONFIG: "# Ours.\nguardians = ['uninstalled']\n"})
    for arguments, state, settings in [
        (["disable", "uninstalled"], "off", {}),
        (["enable", NAME], "on", {"guardians": [NAME]}),
        (["enable", NAME, "--advisory"], "advisory", {"advisory": [NAME]}),
        (["disable", NAME], "off", {}),
        (["disable", "scope"], "off", {"disable": ["guardians.scope"]}),
        (["enable", "scope"], "on", {"guardians": ["scope"]}),
    ]:
        assert guardian(project, *arguments).json["state"] == state
        assert tomllib.loads(project.read(CONFIG)) == settings
    assert project.read(CONFIG) == '# Ours.\nguardians = ["scope"]\n'


def test_a_switch_that_cannot_work_says_why(project):
    project.write({CONFIG: ""})
    assert "Did you mean 'scope'?" in guardian(project, "disable", "scop").stdout
    assert error(guardian(project, "enable", "scop")) == (2, "plugin_unknown")
    project.boundline("config", "set", "--scope=global", "disable", "guardians.scope")
    assert str(project.home) in guardian(project, "enable", "scope").json["error"]["message"]


def test_the_list_shows_options_and_what_is_broken(project):
    project.install_package(EXAMPLE)
    project.install("crashing", "1 / 0", "guardians.crashing")
    options = f"options.guardians.{NAME}.approved = ['attrs']\noptions.guardians.scope.most = 1"
    project.write({CONFIG: f"guardians = ['absent']\n{options}", ".boundline/guardians/a.toml": "[a"})
    rows = listed(project)
    assert (rows[NAME]["state"], rows[NAME]["package"], rows[NAME]["problem"]) == ("off", NAME, None)
    assert rows[NAME]["options"] == {"approved": ["attrs"], "severity": "risk"}
    assert "ZeroDivisionError" in rows["crashing"]["problem"]
    assert "No installed plugin" in rows["absent"]["problem"]
    assert "unknown key 'most'" in rows["scope"]["problem"]
    assert "not valid TOML" in rows["rules"]["problem"]
    assert project.boundline("guardian", "list").stdout.count("  broken\n") == 4


def test_a_waiver_lets_one_finding_stand(project):
    lapsed = '[[waivers]]\nfinding = "rules:0"\nby = "A"\nreason = "Once."\nexpires = 2020-01-01\n'
    project.write({CONFIG: lapsed, ".boundline/guardians/a.toml": "rules.a = {paths = 'a', protect = true}"})
    project.git("config", "user.name", "Tester")
    (finding,) = run(project, writes({"a": "1"}), check="true").json["findings"][:1]
    today = str(datetime.date.today())
    for expires in ("2999-01-01", today):
        assert (
            guardian(project, "waive", finding["id"], "--reason=Agreed.", "--expires", expires).exit_code == 0
        )
    waiver = {"finding": finding["id"], "by": "Tester", "reason": "Agreed.", "expires": today}
    old, new = guardian(project, "list").json["waivers"]
    assert (old["expired"], new) == (True, {**waiver, "expired": False})

    assert project.boundline("run", project.worker(writes({"a": "2"}))).exit_code == 1
    result = project.boundline("run", project.worker(writes({"a": "1"})), "--json")
    assert ending(result) == (0, "completed", "checked")
    assert waiver in [each["waiver"] for each in result.json["findings"]]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["rules", "--by=A"], "not a finding's id"),
        (["gate:1a2b3c4d", "--by=A"], "cannot be waived"),
        (["rule:1a2b3c4d", "--by=A"], "Did you mean 'rules'?"),
        (["rules:1a2b3c4d"], "Give --by NAME"),
        (["rules:1a2b3c4d", "--by=A", "--reason= "], "needs a reason"),
        (["rules:1a2b3c4d", "--by=A", "--expires=2020-01-01"], "has passed"),
    ],
)
def test_a_bad_waiver_is_refused(project, arguments, told):
    project.write({CONFIG: ""})
    result = guardian(project, "waive", "--reason=Why", "--expires=2999-01-01", *arguments)
    assert (result.exit_code, told in result.json["error"]["message"], project.read(CONFIG)) == (2, True, "")


@pytest.mark.parametrize("name", ["../up", "rules", "mine"])
def test_new_refuses_a_bad_or_taken_name(project, name):
    project.write({"mine/notes": ""})
    assert error(guardian(project, "new", name)) == (2, "name_invalid")


def passes_its_tests(project, folder):
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", folder]
    done = subprocess.run(command, cwd=project.home, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.real_tools
def test_the_example_passes_its_tests(project):
    passes_its_tests(project, EXAMPLE)


@pytest.mark.real_tools
def test_a_new_package_installs_with_pip_and_blocks_a_run(project):
    folder = guardian(project, "new", "frozen-db", f"--workspace={project.home}").json["folder"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", project.env["PYTHONPATH"], folder]
    subprocess.run(pip, check=True)
    passes_its_tests(project, folder)

    project.write({"migrations/001.sql": "create", CONFIG: ""})
    assert listed(project)["frozen-db"]["state"] == "off"
    guardian(project, "enable", "frozen-db")
    result = run(project, writes({"migrations/001.sql": "drop"}), check="true")
    assert ending(result) == (1, "failed", "attempts_exhausted")
    finding = result.json["findings"][0]
    assert (finding["guardian"], finding["path"]) == ("frozen-db", "migrations/001.sql")
