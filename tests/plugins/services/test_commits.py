"""`run --commit` commits the session's verified change, and none of the user's other work."""

import functools
import shutil

import pytest
import support
from invoking import shell
from schemas import validate_events
from support import BROKEN, CALC, EDIT, FINISH, FIX, FIXED, GREP, UNITTEST, call, error, run_model, writes

run = functools.partial(support.run, check=GREP)


REPLACE = """
text = open('calc.py', newline='').read()
open('calc.py', 'w', newline='').write(text.replace('+', '*'))
"""


@pytest.fixture(autouse=True)
def identity(project):
    project.git("config", "user.name", "Operator")
    project.git("config", "user.email", "operator@example.org")


def committed(project):
    """Each file of the last commit after its status, the evidence bundle apart."""
    return project.git("show", "--format=", "--name-status", "--no-renames", "--", ":!docs/evidence").split()


def pending(project):
    return project.git("status", "--porcelain", "--", ":!.boundline", ":!*.pyc").splitlines()


def hook(project, script):
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\n{script}\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)


def test_only_the_sessions_edits_are_committed_even_within_a_file(calc):
    calc.write({"gone": "old", "modified": "old", "tool": "old"})
    calc.commit()
    calc.write({"calc.py": f"# staged\n{BROKEN}", "staged": "new"})
    calc.git("add", "calc.py", "staged")
    calc.write({"calc.py": f"# staged\n{BROKEN}# unstaged\n", "modified": "new", "untracked": "new"})
    script = "import os; os.chmod('tool', 0o755); os.symlink('calc.py', 'link'); os.remove('gone')\n"
    result = run(calc, REPLACE + script + writes({"gone/now a folder *": "new"}), "--commit", check=UNITTEST)

    assert (result.exit_code, result.json["commit"]) == (0, calc.git("rev-parse", "HEAD").strip())
    assert " ".join(committed(calc)) == "M calc.py D gone A gone/now a folder * A link M tool"
    assert (calc.git("show", "HEAD:calc.py"), calc.git("show", ":calc.py")) == (FIXED, f"# staged\n{FIXED}")
    assert pending(calc) == ["MM calc.py", " M modified", "A  staged", "?? untracked"]
    assert calc.git("log", "-1", "--format=%an: %B").startswith("Operator: Make double() right\n\nProven: ")


def test_a_completed_session_can_be_committed_later_and_only_once(calc):
    run(calc, FIX)
    assert [calc.boundline("run", "--commit").exit_code for _ in range(2)] == [0, 0]
    assert (calc.git("rev-list", "--count", "HEAD"), committed(calc), pending(calc)) == (
        "2\n",
        ["M", "calc.py"],
        [],
    )


def test_nothing_unverified_is_committed(calc):
    assert run(calc, writes({"notes": ""}), "--commit").exit_code == 1
    run(calc, FIX)
    calc.write({"calc.py": f"{BROKEN}# later\n"})
    assert support.ending(calc.boundline("run", "--commit", "--json")) == (1, "failed", "tree_changed")
    assert calc.git("rev-list", "--count", "HEAD") == "1\n"


def test_ignored_files_and_what_the_user_did_meanwhile_stay_out(calc, model):
    calc.write({".git/info/exclude": "local.cfg", "local.cfg": "old"})
    model.replies = [call("edit_file", path="local.cfg", old="old", new="new"), EDIT]
    model.replies.append(lambda handler: calc.write({"mine": "mine"}) or handler.answer(FINISH))
    assert run_model(calc, "--commit", check=GREP).exit_code == 0
    assert (committed(calc), pending(calc)) == (["M", "calc.py"], ["?? mine"])


def test_line_endings_go_through_gits_filters_in_a_subfolder(project):
    crlf = {f"web/{name}": text.replace("\n", "\r\n") for name, text in CALC.items()}
    project.write({**crlf, ".gitattributes": "*.py text eol=crlf"})
    project.commit()
    project.root /= "web"
    project.write({"calc.py": f"# mine\r\n{project.read('calc.py')}"})
    assert run(project, REPLACE, "--commit").exit_code == 0
    assert project.git("cat-file", "-s", "HEAD:web/calc.py") == f"{len(FIXED)}\n"
    assert project.git("show", "HEAD:web/calc.py") == FIXED


def test_the_first_commit_of_a_repository(project):
    project.write({"test_calc.py": CALC["test_calc.py"]})
    assert run(project, FIX, "--commit").exit_code == 0
    assert (committed(project), pending(project)) == (["A", "calc.py"], ["?? test_calc.py"])


