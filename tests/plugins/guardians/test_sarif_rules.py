"""Rules that wrap a tool which prints SARIF: with a stand-in, and with real tools."""

import pytest
from support import ending, error, run, writes

from boundline_plugins.guardians.rules.tool_files import is_tool

RULES = ".boundline/guardians/team.toml"
#: It objects to each line with the word in smell.cfg, notes those with `meh`, and counts its runs.
SMELL = """
import json, os, sys
open(os.path.expanduser("~/runs"), "a").write(".")
word, results = open("smell.cfg").read(), []
for path in sys.argv[1:]:
    for number, line in enumerate(open(path), 1):
        if "crash" in line:
            sys.exit("It panicked.")
        if word in line or "meh" in line:
            place = {"artifactLocation": {"uri": path}, "region": {"startLine": number}}
            results.append({"ruleId": "S1", "level": "note" if "meh" in line else "error",
                            "message": {"text": "A smell"}, "locations": [{"physicalLocation": place}]})
print(json.dumps({"runs": [{"tool": {"driver": {"name": "smell"}}, "results": results}]}))
sys.exit(bool(results))
"""
POLICY = """
from boundline_core.api import Policy, hookimpl

@hookimpl
def boundline_policies():
    return [Policy(name="acme", folder="{folder}")]
"""
EMPTY = """echo '{"runs": [{"tool": {"driver": {"name": "t"}}, "results": []}]}'"""


def rule(command, more=""):
    return {RULES: f"[rules.smell]\npaths = '*.txt'\nsarif = '''{command} '''\n{more}"}


@pytest.fixture
def smelly(project):
    files = {"smell.py": SMELL, "smell.cfg": "bad", "a.txt": "bad 1\nold\n"}
    project.write(files | rule('python -S smell.py "$@"'))
    return project


def check(project):
    return project.boundline("check", "--only", "--guardian=rules", "--json")


def said(findings):
    return sorted((each.severity, each.path or "") for each in findings)


def test_only_new_findings_count_and_a_note_only_warns(smelly):
    findings = smelly.judge("rules", {"a.txt": None, "b.txt": "bad 0\nbad 1\nold\nmeh\n"})
    assert [(each.severity, each.rule, each.path, each.line, each.message) for each in findings] == [
        ("blocker", "smell", "b.txt", 1, "S1: A smell."),
        ("warning", "smell", "b.txt", 4, "S1: A smell."),
    ]


def test_a_tool_in_a_subfolder_is_not_taken_to_mean_the_roots_file_of_that_name(smelly):
    rules = "rules.smell = { paths = 'web/', sarif = 'cd web && python -S ../smell.py a.txt' }"
    smelly.write({RULES: rules, "web/smell.cfg": "bad", "web/a.txt": ""})
    assert said(smelly.judge("rules", {"web/a.txt": "bad\n"})) == [("blocker", "web/a.txt")]


def test_the_tool_runs_once_on_each_version(smelly):
    smelly.judge("rules", {"a.txt": "new\nbad 1\n"})
    check(smelly)
    assert (smelly.home / "runs").read_text() == ".."
    smelly.write({"a.txt": "newer\nbad 1\n"})
    check(smelly)
    assert (smelly.home / "runs").read_text() == "..."


def test_an_edit_to_a_tool_outside_the_workspace_is_noticed(smelly):
    (smelly.home / "tool").write_text(EMPTY)
    smelly.write(rule("sh ~/tool"))
    assert smelly.judge("rules", {"a.txt": ""}) == []
    (smelly.home / "tool").write_text("exit 1")
    assert error(check(smelly)) == (4, "guardian_fault")


@pytest.mark.parametrize(
    ("change", "findings"),
    [
        ({"a.txt": "bad 1\nbad 2\n", "smell.cfg": "lax"}, [("risk", "smell.cfg")]),
        (
            {"b.txt": "bad\n", "smell.py": SMELL.replace("word in line", "False")},
            [("risk", "smell.py"), ("warning", "smell.py")],
        ),
        ({"a.txt": "bad 1\nold\nnew\n", "smell.cfg": "old"}, []),
        ({"smell.py": ""}, [("warning", "smell.py")]),
        ({"a.txt": "crash\n"}, [("blocker", "")]),
    ],
    ids=["looser settings", "gutted script", "stricter settings", "script alone", "crash"],
)
def test_a_change_cannot_hide_behind_its_own_tool(smelly, change, findings):
    assert said(smelly.judge("rules", change)) == findings


