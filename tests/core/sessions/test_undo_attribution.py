"""Undo and commit where it is hard to tell the session's work from the user's, or to take it back."""

import os
import shutil
import sys

import pytest
from support import BROKEN, FIX, FIXED, GREP, UNITTEST, ending, error, run, snapshot, without_evidence, writes


def shell(command):
    return f"import os; os.system({command!r})\n"


def undo(project, *flags):
    return project.boundline("undo", "--yes", "--json", *flags)


@pytest.mark.parametrize("command", ["git add -f .env data", ": > .gitignore; git add -A"])
def test_what_was_left_out_does_not_become_the_sessions_by_being_staged(calc, command):
    calc.write({".gitignore": ".env\ndata/\n", ".env": "mine", "data/db": "mine", "node_modules/x/y": "mine"})
    before = snapshot(calc.root)
    assert set(run(calc, shell(command) + FIX, "--in-place", check=GREP).json["changed"]) <= {
        "calc.py",
        ".gitignore",
    }
    assert (undo(calc).exit_code, snapshot(calc.root)) == (0, before)


@pytest.mark.parametrize("command", ["git clean -fdx", "git -c user.name=a -c user.email=a@b.c stash --all"])
def test_cleaning_the_tree_spares_the_checkpoints(calc, command):
    calc.write({".gitignore": ".env\n", ".env": "mine", "notes/draft": "mine"})
    before = snapshot(calc.root)
    run(calc, shell(command) + FIX, "--in-place", check=GREP)
    assert not (calc.root / "notes").exists()
    assert (undo(calc).exit_code, snapshot(calc.root)) == (0, before)
    assert not list(calc.root.glob(".boundline/*/.git"))


def test_a_command_that_deletes_the_state_is_named(calc):
    assert error(run(calc, shell("rm -r .boundline"), "--in-place", check=GREP)) == (2, "state_deleted")


def test_the_only_copy_of_an_ignored_file_is_not_deleted(calc):
    calc.write({".gitignore": "data/\n", "data/db": "mine"})
    run(
        calc,
        shell("mv data dataset; mv test_calc.py test_double.py; echo 1 > new") + FIX,
        "--in-place",
        check=GREP,
    )
    assert error(undo(calc)) == (1, "undo_conflict")
    assert list(undo(calc, "--conflicts=keep").json["conflicts"]) == ["dataset/db"]
    assert (calc.read("dataset/db"), calc.read("calc.py")) == ("mine", BROKEN)


def test_what_is_saved_during_the_first_checks_is_neither_committed_nor_undone(calc):
    calc.git("config", "user.name", "Operator")
    calc.git("config", "user.email", "operator@example.org")
    typing = "test -f ~/typed || { touch ~/typed; echo '# mine' >> calc.py; echo mine > draft; }"
    fix = shell("sed -i.old s/+/*/ calc.py; rm calc.py.old")
    assert run(calc, fix, "--commit", "--in-place", check=f"{typing}; {UNITTEST}").exit_code == 0
    assert calc.git("show", "HEAD:calc.py") == FIXED
    assert undo(calc).json["conflicts"] == {}
    assert calc.read("calc.py") == f"{BROKEN}# mine\n"

    calc.boundline("run", "Tidy", calc.worker(writes({"draft": None})), "--check=true")
    assert (undo(calc).exit_code, calc.read("draft")) == (0, "mine\n")


def test_a_file_that_grew_too_large_comes_back_once_it_is_moved_away(calc):
    calc.write({".boundline/config.toml": "max_file_mb = 1"})
    run(
        calc,
        writes({"calc.py": "#"}) + "open('calc.py', 'w').write('#' * 2_000_000)",
        "--in-place",
        check=GREP,
    )
    assert "move it away" in undo(calc).json["left"]["calc.py"]
    (calc.root / "calc.py").unlink()
    assert (undo(calc).json["changed"], calc.read("calc.py")) == (["calc.py"], BROKEN)


def test_a_large_ignored_file_is_listed_as_unprotected(calc):
    calc.write({".gitignore": "*.db\n", "small.db": "", "large.db": "x" * 1_500_000})
    run(calc, FIX, check=GREP)
    assert calc.boundline("checkpoint", "list", "--json").json["unprotected"] == ["large.db"]


def test_a_damaged_copy_is_not_relied_on_again(calc):
    run(calc, "pass", check=GREP)
    objects = (calc.root / ".boundline/checkpoints/objects").iterdir()
    next(file for file in objects if file.read_text() == BROKEN).write_text("")
    run(calc, writes({"calc.py": None}), check=GREP)
    assert (undo(calc).exit_code, calc.read("calc.py")) == (0, BROKEN)


def test_files_in_a_submodule_that_was_never_checked_out_count(calc):
    calc.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    calc.write({"vendor/lib": "old"})
    assert run(calc, writes({"vendor/lib": "new"}) + FIX, check=GREP).json["changed"] == [
        "calc.py",
        "vendor/lib",
    ]


def test_a_missing_journal_is_not_taken_for_a_new_workspace(calc):
    run(calc, "pass", check=GREP)
    run(calc, FIX, check=GREP)
    shutil.rmtree(max((calc.root / ".boundline/traces").iterdir()))
    for command in ("status", "run", "inspect", "undo"):
        assert error(calc.boundline(command, "--json")) == (2, "journal_damaged")
    assert calc.boundline("goal", "Anew", "--json").json["state"] == "goal_captured"


def test_no_git_needs_to_be_installed(calc):
    programs = calc.home / "bin"
    programs.mkdir()
    (programs / "bash").symlink_to(shutil.which("bash"))
    calc.env["PATH"] = f"{programs}{os.pathsep}{os.path.dirname(sys.executable)}"  # noqa: PTH120
    calc.write(
        {".gitignore": "\ufeff*.log\r\nbuild/\r\n", "sub/.gitignore": "!kept.log\n", "sub/kept.log": ""}
    )
    made = dict.fromkeys(["a.log", "build/x", "sub/b.log", "sub/kept.log", "sub/new"], "new")
    result = run(calc, writes(made) + FIX)
    assert ending(result) == (0, "completed", "proven")
    assert (
        result.json["changed"]
        == without_evidence(undo(calc).json["changed"])
        == ["calc.py", "sub/kept.log", "sub/new"]
    )