@pytest.mark.parametrize(
    ("prepare", "told"),
    [
        (lambda calc: calc.write({"calc.py": BROKEN.replace("+ 2", "+ 2  # mine")}), "overlap"),
        (
            lambda calc: calc.git("rm", "--cached", "calc.py") and calc.git("commit", "-m", "Out"),
            "not in git",
        ),
        (lambda calc: hook(calc, "echo Not today; exit 1"), "Not today"),
        (
            lambda calc: hook(
                calc,
                "echo > .git/x; git update-index --add --cacheinfo 100644,$(git hash-object -w .git/x),x",
            ),
            "hook altered",
        ),
    ],
)
def test_a_commit_that_would_not_be_exact_is_not_made(calc, prepare, told):
    prepare(calc)
    before = calc.git("rev-parse", "HEAD"), calc.git("ls-files", "--stage")
    result = run(calc, REPLACE, "--commit")
    assert (error(result), told in result.json["error"]["message"]) == ((4, "commit_failed"), True)
    assert (calc.git("rev-parse", "HEAD"), calc.git("ls-files", "--stage")) == before
    assert calc.boundline("run", "--no-commit", "--json").json["state"] == "completed"


def test_without_a_repository_it_says_so_before_any_work(calc):
    shutil.rmtree(calc.root / ".git")
    assert (error(run(calc, FIX, "--commit")), calc.read("calc.py")) == ((2, "commit_refused"), BROKEN)
    assert calc.boundline("run", "--no-commit").exit_code == 0


def test_no_commit_stands_if_the_index_cannot_follow(calc):
    head = calc.git("rev-parse", "HEAD")
    assert error(run(calc, FIX + writes({str(calc.root / ".git/index.lock"): ""}), "--commit")) == (
        4,
        "commit_failed",
    )
    assert calc.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize(
    ("operation", "told"),
    [
        ("git rebase side", "A rebase"),
        ("git rebase --apply side", "A rebase"),
        ("git -c sequence.editor='echo break >' rebase -i HEAD~", "A rebase"),
        ("git format-patch -1 --stdout side | git am", "`git am`"),
        ("git merge side", "A merge"),
        ("git bisect start", "A bisection"),
        ("git merge --squash side", "The index has conflicts"),
    ],
)
def test_nothing_is_committed_amid_another_operation(calc, operation, told):
    for branch in ("side", "trunk"):
        calc.git("checkout", "--quiet", "-b", branch, "HEAD~" if branch == "trunk" else "HEAD")
        calc.write({"notes": branch})
        calc.commit()
    shell(calc, operation)
    result = run(calc, FIX, "--commit")
    assert error(result) == (2, "commit_refused")
    assert result.json["error"]["message"].startswith(told)


FORMATTED = FIXED.replace("n * 2", "n * 2  # twice")


def test_a_touch_up_is_verified_and_committed_with_its_proof(calc):
    run(calc, FIX, check=UNITTEST)
    files = {"calc.py": f"import twice\n{FORMATTED}", "twice.py": "", "test_calc.py": f"{support.TESTS}\n"}
    calc.write({**files, "notes.txt": "Mine."})
    calc.git("add", "twice.py")
    result = calc.boundline("run", "--commit", "--json")
    assert support.ending(result) == (0, "completed", "proven")
    assert {name: calc.git("show", f"HEAD:{name}") for name in files} == files
    assert pending(calc) == ["?? notes.txt"]


def test_a_touch_up_after_the_commit_gets_a_commit_of_its_own(calc):
    run(calc, FIX, "--commit")
    calc.write({"calc.py": FORMATTED})
    assert calc.boundline("run", "--json").json["commit"] is None  # the flag was for the session's own work
    assert calc.boundline("run", "--commit").exit_code == 0
    assert [calc.git("show", f"{ref}:calc.py") for ref in ("HEAD~", "HEAD")] == [FIXED, FORMATTED]


def test_a_revised_goal_commits_the_bytes_that_were_verified(calc):
    run(calc, FIX)
    calc.write({"calc.py": FORMATTED, "twice.py": "# Mine."})
    calc.git("add", "twice.py")
    calc.boundline("goal", "--update", "Add a remark too")
    worker = calc.worker("open('calc.py', 'a').write('# Ok.')")
    assert calc.boundline("run", worker, "--commit").exit_code == 0
    assert calc.git("show", "HEAD:calc.py") == f"{FORMATTED}# Ok."
    assert committed(calc) == ["M", "calc.py", "A", "twice.py"]


def test_a_new_file_beside_a_touch_up_is_neither_committed_nor_left_out_unasked(calc):
    run(calc, FIX)
    calc.write({"calc.py": FORMATTED, "rates.json": "{}"})
    result = calc.boundline("run", "--commit", "--json")
    assert error(result) == (4, "commit_failed")
    assert "rates.json" in result.json["error"]["message"]


def test_the_evidence_follows_a_touch_up(calc):
    run(calc, FIX)
    calc.write({"calc.py": FORMATTED})
    assert calc.boundline("run", "--commit").exit_code == 0
    assert pending(calc) == []
    assert calc.boundline("evidence", "verify").exit_code == 0
    validate_events(calc.root)
