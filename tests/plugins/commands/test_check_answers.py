"""Answering the risks of `boundline check`: by flag, by `approve`, and in a run."""

import json
import shutil
import sys

import pytest
from support import FIXED, TESTS, UNITTEST, error

CONFIG = ".boundline/config.toml"
GUARDIANS = """
from boundline_core.api import Finding, Guardian, hookimpl

def doubts(change, services):
    for file in change.files:
        if file.path.endswith((".sql", ".bad")):
            severity = "risk" if file.path.endswith(".sql") else "blocker"
            yield Finding(severity=severity, rule="schema", path=file.path, line=1, message="Sure?", key="k")

@hookimpl
def boundline_guardians():
    return [Guardian("doubts", doubts)]
"""


@pytest.fixture
def risky(project):
    project.install("acme", GUARDIANS, "guardians.doubts")
    project.write({"notes": "old"})
    project.commit()
    project.write({"a.sql": "drop table a"})
    return project


def check(project, *flags):
    return project.boundline("check", "--only", "--guardian=doubts", "--json", *flags)


def ids(result, severity="risk"):
    return [each["id"] for each in result.json["findings"] if each["severity"] == severity]


def test_a_changed_expectation_goes_from_a_question_to_a_proof(project):
    project.write({"calc.py": FIXED, "test_calc.py": TESTS, ".gitignore": "__pycache__\n"})
    project.commit()
    tests = TESTS.replace("4)", "6)").replace("10)", "15)")
    project.write({"calc.py": FIXED.replace("2", "3"), "test_calc.py": tests})
    asked = project.boundline("check", f"--check={UNITTEST}", "--json")
    assert (asked.exit_code, asked.json["proof"]) == (3, "unverified")

    accept = [f"--accept={id}=Reviewer" for id in ids(asked)]
    answered = project.boundline("check", f"--check={UNITTEST}", "--require=proven", "--json", *accept)
    assert (answered.exit_code, answered.json["proof"]) == (0, "proven")
    assert {each["accepted_by"] for each in answered.json["findings"] if each["id"] in ids(asked)} == {
        "Reviewer"
    }


def test_each_risk_needs_its_own_answer(risky):
    risky.write({"b.sql": ""})
    first, second = ids(check(risky))
    assert ids(check(risky, f"--accept={first}")) == [second]
    assert check(risky, f"--accept={first}", f"--accept={second}").exit_code == 0


@pytest.mark.parametrize("edit", [{"a.sql": "drop table b"}, {"notes": "new"}, {"notes": None}, {"more": ""}])
def test_any_further_edit_needs_a_new_answer(risky, edit):
    (id,) = ids(check(risky))
    risky.write(edit)
    result = check(risky, f"--accept={id}")
    assert result.exit_code == 3
    assert "has been edited since" in result.json["findings"][-1]["message"]


def test_an_id_holds_in_another_clone_with_a_large_file_and_a_newer_base(risky, tmp_path):
    risky.write({"a.sql": None, CONFIG: "max_file_mb = 1\n"})
    risky.commit()
    risky.git("branch", "trunk")
    risky.write({"a.sql": "drop table a", "large": "x" * 1_000_001})
    risky.commit()
    (id,) = ids(check(risky, "--base=trunk"))
    risky.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    there = ("--base=origin/trunk", f"--workspace={tmp_path / 'clone'}", f"--accept={id}")
    assert check(risky, *there).exit_code == 0
    (tmp_path / "clone/large").write_text("y" * 1_000_001)
    assert check(risky, *there).exit_code == 3


def test_a_blocker_is_never_accepted(risky):
    risky.write({"a.bad": ""})
    (id,) = ids(check(risky), "blocker")
    result = check(risky, f"--accept={id}")
    assert result.exit_code == 1
    assert "a blocker cannot be accepted" in result.json["findings"][-1]["message"]
    assert error(risky.boundline("approve", id, "--json")) == (2, "finding_unknown")