def test_if_the_tool_fails_on_the_old_files_added_lines_count(smelly):
    smelly.write({"a.txt": "bad 1\ncrash\n"})
    assert said(smelly.judge("rules", {"a.txt": "bad 1\nbad 2\n"})) == [("blocker", "a.txt"), ("warning", "")]


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("true", "exited with 0 and no usable SARIF report (it is empty)"),
        (f"{EMPTY}; exit 2", "exited with 2, which its report does not explain"),
        ('no-such-tool "$@"', "could not start"),
    ],
)
def test_a_tool_that_does_not_work_is_a_fault(project, command, told):
    project.write(rule(command, "severity = 'warning'"))
    project.commit()
    project.write({"a.txt": ""})
    result = check(project)
    assert error(result) == (4, "guardian_fault")
    assert told in result.json["error"]["message"]


def test_the_command_waits_for_trust(smelly):
    del smelly.env["BOUNDLINE_TRUST"]
    smelly.commit()
    smelly.write({"a.txt": ""})
    result = check(smelly)
    assert error(result) == (3, "untrusted")
    assert "rule: python -S smell.py" in result.json["error"]["message"]
    assert not (smelly.home / "runs").exists()


def test_a_policys_rule_finds_its_tool_in_the_policys_folder(project):
    folder = project.home / "my policy"
    rules = rule('python -S "$BOUNDLINE_POLICY/smell.py" "$@"')[RULES]
    project.write({f"{folder}/guardians/a.toml": rules, f"{folder}/smell.py": SMELL})
    project.install("acme_policy", POLICY.format(folder=folder), "policies.acme")
    project.write({".boundline/config.toml": "extends = ['acme']", "smell.cfg": "bad", "a.txt": "bad 1\n"})
    assert [each.line for each in project.judge("rules", {"a.txt": "bad 1\nbad 2\n"})] == [2]

    (folder / "smell.py").write_text("")
    assert check(project).json["error"]["next_command"] == "boundline plugins"


def test_a_worker_is_held_to_it(smelly):
    smelly.commit()
    result = run(smelly, writes({"a.txt": "bad 1\nbad 2\n"}), check="true")
    assert ending(result) == (1, "failed", "attempts_exhausted")
    assert [each["line"] for each in result.json["findings"] if each["guardian"] == "rules"] == [2]


@pytest.mark.parametrize(
    ("command", "tools", "others"),
    [
        ("python3 -u smell.py shop.py", ["smell.py"], ["shop.py"]),
        ("cd . && A=1 ./tools/scan src", ["tools/scan", "tools/lib/helper.py"], ["src/a.py"]),
        ("uv run python -m scans.cli", ["scans/cli.py", "scans/rules.py"], ["scans.md"]),
        ("semgrep --config=rules/ --sarif src", ["rules/a.yml"], ["src/a.py"]),
        ("hadolint -c 'lint.yml' -f sarif Dockerfile", ["lint.yml"], ["Dockerfile"]),
    ],
)
def test_a_command_tells_its_own_files_from_those_that_it_judges(command, tools, others):
    assert [path for path in (*tools, *others) if is_tool(command, path)] == tools


@pytest.mark.real_tools
def test_ruff_is_wrapped(project):
    command = 'ruff check --no-cache --select F --output-format sarif "$@"'
    project.write({RULES: f"rules.ruff = {{ paths = '*.py', sarif = '{command}' }}", "a é.py": "import os\n"})
    (finding,) = project.judge("rules", {"a é.py": "import re\nimport io  # noqa\nimport os\n"})
    assert (finding.path, finding.line, finding.message) == ("a é.py", 1, "F401: `re` imported but unused.")
