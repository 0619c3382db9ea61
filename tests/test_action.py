"""The GitHub actions, step by step as action.yml has them, and the manual's jobs for GitLab."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import forges
import pytest
import yaml
from forges import NUMBER, READ_TOKEN, WRITE_TOKEN, run_action, user
from support import BROKEN, FIXED, GREP, TESTS, UNITTEST

CONFIG = ".boundline/config.toml"
TRIPLED = {
    "calc.py": FIXED.replace("2", "3"),
    "test_calc.py": TESTS.replace("4)", "6)").replace("10)", "15)"),
}
EDITED = {"lastEditedAt": "2026-01-02T03:04:05Z"}


@pytest.fixture
def github():
    with forges.GitHub() as server:
        yield server


def open_pull_request(project, change, *, check=UNITTEST, folder="", depth=2):
    """Leave the project as actions/checkout would, after the base has moved on. Return the event."""
    files = {"calc.py": FIXED, "test_calc.py": TESTS, CONFIG: f"checks = [{json.dumps(check)}]\n"}
    project.write({folder + name: text for name, text in files.items()})
    project.commit()
    project.git("branch", "--move", "trunk")
    base = project.git("rev-parse", "HEAD").strip()
    project.git("switch", "--quiet", "--create", "topic")
    project.write(change)
    project.commit()
    head = project.git("rev-parse", "HEAD").strip()
    project.git("switch", "--quiet", "trunk")
    project.write({"NEWS.md": "By someone else.\n"})
    project.commit()
    project.git("switch", "--quiet", "--create", "merge")
    project.git("merge", "--quiet", "--no-edit", "topic")

    origin = project.root.rename(project.root.with_name("origin"))
    project.root.mkdir()
    project.git("clone", "--quiet", *([f"--depth={depth}"] if depth else []), origin.as_uri(), ".")
    return {"pull_request": {"number": NUMBER, "base": {"sha": base}, "head": {"sha": head}}}


def gate(project, github, event, event_name="pull_request", **inputs):
    inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
    return run_action("check", project, github, event_name, event, inputs=inputs, only=["answers", "check"])


def lines_to_post(job):
    return re.findall(r"(?m)^    (/boundline accept \S+)$", job.summary)


def result(job):
    return json.loads(Path(job.outputs["json"]).read_text())


def commands(job):
    """The lines of the log that the runner would obey."""
    return re.findall(r"(?m)^ *(::.*)", re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", job.log))


# The whole gate


def test_a_changed_expectation_goes_from_red_to_green_by_a_reviewers_comment(project, github):
    event = open_pull_request(project, TRIPLED)
    red = gate(project, github, event)
    assert (red.exit_code, red.outputs["exit-code"]) == (3, "3"), red.log
    assert "test_five" in red.summary
    assert any(line.startswith("::error file=test_calc.py,") for line in commands(red))

    answer = "\r\n".join(lines_to_post(red))
    own = github.comment("author", answer)
    still_red = gate(project, github, event)
    assert still_red.exit_code == 3
    assert f"(<{own['html_url']}>) does not count. It is by the pull request's author." in still_red.summary

    github.comment("reviewer", f"Tripling is intended.\r\n{answer}")
    project.write({"build.log": "Left by an earlier step.\n"})
    green = gate(project, github, event)
    assert green.exit_code == 0, green.log
    assert "reviewer" in green.summary
    assert lines_to_post(green) == []
    assert json.loads(Path(green.outputs["sarif"]).read_text())["version"] == "2.1.0"

    project.write({"calc.py": TRIPLED["calc.py"] + "LIMIT = 1\n"})
    assert gate(project, github, event).exit_code == 3


def test_the_tests_get_no_token_and_cannot_print_a_command(project, github):
    check = "env > seen.txt; cp seen.txt ~; rm seen.txt; echo '::warning::Mine'; false"
    shadows = dict.fromkeys(["json.py", "runner.py", "boundline_core/__init__.py"], "raise SystemExit(9)\n")
    event = open_pull_request(project, {"calc.py": BROKEN, **shadows}, check=check)
    project.env["GH_TOKEN"] = READ_TOKEN
    job = gate(project, github, event)
    assert job.exit_code == 1, job.log
    seen = (project.home / "seen.txt").read_text()
    assert READ_TOKEN not in seen
    assert "GITHUB_OUTPUT" not in seen
    assert "Mine" in job.log
    assert not any(line.startswith("::warning::") for line in commands(job))


def test_a_merge_is_compared_with_its_first_parent_in_the_working_directory(project, github):
    event = open_pull_request(project, {"app/calc.py": BROKEN}, check=GREP, folder="app/")
    job = gate(project, github, event, working_directory="app")
    assert job.exit_code == 1, job.log
    assert result(job)["base"] == project.git("rev-parse", "HEAD^1").strip()


def test_a_merge_queue_is_checked_with_the_pull_requests_answers(project, github):
    open_pull_request(project, {"calc.py": FIXED + "# Doubles.\n"}, check=GREP, depth=None)
    base, head = project.git("rev-parse", "HEAD^1", "HEAD").split()
    ref = f"refs/heads/gh-readonly-queue/trunk/pr-{NUMBER}-{base}"
    event = {"merge_group": {"head_ref": ref, "base_sha": base, "head_sha": head}}
    job = gate(project, github, event, "merge_group")
    assert (job.exit_code, result(job)["base"]) == (0, base)
    assert f"GET /repos/team/shop/issues/{NUMBER}/comments" in github.requests


def test_an_error_of_boundline_is_in_the_summary(project, github):
    job = gate(project, github, open_pull_request(project, {"calc.py": BROKEN}), require="much")
    assert (job.exit_code, job.outputs["exit-code"]) == (2, "2")
    assert "'much' is not one of" in job.summary


@pytest.mark.parametrize(
    ("depth", "git", "advice"),
    [
        (1, ["status"], "`fetch-depth: 0`"),
        (2, ["checkout", "--quiet", "HEAD^2"], "`fetch-depth: 0`"),
        (2, ["checkout", "--quiet", "HEAD^1"], "no `ref`"),
        (
            2,
            ["config", "http.http://127.0.0.1/.extraheader", "AUTHORIZATION: x"],
            "`persist-credentials: false`",
        ),
    ],
    ids=["shallow", "shallow head", "base", "token"],
)
def test_an_unfit_checkout_is_refused_with_the_remedy(project, github, depth, git, advice):
    event = open_pull_request(project, {"calc.py": BROKEN}, depth=depth)
    project.git(*git)
    job = gate(project, github, event)
    assert job.exit_code == 2
    assert advice in commands(job)[-1]


def test_a_privileged_event_is_refused_before_any_request(project, github):
    job = gate(project, github, {}, "pull_request_target")
    assert (job.exit_code, github.requests) == (2, [])
    assert "on: pull_request" in job.log


POLICY = {
    "pyproject.toml": """\