def test_approve_answers_with_no_workspace_until_it_is_taken_back(risky):
    *words, id = risky.boundline("check", "--only", "--guardian=doubts").stdout.splitlines()[-1].split()
    assert words == ["Next:", "boundline", "approve"]
    assert risky.boundline("approve", id, "--json").json["approved"]
    risky.git("add", "--all")
    assert check(risky, "--tracked").exit_code == 0
    assert not (risky.root / ".boundline").exists()
    risky.boundline("reject", id)
    assert check(risky).exit_code == 3


def test_the_change_cannot_approve_itself_while_it_is_tested(risky):
    (id,) = ids(check(risky))
    forge = f"from boundline_core.configuration.answers import *; save('{id}', SavedAnswer(by='me'))"
    (risky.home / "forge.py").write_text(forge)
    assert check(risky, f"--check={sys.executable} {risky.home}/forge.py").exit_code == 3
    assert list((risky.home / ".local/state/boundline/answers").iterdir())


def test_a_waiver_in_the_change_is_no_answer_but_one_in_the_base_is(risky):
    (id,) = ids(check(risky))
    waiver = f'waivers = [{{finding = "{id}", by = "Author", reason = "Fine.", expires = 2999-01-01}}]'
    risky.write({CONFIG: waiver})
    risky.git("add", CONFIG)
    assert [each["rule"] for each in check(risky).json["findings"] if each["severity"] == "risk"] == [
        "rules-weakened"
    ]
    risky.git("commit", "--quiet", "--message=Waive")
    assert check(risky).exit_code == 0


@pytest.fixture
def approved_in_a_run(risky):
    risky.write({"a.sql": None, "notes": "my own edit"})
    worker = risky.worker("open('a.sql', 'w').write('drop table a'); open('b', 'w').write('b')")
    assert risky.boundline("run", "Drop it", worker, "--check=true", "--guardian=doubts").exit_code == 3
    risky.boundline("approve")
    assert risky.boundline("run").exit_code == 0
    risky.git("add", "--all")
    return risky


def test_an_approval_given_in_a_run_counts_until_the_change_is_edited(approved_in_a_run):
    project = approved_in_a_run
    (finding,) = [each for each in check(project, "--tracked").json["findings"] if each["rule"] == "schema"]
    assert finding["accepted_by"] == "the operator, in session 1"
    for edit, undo in (({"b": None}, {"b": "b"}), ({"notes": "later"}, {"notes": "my own edit"})):
        project.write(edit)
        assert check(project).exit_code == 3
        project.write(undo)
    assert check(project).exit_code == 0


def test_an_approved_edit_of_the_rules_is_not_asked_about_again(project):
    project.write({CONFIG: "checks = ['true']\n"})
    project.commit()
    worker = project.worker(f"print('allow_old_failures = true', file=open('{CONFIG}', 'a'))")
    assert project.boundline("run", "Loosen it", worker).exit_code == 3
    project.boundline("approve")
    assert project.boundline("run").exit_code == 0
    assert project.boundline("check").exit_code == 0
    project.write({CONFIG: project.read(CONFIG) + "shadow = 'off'\n"})
    assert project.boundline("check").exit_code == 3


def test_an_approval_given_in_a_run_is_for_that_project_and_can_be_refused(approved_in_a_run, tmp_path):
    project = approved_in_a_run
    shutil.copytree(project.root, tmp_path / "other")
    assert check(project, f"--workspace={tmp_path / 'other'}").exit_code == 3
    project.boundline("reject", *ids(check(project), "observation")[:1])
    assert check(project).exit_code == 3


def test_a_journal_that_comes_with_the_change_is_no_answer(approved_in_a_run, tmp_path):
    approved_in_a_run.env["HOME"] = str(tmp_path)
    assert check(approved_in_a_run).exit_code == 3


def test_output_files_are_no_part_of_the_change(risky):
    outputs = ("--output=json=out/r.json", "--output=markdown=r.md", "--output=sarif=r.sarif")
    (id,) = ids(check(risky, *outputs))
    result = check(risky, *outputs, f"--accept={id}")
    assert (result.exit_code, json.loads(risky.read("out/r.json"))) == (0, result.json)
    assert "Accepted by a reviewer" in risky.read("r.md")
    assert json.loads(risky.read("r.sarif"))["runs"][0]["results"][0]["suppressions"]
