"""Undo, redo and diffs of work in a private checkout: before it has landed, and after."""

import shutil

import pytest
from adapters import Scripted
from support import BROKEN, FIX, FIXED, GREP, ending, run, snapshot, writes

MINE = f"# mine\n{BROKEN}"
WRONG = BROKEN.replace("+", "-")
MEND = "text = open('calc.py').read(); open('calc.py', 'w').write(text.replace('+', '*').replace('-', '*'))\n"


def undo(project, *flags):
    return project.boundline("undo", "--yes", "--json", *flags).json


def restore(project, id):
    return project.boundline("checkpoint", "restore", id, "--yes", "--json").json


def diff(project, *ids):
    return [file["path"] for file in project.boundline("diff", *ids, "--json").json["files"]]


def checkpoints(project):
    return project.boundline("checkpoint", "list", "--json").json["checkpoints"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_before_landing_only_the_checkout_goes_back_and_forth(calc, is_deleted):
    checkout = run(calc, writes({"notes": "half", "test_calc.py": None}), check=GREP).json["checkout"]
    calc.write({"calc.py": MINE})
    before = snapshot(calc.root)
    if is_deleted:
        shutil.rmtree(checkout)

    done = undo(calc)
    assert (done["changed"], diff(calc)) == (["notes", "test_calc.py"], [])
    restore(calc, done["undo_with"])
    assert diff(calc) == diff(calc, "1.1") == ["notes", "test_calc.py"]
    assert snapshot(calc.root) == before

    calc.boundline("land", "--unverified")
    assert (calc.read("notes"), calc.read("calc.py")) == ("half", MINE)
    undo(calc)
    assert snapshot(calc.root) == before


def test_after_a_merge_the_users_edits_outlast_every_checkpoint(calc):
    run(calc, writes({"calc.py": WRONG}), check=GREP)
    earlier = checkpoints(calc)
    calc.write({"calc.py": MINE, "notes": "mine"})
    assert calc.boundline("run", calc.worker(MEND)).exit_code == 0
    assert checkpoints(calc)[: len(earlier)] == earlier
    assert diff(calc) == ["calc.py"]

    restore(calc, earlier[-1]["id"])
    assert calc.read("calc.py") == f"# mine\n{WRONG}"
    undo(calc)
    assert (calc.read("calc.py"), calc.read("notes")) == (MINE, "mine")


def test_work_that_was_undone_does_not_conflict_with_what_the_user_wrote_next(calc):
    run(calc, writes({"calc.py": WRONG}), check=GREP)
    undo(calc)
    calc.write({"calc.py": BROKEN.replace("n + 2", "n + 2  # mine")})
    assert calc.boundline("run", calc.worker(MEND)).exit_code == 0
    undo(calc)
    assert "n + 2  # mine" in calc.read("calc.py")


def test_a_redo_in_the_checkout_keeps_what_was_taken_in_since(calc):
    run(calc, writes({"calc.py": WRONG}), check=GREP)
    redo = undo(calc)["undo_with"]
    calc.write({"calc.py": MINE})
    calc.boundline("run", calc.worker("open('calc.py', 'a').write('# idle\\n')"))
    restore(calc, redo)
    calc.boundline("land", "--unverified")
    assert calc.read("calc.py") == f"# mine\n{WRONG}"


def test_a_revised_goal_goes_back_in_the_checkout_and_in_the_folder(calc):
    run(calc, FIX, check=GREP)
    calc.boundline("goal", "--update", "Also document it")
    rejected = calc.boundline("run", calc.worker(writes({"calc.py": WRONG, "README": "Docs."})), "--json")
    assert rejected.json["unlanded"] == ["README", "calc.py"]

    step = undo(calc, "--step")
    assert (step["changed"], calc.read("calc.py"), diff(calc)) == (["README", "calc.py"], FIXED, ["calc.py"])
    restore(calc, step["undo_with"])
    whole = undo(calc)
    assert (calc.read("calc.py"), diff(calc)) == (BROKEN, [])
    restore(calc, whole["undo_with"])
    assert calc.read("calc.py") == FIXED
    assert calc.boundline("status", "--json").json["unlanded"] == ["README", "calc.py"]


def test_a_branch_stays_and_the_users_files_are_not_touched(calc):
    calc.git("config", "user.name", "Operator")
    calc.git("config", "user.email", "operator@example.org")
    assert ending(run(calc, FIX, "--branch=fix", check=GREP))[:2] == (0, "completed")
    calc.write({"calc.py": FIXED})
    assert diff(calc) == ["calc.py"]
    assert "git branch -D fix" in calc.boundline("undo", "--yes").stdout
    assert calc.read("calc.py") == calc.git("show", "fix:calc.py") == FIXED


def test_planning_documents_go_back_where_each_edit_of_them_is(calc):
    planning = (
        "write('tasks.md', '[ ] a\\n'); data['produced_artifacts'] = ['tasks.md']; plan({'intent': 'Fix'})"
    )
    Scripted(calc).declares("plan").does(plan=planning).select()
    calc.boundline("goal", "Fix")
    calc.boundline("plan", calc.worker("import os; os.system('sed -i.old s/a/A/ tasks.md; rm *.old')"))
    calc.write({"tasks.md": "[ ] a\n[ ] b\n"})
    assert calc.boundline("run", "--attempts=1", "--json").json["unlanded"] == ["tasks.md"]

    assert undo(calc, "--step")["changed"] == ["tasks.md"]
    assert calc.read("tasks.md") == "[ ] a\n[ ] b\n"
    assert list(undo(calc, "--conflicts=keep")["conflicts"]) == ["tasks.md"]
    calc.write({"tasks.md": "[ ] a\n"})
    undo(calc)
    assert not (calc.root / "tasks.md").exists()
