"""Work reaches the user's folder only once it is verified together with whatever they have done meanwhile."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import BROKEN, FIX, FIXED, GREP, configure, ending, error, events, run, snapshot, writes

from boundline_core.workflow.commit_message import title_of

DONE = (0, "completed", "checked")
HEADER = '"""Sums."""\n\nBASE = 10\n\n\n'
EDIT = "import pathlib; file = pathlib.Path('calc.py'); file.write_text(file.read_text().replace('+', '*'))\n"


def user_runs(project, command):
    """Python with which a worker plays the user, who types this in their own folder while it works."""
    return (
        f"import subprocess; subprocess.run({command!r}, shell=True, check=True, cwd={str(project.root)!r})\n"
    )


def land(project, *arguments):
    return project.boundline("land", *arguments, "--json")


@pytest.fixture
def calc(calc):
    calc.git("config", "user.name", "Test")
    calc.git("config", "user.email", "test@example.org")
    return calc


def test_rejected_work_stays_out_until_it_is_asked_for(calc):
    wrong, before = BROKEN.replace("2", "3"), snapshot(calc.root)
    rejected = run(calc, writes({"calc.py": wrong}), check=GREP)
    assert snapshot(calc.root) == before
    assert rejected.json["unlanded"] == ["calc.py"]
    assert error(land(calc)) == (2, "work_unverified")

    taken = land(calc, "--unverified")

    assert (taken.exit_code, taken.json["state"], taken.json["unlanded"]) == (0, "failed", [])
    assert calc.read("calc.py") == wrong
    assert error(land(calc, "--unverified")) == (2, "nothing_to_land")


def test_the_users_edits_are_merged_and_are_no_part_of_the_change(calc):
    calc.write({"calc.py": HEADER + BROKEN})
    calc.commit()
    mine = user_runs(calc, "sed -i.bak s/10/16/ calc.py && mv calc.py.bak notes.txt")

    result = run(calc, EDIT + mine, "--commit", "--message=Multiply", check=GREP)

    assert (ending(result), result.json["changed"]) == (DONE, ["calc.py"])
    assert calc.read("calc.py") == HEADER.replace("10", "16") + FIXED
    assert calc.git("show", "HEAD:calc.py") == HEADER + FIXED
    assert calc.git("log", "-1", "--format=%B").strip() == "Multiply"
    calc.boundline("undo", "--yes")
    assert calc.read("calc.py") == HEADER.replace("10", "16") + BROKEN


def test_undo_leaves_an_edit_that_the_user_made_too(calc):
    result = run(
        calc,
        FIX + writes({"more.txt": "More."}) + user_runs(calc, "sed -i.bak s/+/*/ calc.py && rm *.bak"),
        check=GREP,
    )
    assert result.json["changed"] == ["more.txt"]
    calc.boundline("undo", "--yes")
    assert (calc.read("calc.py"), (calc.root / "more.txt").exists()) == (FIXED, False)


@pytest.mark.parametrize(
    ("mine", "reason", "remedy"),
    [
        ("sed -i.bak s/+/-/ calc.py && rm *.bak", "merge_conflict", "git checkout -q calc.py"),
        ("echo mine > new", "merge_conflict", "rm new"),
        ("touch forbidden", "merge_failed", "rm forbidden"),
        ("git checkout -qb other", "approval_needed", "git checkout -q -"),
        ("git bisect start", "operation_unfinished", "git bisect reset"),
    ],
)
def test_nothing_lands_until_the_obstacle_is_gone(calc, mine, reason, remedy):
    worker = FIX + writes({"new/file.txt": "New."}) + user_runs(calc, mine)

    result = run(calc, worker, check=f"{GREP} && test ! -e forbidden", attempts=3)

    assert (result.exit_code, result.json["reason"]) == (3, reason)
    assert "*" not in calc.read("calc.py")
    assert not (calc.root / "new").is_dir()
    subprocess.check_call(remedy, shell=True, cwd=calc.root, env=calc.env)
    assert ending(land(calc)) == DONE
    assert (calc.read("calc.py"), calc.read("new/file.txt")) == (FIXED, "New.")
    assert len(events(calc, "attempt.started")) == 1


def test_work_lands_on_another_branch_on_the_users_word(calc):
    run(calc, FIX + user_runs(calc, "git checkout -qb other"), check=GREP)
    calc.boundline("approve")
    assert ending(calc.boundline("run", "--json")) == DONE
    assert calc.read("calc.py") == FIXED


def test_files_that_keep_changing_are_named(calc):
    result = run(calc, FIX, check=f"echo again >> {calc.root}/server.log; {GREP}")
    assert (result.exit_code, result.json["reason"]) == (3, "files_changing")
    assert "server.log" in result.json["summary"]
    calc.write({".gitignore": "server.log\n"})
    assert ending(land(calc)) == DONE


def test_an_approval_survives_a_merge_beside_the_change(calc):
    assert run(calc, FIX + writes({".github/workflows/ci.yml": "on: push\n"}), check=GREP).exit_code == 3
    calc.boundline("approve")
    calc.write({"notes.txt": "Mine.\n"})
    assert ending(calc.boundline("run", "--json")) == DONE


def test_a_file_that_no_checkpoint_holds_is_not_deleted_until_one_does(calc):
    configure(calc, "max_file_mb = 1")
    calc.write({"take.wav": bytes(2_000_000)})
    result = run(calc, FIX + writes({"take.wav": None}), "--shadow=off", check=GREP)
    assert (result.exit_code, result.json["reason"]) == (3, "too_large_to_land")

    calc.boundline("config", "set", "max_file_mb", "3")

    assert ending(land(calc)) == DONE
    assert not (calc.root / "take.wav").exists()
    calc.boundline("undo", "--yes")
    assert (calc.root / "take.wav").stat().st_size == 2_000_000


def test_a_verdict_does_not_rest_on_what_would_not_land(calc):
    calc.write({".gitignore": "data/\n", "data/kept": "Mine."})
    worker = writes({"data/made": "", "data/kept": None, "notes.txt": "Done."})
    result = run(calc, worker, check="test -e data/made || test ! -e data/kept")
    assert result.exit_code == 1
    assert "data/made" in " ".join(finding["message"] for finding in result.json["findings"])
    assert calc.read("data/kept") == "Mine."


def test_a_file_that_names_the_checkout_waits_for_a_person(calc):
    worker = f"{FIX}import os; open('paths.cfg', 'w').write(os.getcwd())"
    result = run(calc, worker, check=GREP)
    assert (result.exit_code, result.json["findings"][0]["rule"]) == (3, "checkout-path")


def test_a_folder_that_the_user_has_added_to_does_not_become_a_file(calc):
    calc.write({"notes/old.txt": "Old."})
    worker = f"{FIX}import shutil; shutil.rmtree('notes'); open('notes', 'w')\n"
    result = run(calc, worker + user_runs(calc, "touch notes/mine.txt"), "--shadow=off", check=GREP)
    assert (result.exit_code, result.json["reason"]) == (3, "merge_conflict")


def test_the_users_edits_beside_a_workspace_are_verified_with_the_work(calc):
    calc.write({"app/calc.py": BROKEN, "shared.txt": "fine"})
    worker, check = FIX + user_runs(calc, "echo broken > shared.txt"), f"{GREP} && grep -q fine ../shared.txt"
    result = run(calc, worker, "--workspace=app", check=check)
    assert (result.exit_code, result.json["reason"]) == (3, "merge_failed")
    calc.write({"shared.txt": "fine again"})
    assert ending(land(calc, "--workspace=app")) == DONE


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_branch_is_verified_without_the_edits_that_git_overlooks(calc, flag):
    calc.git("update-index", flag, "calc.py")
    calc.write({"calc.py": FIXED})
    assert run(calc, writes({"other.py": ""}), "--branch=other", check=GREP).exit_code == 1


def test_an_edit_that_a_branch_cannot_hold_waits_for_a_person(calc):
    worker = FIX + writes({".gitignore": "made.py\n", "made.py": "X = 1\n"})
    result = run(calc, worker, "--branch=fix", "--shadow=off", check=GREP)
    assert result.exit_code == 3
    assert "off-branch" in [finding["rule"] for finding in result.json["findings"]]


def test_setup_runs_in_the_checkout_alone(calc):
    calc.write({".gitignore": "made\n", ".boundline/config.toml": 'setup = "touch made"\n'})
    assert ending(run(calc, FIX, check=f"test -e made && {GREP}")) == DONE
    assert not (calc.root / "made").exists()


def test_unlanded_work_cannot_go_on_in_place(calc):
    run(calc, writes({"notes.txt": "Begun."}), check=GREP)
    assert error(calc.boundline("run", "--in-place", "--json")) == (2, "work_unlanded")
    land(calc, "--unverified")
    result = calc.boundline("run", calc.worker(FIX), "--json")
    assert (ending(result), result.json["checkout"]) == (DONE, None)
    assert result.json["changed"] == ["calc.py", "notes.txt"]


def test_a_branch_starts_from_head_and_can_land_later(calc):
    calc.write({"draft.txt": "Mine.\n", "test_calc.py": "# Mine.\n"})
    calc.git("add", "test_calc.py")
    before = snapshot(calc.root), calc.git("diff", "--cached"), calc.git("branch", "--show-current")

    result = run(calc, FIX, "--branch=fix/double", check=f"{GREP} && grep -c . test_calc.py")

    assert (ending(result), result.json["branch"]) == (DONE, "fix/double")
    assert (snapshot(calc.root), calc.git("diff", "--cached"), calc.git("branch", "--show-current")) == before
    bundle = [f"{result.json['evidence']}/{name}" for name in ("README.md", "receipt.json")]
    assert calc.git("diff", "--name-only", "HEAD", "fix/double").split() == ["calc.py", *bundle]
    assert calc.git("log", "--format=%s", "HEAD..fix/double") == "Make double() right\n"

    shutil.rmtree(result.json["checkout"])
    assert ending(land(calc)) == DONE
    assert (calc.read("calc.py"), calc.read("draft.txt")) == (FIXED, "Mine.\n")
    assert all((calc.root / path).exists() for path in bundle)


def test_work_that_conflicts_can_become_a_branch(calc):
    start = calc.git("rev-parse", "HEAD")
    run(
        calc,
        FIX + user_runs(calc, "sed -i.bak s/+/-/ calc.py && rm *.bak && git commit -qam Mine"),
        check=GREP,
    )
    assert ending(land(calc, "--branch=theirs")) == DONE
    assert (calc.git("show", "theirs:calc.py"), calc.git("rev-parse", "theirs^")) == (FIXED, start)
    assert "n - 2" in calc.read("calc.py")


def test_rejected_work_can_become_a_branch_that_says_so(calc):
    run(calc, writes({"notes.txt": "Begun."}), check=GREP)
    assert land(calc, "--unverified", "--branch=begun").json["state"] == "failed"
    assert "Unverified" in calc.git("log", "-1", "begun")
    assert not (calc.root / "notes.txt").exists()


def test_rejected_work_that_equals_head_makes_no_branch(calc):
    calc.write({"draft.txt": "Mine.\n"})
    run(calc, writes({"draft.txt": None}), check=GREP)
    assert error(land(calc, "--unverified", "--branch=begun")) == (2, "nothing_to_land")


def test_a_checkout_that_lost_its_git_leaves_the_repository_around_it_alone(calc):
    dotfiles = "-C", str(calc.home)
    calc.git(*dotfiles, "init", "--quiet", "--initial-branch=dotfiles")
    run(calc, f"{FIX}\nimport shutil; shutil.rmtree('.git')", "--branch=fix", check=GREP)
    assert calc.git(*dotfiles, "branch", "--show-current") == "dotfiles\n"
    assert ending(calc.boundline("run", "--json")) == DONE
    assert calc.git("show", "fix:calc.py") == FIXED


@pytest.mark.parametrize(
    "flags", [["--branch=taken"], ["--branch=taken/x"], ["--branch=a b"], ["--branch=x", "--in-place"]]
)
def test_a_branch_that_cannot_be_made_is_refused_before_any_work(calc, flags):
    calc.git("branch", "taken")
    assert error(run(calc, FIX, *flags, check=GREP)) == (2, "branch_refused")
    assert events(calc, "attempt.started") == []


def test_a_branch_that_was_taken_meanwhile_is_kept_and_the_work_gets_another(calc):
    result = run(calc, FIX + user_runs(calc, "git branch fix"), "--branch=fix", check=GREP)
    assert error(result) == (4, "commit_failed")
    assert calc.boundline("run", "--branch=other", "--json").json["branch"] == "other"
    assert (calc.git("show", "fix:calc.py"), calc.git("show", "other:calc.py")) == (BROKEN, FIXED)


def test_sessions_land_in_turn(calc):
    run(calc, FIX, "--branch=one", check=GREP)
    second = run(calc, writes({"notes.txt": "Two."}), "--branch=two", check="grep -q double calc.py")
    assert ending(second) == DONE
    assert ending(land(calc, "1", "2")) == DONE
    assert (calc.read("calc.py"), calc.read("notes.txt")) == (FIXED, "Two.")
    assert Path(second.json["checkout"]).is_relative_to(calc.home)


@pytest.mark.parametrize(
    ("goal", "title"),
    [
        ("Fix the rounding.", "Fix the rounding"),
        ("# [Bug]: `total()` is **one** too low\n\nIt was fine before.", "`total()` is one too low"),
        ("<!-- Thanks! -->\n### Describe the bug\n\nPrices are cut off\n", "Prices are cut off"),
        ("title:\tCrash on save\nstate:\tOPEN\n--\nIt crashes.", "Crash on save"),
        ("- [x] I have searched\n\n```\nTraceback\n```\nSee [the docs](https://example.org)", "See the docs"),
        ("Crash on save · Issue #12 · acme/shop", "Crash on save"),
        ("fix: round half to even", "fix: round half to even"),
        ("Saving a cart crashes. " + "It happens often. " * 9, "Saving a cart crashes"),
        ("word " * 30, "word " * 13 + "word..."),
    ],
)
def test_a_commits_title_is_made_from_the_goal(goal, title):
    assert title_of(goal) == title


@pytest.mark.parametrize("command", ["git clean -qfdx", "git stash -q --all"])
def test_a_run_survives_the_users_sweeping_away_of_ignored_files(calc, command):
    assert ending(run(calc, FIX + user_runs(calc, command), check=GREP)) == DONE
    assert list((calc.root / ".boundline").glob("*/.git")) == []


@pytest.mark.parametrize(("name", "reason"), [("mine.db", "landing_failed"), ("mine.c", "merge_conflict")])
def test_a_folder_with_a_file_of_the_users_is_not_replaced_by_a_file(calc, name, reason):
    calc.write({"data/old.c": "", ".gitignore": "*.db\n"})
    calc.commit()
    replace = "import shutil; shutil.rmtree('data'); open('data', 'w').close()\n"
    run(calc, FIX + replace + user_runs(calc, f"touch data/{name}"), check=GREP)
    assert land(calc).json["reason"] == reason
    (calc.root / "data" / name).unlink()
    assert ending(land(calc)) == DONE


def test_a_branch_is_verified_without_uncommitted_edits_in_a_submodule(calc, tmp_path):
    library = str(tmp_path / "library")
    calc.git("clone", "--quiet", ".", library)
    calc.git("-c", "protocol.file.allow=always", "submodule", "add", library, "library")
    calc.commit()
    calc.write({"library/calc.py": "# Mine.\n", "library/draft.c": ""})
    check = f"{GREP} && ! grep -r Mine library/*.py && test ! -e library/draft.c"
    assert ending(run(calc, FIX, "--branch=fix", check=check)) == DONE
    assert calc.read("library/calc.py") == "# Mine.\n"


def test_a_branch_keeps_what_an_uncommitted_rule_ignores(calc):
    calc.write({".gitignore": "tools/\n", "tools/lint": ""})
    result = run(calc, FIX, "--branch=fix", check=f"{GREP} && test -e tools/lint")
    assert ending(result) == DONE
    assert events(calc, "checkout.reset") == []


def test_a_branch_is_verified_without_uncommitted_files_beside_the_workspace(calc):
    calc.write({"lib/kept.c": "", "app/calc.py": BROKEN})
    calc.commit()
    calc.write({"draft.c": "", "lib/draft.c": "", "lib/kept.c": "Mine.\n"})
    calc.root /= "app"
    check = f"{GREP} && test ! -e ../draft.c -a ! -e ../lib/draft.c -a ! -s ../lib/kept.c"
    result = run(calc, FIX + writes({"../lib/stray.c": ""}), "--branch=fix", check=check)
    assert ending(result) == DONE
    assert "draft.c" not in str(result.json["findings"])


def test_advice_after_landing_an_earlier_session_names_it(calc):
    run(calc, FIX, "--branch=fix", check=GREP)
    calc.boundline("goal", "Something else")
    assert land(calc, "1").json["next_command"] == "boundline diff --session 1"


def test_landed_work_is_verified_for_a_branch_without_the_users_edits_to_its_files(calc):
    calc.write({"calc.py": HEADER + BROKEN})
    calc.commit()
    calc.write({"calc.py": HEADER.replace("10", "16") + BROKEN})
    run(calc, EDIT, check=GREP)

    result = land(calc, "--branch=fix")

    assert (Path(result.json["checkout"]) / "calc.py").read_text() == HEADER + FIXED
    assert calc.git("show", "fix:calc.py") == HEADER + FIXED
    calc.boundline("undo", "--yes")
    assert calc.read("calc.py") == HEADER.replace("10", "16") + BROKEN
