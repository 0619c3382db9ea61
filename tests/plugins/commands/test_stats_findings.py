"""`boundline stats` over several workspaces and saved results of `check`."""

import json
import shutil

import pytest
from environments import new_project
from reports import rows
from support import error, run, writes

RULES = {
    ".boundline/config.toml": "",
    ".boundline/guardians/a.toml": """
        rules.frozen = { paths = "frozen", protect = true, severity = "risk" }
        rules.word = { forbid = "bad" }
    """,
}
COLUMNS = ("repository", "guardian", "findings", "blockers", "risks", "warnings", "accepted", "waived")
RISK = {"guardian": "checks", "severity": "risk", "message": "A test changed.", "id": "checks:0123abcd"}
ACCEPTED = RISK | {"severity": "observation", "accepted_by": "reviewer", "id": f"{RISK['id']}-{'0' * 32}"}
WAIVED = {"guardian": "rules", "severity": "observation", "message": "No.", "waiver": {"by": "owner"}}
NOTE = {"guardian": "rules", "severity": "observation", "message": "Seen."}


def result(tree, *findings, **more):
    return json.dumps({"passed": True, "tree": tree, "findings": findings, **more}, indent=2)


def stats(project, *paths):
    return project.boundline("stats", *map(str, paths), "--json").json


def test_saved_results_are_summed_by_repository_and_guardian(project):
    project.write(
        {
            "ci/shop/red.json": result("t1", RISK, repository="acme/shop"),
            "ci/shop/green.json": result("t1", ACCEPTED, repository="acme/shop"),
            "ci/shop/next.json": result("t2", RISK, WAIVED, NOTE, repository="acme/shop"),
            "ci/site/saved by PowerShell.JSON": result("t1", RISK, repository="acme/site").encode("utf-16"),
            "ci/of 0.1.0.json": "\ufeff" + result("t1", WAIVED).replace("\n", "\r\n"),
            "ci/cut.json": result("t3")[:-5],
            "copy.txt": result("t2", RISK, WAIVED, repository="acme/shop"),
        }
    )
    answer = stats(project, "ci", "ci/shop", "copy.txt")
    assert rows(answer, "findings", *COLUMNS) == [
        ("acme/shop", "checks", 2, 0, 1, 0, 1, 0),
        ("acme/shop", "rules", 1, 0, 0, 0, 0, 1),
        ("acme/site", "checks", 1, 0, 1, 0, 0, 0),
        (None, "rules", 1, 0, 0, 0, 0, 1),
    ]
    assert rows(answer, "findings_by_guardian", "guardian", "findings") == [("checks", 3), ("rules", 2)]
    assert rows(answer, "left_out", "path") == [("ci/cut.json",)]
    shown = " ".join(project.boundline("stats", "ci").stdout.split())
    assert shown.startswith("5 findings in 4 checked trees of 3 repositories: 1 accepted, 2 waived.")
    assert "acme/shop checks 2 0 1 0 1 0" in shown


def test_workspaces_count_their_sessions_and_checks_once(project, programs, tmp_path):
    project.write(RULES)
    project.git("remote", "add", "origin", "https://example.org/acme/shop.git")
    project.commit()
    project.write({"frozen": "bad\n"})
    saved = project.home / "saved.json"
    project.boundline("check", "--only", "--guardian=rules", f"--output=json={saved}")
    other = new_project(tmp_path / "other", programs)
    other.write(RULES)
    other.commit()
    assert run(other, writes({"frozen": "x"}), check="true").exit_code == 3
    other.boundline("approve")
    shutil.copytree(other.root, tmp_path / "copy/project")

    answer = stats(project, ".", saved, other.root, tmp_path / "copy")
    assert [row for row in rows(answer, "findings", *COLUMNS) if row[1] == "rules"] == [
        ("acme/shop", "rules", 2, 1, 1, 0, 0, 0),
        ("project", "rules", 1, 0, 0, 0, 1, 0),
    ]
    assert rows(answer, "checks", "repository", "checks") == [("acme/shop", 1)]
    assert rows(answer, "repositories", "repository", "sessions") == [("project", 1)]


def test_a_queued_goals_repository_has_the_name_that_check_gives_it(project, programs, tmp_path):
    other = new_project(tmp_path / "other", programs)
    other.git("remote", "add", "origin", "git@example.org:acme/site.git")
    other.commit()
    project.write(RULES | {"list": f"https://example.org/acme/shop.git\n{other.root}\nfile:///srv/gone.git/"})
    project.commit()
    project.boundline("queue", "add", "Fix it", "--repos=list", project.worker(""))
    names = {row["repository"] for row in stats(project)["repositories"]}
    assert names == {"acme/shop", "acme/site", "gone"}


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (None, "no such file"),
        ("Passed: no findings.", "it is not JSON"),
        ('{"runs": []}', "it is not the JSON of `check`"),
        (result("t", "text"), "it is not the JSON of `check`"),
        ('{"error": {"code": "untrusted"}}', "ended in an error"),
    ],
)
def test_a_named_file_that_is_no_result_is_refused(project, content, told):
    project.write({"result.json": content} if content else {})
    refused = project.boundline("stats", "result.json", "--json")
    assert error(refused) == (2, "input_invalid")
    assert told in refused.json["error"]["message"]


def test_a_folder_with_nothing_to_count_is_refused(project):
    assert error(project.boundline("stats", ".", "--json")) == (2, "input_invalid")