[project]
name = "acme-policy"
version = "2.1"
dependencies = ["boundline"]
entry-points."boundline.policies".acme = "acme_policy"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
""",
    "acme_policy/__init__.py": """\
from pathlib import Path

from boundline_core.api import Policy, hookimpl


@hookimpl
def boundline_policies():
    return [Policy(name="acme", folder=Path(__file__).parent / "policy")]
""",
    "acme_policy/policy/guardians/team.toml": "[rules.no-print]\npaths = ['*.py']\nforbid = 'print'\n",
}


@pytest.mark.real_install
def test_it_installs_itself_and_a_policy_apart_from_the_project(project, github):
    event = open_pull_request(project, {"calc.py": FIXED + "print(1)\n", "pip.py": "raise SystemExit(9)\n"})
    project.write({f"../policy/{name}": text for name, text in POLICY.items()})
    project.env |= {
        name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_CERT_"))
    }
    inputs = {"packages": f"# Ours.\r\n{project.root.with_name('policy')}\r\n", "policy": "acme"}
    job = run_action("check", project, github, "pull_request", event, inputs=inputs)
    assert job.exit_code == 1, job.log
    assert Path(job.steps["install"]["python"]).is_relative_to(project.home)
    assert [(policy["name"], policy["version"]) for policy in result(job)["policies"]] == [("acme", "2.1")]
    assert "no-print" in job.summary


def test_a_long_summary_fits_and_keeps_the_lines_to_post(monkeypatch):
    monkeypatch.syspath_prepend(forges.ROOT / ".github/actions/check")
    import summary

    text = summary.of_result("```diff\n" + "+é\n" * 400_000, [risk(1)], summary.Answers())
    assert 1_000_000 < len(text.encode()) <= 1024 * 1024
    assert text.index(accept(1)) < text.index("cut short") < text.index("```")


# Whose answers count


def risk(number):
    return f"checks:1a2b3c4d-{number:032x}"


def accept(number):
    return f"/boundline accept {risk(number)}"


def answers(project, github):
    event = {"pull_request": {"number": NUMBER, "base": {"sha": "0" * 40}, "head": {"sha": github.head}}}
    job = run_action("check", project, github, "pull_request", event, only=["answers"])
    assert job.exit_code == 0, job.log
    return json.loads(Path(job.steps["answers"]["file"]).read_text())


def test_only_a_writers_own_standing_words_count(project, github):
    counted = [
        ("comment", "reviewer", {}),
        ("comment", "owner", {}),
        ("review", "reviewer", {"state": "APPROVED"}),
        ("review", "reviewer", {"state": "CHANGES_REQUESTED"}),
        ("review_comment", "reviewer", {}),
    ]
    ignored = [
        ("comment", "author", {}, "author"),
        ("review", "author", {}, "author"),
        ("comment", "reader", {}, "no write access"),
        ("comment", "stranger", {}, "no write access"),
        ("comment", "tool[bot]", {}, "a bot"),
        ("comment", None, {}, "a deleted account"),
        ("review", "reviewer", {"state": "DISMISSED"}, "dismissed"),
        ("review", "reviewer", {"state": "PENDING"}, "not submitted"),
        ("review_comment", "reviewer", {"state": "DISMISSED"}, "dismissed"),
        ("review_comment", "reviewer", {"state": "PENDING"}, "not submitted"),
        ("comment", "reviewer", EDITED, "edited"),
        ("review", "reviewer", EDITED, "edited"),
        ("review_comment", "reviewer", EDITED, "edited"),
        ("comment", "reviewer", {"createdViaEmail": True}, "email"),
    ]
    for number, (kind, login, fields) in enumerate(counted):
        getattr(github, kind)(login, accept(number), **fields)
    reasons = {}
    for kind, login, fields, reason in ignored:
        reasons[getattr(github, kind)(login, accept(99), **fields)["html_url"]] = reason

    found = answers(project, github)
    assert found["accepted"] == {risk(number): row[1] for number, row in enumerate(counted)}
    assert [url for url, reason in reasons.items() if reason not in found["ignored"][url]] == []


def test_only_a_line_that_gives_the_command_counts(project, github):
    giving = [
        "/boundline accept {id}",
        "Fine.\r\n/boundline accept {id}  \r\nThanks.",
        "\ufeff/Boundline  Accept\u00a0{id}",
        "> Why?\n\n/boundline accept {id}",
        "```\ncode\n```\n/boundline accept {id}",
        "<details>\n\nA log.\n\n</details>\n\n/boundline accept {id}",
        "*Fine.*\n/boundline accept " + risk(0) + " {id}",
    ]
    mentioning = [
        "> /boundline accept {id}",
        "> They wrote:\n/boundline accept {id}",
        "```\n/boundline accept {id}\n```",
        "~~~\n/boundline accept {id}",
        "    /boundline accept {id}",
        "`/boundline accept {id}`",
        "`a\n/boundline accept {id}\nb`",
        "- [ ] To do\n  /boundline accept {id}",
        "<!--\n\n/boundline accept {id}\n\n-->",
        "Fine. <!--\n/boundline accept {id}\n-->",
        "<blockquote>\n\n/boundline accept {id}\n\n</blockquote>",
        "See <code>\n/boundline accept {id}\n</code>",
        "~~No:\n/boundline accept {id}\nafter all~~",
        "Do not /boundline accept {id}",
        "/boundline accept {id} once it is fixed",
        "/boundline accept {id}=owner",
        "/boundline accept checks:1a2b3c4d",
    ]
    for number, body in enumerate(giving + mentioning):
        github.comment("reviewer", body.format(id=risk(number)))
    found = answers(project, github)
    assert list(found["accepted"]) == [risk(number) for number in range(len(giving))]
    assert len(found["ignored"]) == len(mentioning)


def test_every_page_is_read_and_each_writer_is_asked_about_once(project, github):
    for number, post in enumerate([github.comment, github.review, github.review_comment]):
        for _ in range(205):
            post("stranger", "+1")
        post("reviewer", accept(number))
    assert list(answers(project, github)["accepted"]) == [risk(0), risk(1), risk(2)]
    assert sum(request.endswith("/permission") for request in github.requests) == 1


SLOW_DOWN = (429, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": "0"})
USED_UP = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1767268800"}
NEEDED = {"X-Accepted-GitHub-Permissions": "pull_requests=read"}


@pytest.mark.parametrize(
    ("end", "faults", "cause"),
    [
        ("/reviews", [(403, {"message": "API rate limit exceeded"}, USED_UP)], "used up until 12:00 UTC"),
        (
            "/reviews",
            [(403, {"message": "Resource not accessible by integration"}, NEEDED)],
            "pull_requests=read",
        ),
        ("/reviews", [SLOW_DOWN] * 3, "secondary rate limit"),
        ("/permission", [(403, {"message": "API rate limit exceeded"}, USED_UP)], "rate limit"),
        ("/graphql", [(200, {"errors": [{"message": "No such node"}]})], "No such node"),
    ],
)
def test_if_a_request_fails_nothing_is_accepted(project, github, end, faults, cause):
    github.comment("reviewer", accept(1))
    github.faults[end] = list(faults)
    found = answers(project, github)
    assert found["accepted"] == {}
    assert cause in found["error"]


def test_a_token_that_may_not_ask_for_permissions_goes_by_reviews(project, github):
    github.faults["/permission"] = [(403, {"message": "Must have push access to view this."})] * 2
    github.review("reviewer", accept(1))
    github.review_comment("reviewer", accept(2))
    github.review("reader", accept(3))
    github.review_comment("reader", accept(4))
    comment = github.comment("reviewer", accept(5))
    found = answers(project, github)
    assert list(found["accepted"]) == [risk(1), risk(2)]
    assert "in a review" in found["ignored"][comment["html_url"]]


def test_the_summary_says_that_the_comments_could_not_be_read(project, github):
    event = open_pull_request(project, TRIPLED)
    job = gate(project, github, event, token="dummy-expired")
    assert job.exit_code == 3
    assert "Bad credentials" in job.summary


def test_a_passing_fault_is_tried_again(project, github):
    github.comment("reviewer", accept(1))
    github.faults["/reviews"] = [(502, None), SLOW_DOWN]
    assert answers(project, github)["accepted"] == {risk(1): "reviewer"}


def test_the_token_does_not_follow_a_link_to_another_server(project, github):
    for _ in range(101):
        github.comment("stranger", "+1")
    with forges.GitHub() as other:
        github.next_page_host = other.url
        assert "was not read" in answers(project, github)["error"]
        assert other.requests == []


# Running the check again


def rerun(project, github, login="reviewer", *, event_name="issue_comment", token=WRITE_TOKEN):
    event = {
        "issue_comment": {"issue": {"number": NUMBER, "pull_request": {}}, "sender": user(login)},
        "workflow_run": {"workflow_run": {"head_sha": github.head, "actor": user(login)}},
    }[event_name]
    inputs = {"workflow": "boundline.yml"}
    return run_action("rerun", project, github, event_name, event, inputs=inputs, token=token)


@pytest.mark.parametrize("event_name", ["issue_comment", "workflow_run"])
def test_an_answer_starts_the_latest_run_of_the_head_again(project, github, event_name):
    for fields in {}, {}, {"head_sha": "0" * 40}, {"event": "merge_group"}:
        github.add_run(**fields)
    assert rerun(project, github, event_name=event_name).exit_code == 0
    assert [run["run_attempt"] for run in github.runs] == [1, 2, 1, 1]


@pytest.mark.parametrize(
    ("login", "fields", "later", "attempt"),
    [
        ("reader", {}, {}, 1),
        ("reviewer", {"conclusion": "action_required"}, {}, 1),
        ("reviewer", {"conclusion": "success"}, {}, 2),
        ("reviewer", {"status": "in_progress"}, {"status": "completed"}, 2),
        ("reviewer", {"status": "in_progress"}, {"run_attempt": 2}, 2),
    ],
    ids=["no access", "not approved", "taken back", "under way", "started by another"],
)
def test_whether_a_run_is_started_again(project, github, login, fields, later, attempt):
    run = github.add_run(later, **fields)
    assert rerun(project, github, login).exit_code == 0
    assert run["run_attempt"] == attempt


def test_a_read_only_token_is_told_what_it_lacks(project, github):
    github.add_run()
    job = rerun(project, github, token=READ_TOKEN)
    assert job.exit_code == 2
    assert "must include actions=write" in job.log


# GitLab


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
def test_the_manuals_jobs_take_a_merge_request_from_red_to_green(project):
    jobs = yaml.safe_load(forges.documented_files()[".gitlab-ci.yml"])
    open_pull_request(project, TRIPLED, depth=None)

    def pipeline():
        for name, folder in ("answers", project.home), ("boundline", project.root):
            setup = [line for line in jobs[name]["before_script"] if "accepted" in line]  # less the installs
            script = ["sh", "-ec", "\n".join([*setup, *jobs[name]["script"]])]
            done = subprocess.run(script, cwd=folder, env=project.env, capture_output=True, text=True)
            if name == "answers":
                assert done.returncode == 0, done.stderr
                shutil.copy(folder / "boundline-accepted.txt", project.root)
        report = project.read("boundline.md")
        project.write({"boundline.md": None})
        return done.returncode, report

    with forges.GitLab() as gitlab:
        project.env |= {
            "BOUNDLINE_TOKEN": READ_TOKEN,
            "CI_API_V4_URL": gitlab.url,
            "CI_MERGE_REQUEST_PROJECT_ID": "1",
            "CI_MERGE_REQUEST_IID": str(NUMBER),
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": project.git("rev-parse", "HEAD^1").strip(),
        }
        exit_code, report = pipeline()
        assert exit_code == 3
        lines = {f"/boundline accept {id}" for id in re.findall(r"[\w-]+:\w{8}-\w{32}", report)}
        gitlab.note("reviewer", "\n".join(lines))
        for line in lines:
            for login in "author", "reader", "stranger", "project_1_bot_5e":
                gitlab.note(login, line)
            gitlab.note("reviewer", accept(1), updated_at="11:00")
            gitlab.note("reviewer", f"> Quoted:\n{accept(2)}")
        for _ in range(100):
            gitlab.note("stranger", "+1")
        assert pipeline()[0] == 0
    accepted = (project.home / "boundline-accepted.txt").read_text().split()
    assert sorted(accepted) == sorted(f"--accept={line.split()[-1]}=reviewer" for line in lines)
