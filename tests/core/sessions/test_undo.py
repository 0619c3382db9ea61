import os
import shutil

import pytest
from support import (
    BROKEN,
    CALC,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    UNITTEST,
    call,
    ending,
    error,
    run,
    run_model,
    snapshot,
    without_evidence,
    writes,
)

STEPS = "\n".join(f"[[steps]]\nintent = 'Step {number}'" for number in (1, 2, 3))
STEPWISE = f"""
import os
step = os.environ["BOUNDLINE_STEP"]
open("log", "a").write(f"step {{step}}\\n")
open(f"file{{step}}", "w")
if step == "3":
    open("calc.py", "w").write({FIXED!r})
"""


def three_steps(project):
    project.write({"../plan.toml": STEPS, "log": ""})
    project.boundline("init", f"--check={UNITTEST}")
    project.boundline("goal", "Fix")
    project.boundline("plan", "--from=../plan.toml", project.worker(STEPWISE))
    assert project.boundline("run").exit_code == 0


def outcomes(project):
    status = project.boundline("status", "--json").json
    return status["state"], status["proof"], [step["outcome"] for step in status["steps"]]


def undo(project, *flags):
    return project.boundline("undo", "--yes", "--json", *flags)


def test_undo_takes_back_whatever_a_command_did(calc):
    calc.write(
        {
            "untracked.bin": b"\0\xff",
            "run.sh": "echo",
            "swap": "a file",
            os.fsdecode(b"caf\xe9 \n.txt"): "odd",
        }
    )
    (calc.root / "run.sh").chmod(0o750)
    (calc.root / "link").symlink_to("run.sh")
    before, head = snapshot(calc.root), calc.git("rev-parse", "HEAD")
    havoc = "import os\nos.chmod('run.sh', 0o644); os.remove('link'); os.symlink('calc.py', 'link')\n"
    havoc += "os.remove('swap'); os.remove(b'caf\\xe9 \\n.txt')"
    havoc += writes({"untracked.bin": None, "new/deep/file": "new", "swap/inner": "now a folder"})
    assert run(calc, havoc + FIX).exit_code == 0

    preview = calc.boundline("undo")
    assert preview.exit_code == 3
    assert "recreate  untracked.bin" in preview.stderr
    assert calc.read("calc.py") == FIXED
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert snapshot(calc.root) == before
    assert (calc.git("rev-parse", "HEAD"), calc.git("diff", "--cached")) == (head, "")

    status = calc.boundline("status", "--json").json
    assert (status["state"], status["proof"], status["can_undo"]) == ("planned", None, False)
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_undo_merges_around_the_operators_edits_and_can_be_taken_back(calc):
    run(calc, FIX + writes({"notes": "the worker's"}))
    calc.write({"calc.py": f"# top\n{FIXED}# bottom\n", "mine": "mine"})
    before = snapshot(calc.root)

    preview = calc.boundline("undo", "--diff")
    assert (preview.exit_code, snapshot(calc.root)) == (3, before)
    assert "merge     calc.py (your edits stay)" in preview.stderr
    assert "-    return n * 2\n+    return n + 2\n" in preview.stderr
    done = undo(calc).json
    assert (without_evidence(done["changed"]), done["merged"]) == (["calc.py", "notes"], ["calc.py"])
    assert (calc.read("calc.py"), calc.read("mine")) == (f"# top\n{BROKEN}# bottom\n", "mine")
    assert calc.boundline("diff", "--json").json["files"] == []

    assert calc.boundline("checkpoint", "restore", done["undo_with"], "--yes").exit_code == 0
    assert (snapshot(calc.root), outcomes(calc)) == (before, ("planned", None, ["passed"]))
    (calc.home / "worker.py").write_text("raise SystemExit('the step is done already')")
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_undo_stops_where_edits_overlap(calc):
    run(calc, FIX + writes({"notes": "the worker's"}), check=GREP)
    calc.write({"calc.py": (mine := FIXED.replace("n * 2", "2 * n"))})
    before = snapshot(calc.root)

    assert error(undo(calc)) == (1, "undo_conflict")
    assert (snapshot(calc.root), outcomes(calc)[0]) == (before, "completed")
    assert without_evidence(undo(calc, "--conflicts=keep").json["changed"]) == ["notes"]
    assert calc.read("calc.py") == mine
    overwritten = undo(calc, "--conflicts=overwrite").json
    assert calc.read("calc.py") == BROKEN
    assert undo(calc).json["undone"] is False
    calc.boundline("checkpoint", "restore", overwritten["undo_with"], "--yes")
    assert calc.read("calc.py") == mine


def test_undo_keeps_edits_made_between_two_attempts(calc):
    run(calc, "open('notes', 'a').write('worker\\n')", "--in-place", check=GREP)
    calc.write({"notes": "worker\nmine\n", "calc.py": f"# mine\n{BROKEN}"})
    calc.boundline("run")
    assert undo(calc, "--conflicts=keep").json["conflicts"] == {"notes": "it was changed since"}
    assert calc.read("calc.py") == f"# mine\n{BROKEN}"


def test_steps_are_undone_one_by_one_and_reopen(calc):
    three_steps(calc)
    assert without_evidence(undo(calc, "--step").json["changed"]) == ["calc.py", "file3", "log"]
    assert (calc.read("log"), outcomes(calc)) == (
        "step 1\nstep 2\n",
        ("planned", None, ["passed", "passed", "pending"]),
    )
    assert error(undo(calc, "--step=3")) == (2, "step_unknown")
    assert calc.boundline("run").exit_code == 0

    assert undo(calc, "--step=2").json["reopened"] == [2, 3]
    assert (calc.read("log"), outcomes(calc)[2]) == ("step 1\n", ["passed", "pending", "pending"])
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")
    assert calc.read("log") == "step 1\nstep 2\nstep 3\n"


def test_checkpoints_are_listed_compared_and_restored(calc):
    three_steps(calc)
    listed = calc.boundline("checkpoint", "list", "--json").json["checkpoints"]
    assert [(each["id"], each["label"]) for each in listed] == [
        ("1.1", "Before the work"),
        *((f"1.{step + 1}", f"Step {step}, attempt 1: passed") for step in (1, 2, 3)),
    ]

    def differing(*ids):
        return {f["path"]: f["is_deleted"] for f in calc.boundline("diff", *ids, "--json").json["files"]}

    assert differing("1.2", "1.3") == {"file2": False, "log": False}
    assert differing("1.3", "1.2") == {"file2": True, "log": False}
    assert differing("1.3") == {"calc.py": False, "file3": False, "log": False}
    assert error(calc.boundline("diff", "1.9", "--json")) == (2, "checkpoint_unknown")

    assert calc.boundline("checkpoint", "restore", "1.2").exit_code == 3
    calc.boundline("checkpoint", "restore", "1.2", "--yes")
    assert (calc.read("log"), outcomes(calc)[2]) == ("step 1\n", ["passed", "pending", "pending"])
    calc.boundline("checkpoint", "restore", "1.3", "--yes")
    assert (calc.read("log"), outcomes(calc)[2]) == ("step 1\nstep 2\n", ["passed", "passed", "pending"])
    undo(calc)
    assert (calc.read("log"), list(calc.root.glob("file*"))) == ("", [])


def test_gits_own_state_is_never_touched(calc):
    hook = calc.root / ".git/hooks/pre-commit"
    run(calc, FIX, check=GREP)
    calc.write({"committed": "a"})
    calc.commit()
    calc.write({"committed": "stashed"})
    calc.git("stash")
    calc.write({"staged": "b", ".gitattributes": "* text=auto eol=crlf ident", str(hook): "exit 1"})
    calc.git("add", "staged")
    calc.git("config", "commit.gpgsign", "true")
    calc.env |= {
        "LANGUAGE": "fr",
        "LC_ALL": "fr_FR.UTF-8",
        "GIT_DIR": "/nowhere",
        "GIT_INDEX_FILE": "/nowhere",
    }
    before = snapshot(calc.root / ".git")
    assert without_evidence(undo(calc).json["changed"]) == ["calc.py"]
    assert run(calc, FIX, check=GREP).exit_code == 0
    assert snapshot(calc.root / ".git") == before


def test_a_workspace_inside_a_repository_stays_inside(project):
    project.write({f"apps/web/{name}": text for name, text in CALC.items()} | {"apps/api/api.py": "old"})
    project.commit()
    project.write({"apps/api/api.py": "uncommitted"})
    top, project.root = project.root, project.root / "apps/web"
    assert run(project, FIX, check=GREP).json["changed"] == ["calc.py"]
    (top / "apps/api/api.py").write_text("later")
    assert without_evidence(undo(project).json["changed"]) == ["calc.py"]
    assert ((top / "apps/api/api.py").read_text(), (top / ".boundline").exists()) == ("later", False)


def test_a_linked_worktree_keeps_its_own_state_and_its_submodule_restores(calc):
    library = calc.home / "library"
    calc.git("clone", "--quiet", ".", str(library))
    local = ("-c", "protocol.file.allow=always")
    calc.git(*local, "submodule", "--quiet", "add", str(library), "vendor/lib")
    calc.commit()
    calc.boundline("init")
    calc.git("worktree", "add", "--quiet", ".worktrees/one")
    main, calc.root = calc.root, calc.root / ".worktrees/one"
    calc.git(*local, "submodule", "--quiet", "update", "--init")
    before, git = snapshot(calc.root), snapshot(main / ".git")

    result = run(calc, FIX + writes({"vendor/lib/calc.py": None, "vendor/lib/new": ""}))
    assert result.json["changed"] == ["calc.py", "vendor/lib/calc.py", "vendor/lib/new"]
    undo(calc)
    assert (snapshot(calc.root), snapshot(main / ".git")) == (before, git)
    assert not (main / ".boundline/traces").exists()


def test_a_renamed_workspace_keeps_its_history(calc):
    run(calc, writes({"notes": "half"}), check=GREP)
    calc.root = calc.root.rename(calc.root.with_name("moved"))
    calc.boundline("init")
    assert calc.boundline("run", calc.worker(FIX)).exit_code == 0
    assert without_evidence(undo(calc).json["changed"]) == ["calc.py", "notes"]


def test_a_link_comes_back_with_its_target_spelt_as_it_was(calc):
    (calc.root / "link").symlink_to("./calc.py")
    calc.commit()
    run(calc, FIX + writes({"link": None}))

    calc.boundline("undo", "--yes")

    assert calc.git("status", "--short", "link") == ""


def test_a_restore_never_writes_through_a_link_or_over_a_folder(calc):
    calc.write({"data/a": "a", "b": "b", "../outside/a": "outside"})
    run(calc, FIX + writes({"data/a": None, "b": None}), check=GREP)
    (calc.root / "data").rmdir()
    (calc.root / "data").symlink_to("../outside")
    calc.write({"b/mine": "mine"})
    assert sorted(undo(calc, "--conflicts=overwrite").json["left"]) == ["b", "data/a"]
    assert (calc.read("../outside/a"), calc.read("b/mine"), calc.read("calc.py")) == (
        "outside",
        "mine",
        BROKEN,
    )


def test_a_package_that_the_session_made_goes_with_its_bytecode(calc):
    run(calc, writes({"maths/__init__.py": FIXED, "calc.py": "from maths import double\n"}))
    calc.write({"maths/__pycache__/__init__.cpython-311.pyc": ""})
    undo(calc)
    assert not (calc.root / "maths").exists()


def test_a_slip_in_the_configuration_does_not_stand_in_the_way(calc):
    run(calc, FIX, check=GREP)
    calc.write({".boundline/config.toml": "attempts = "})
    assert "+    return n * 2" in calc.boundline("diff").stdout
    assert without_evidence(undo(calc).json["changed"]) == ["calc.py"]


def test_what_a_command_does_to_ignored_files_is_undone_but_never_shown_to_a_worker(calc):
    calc.write({".gitignore": ".env\n*.cfg\n", ".env": "TOKEN=precious", "a.cfg": "a\n", "b.cfg": "b\n"})
    before = snapshot(calc.root)
    script = (
        "import os, sys\nopen('../task', 'a').write(sys.stdin.read())\nopen('a.cfg', 'a').write('more\\n')\n"
    )
    script += "if os.path.exists('.env'): os.remove('.env'); os.rename('b.cfg', 'b.txt')"
    assert run(calc, script, "--in-place", attempts=2, check=GREP).json["changed"] == ["b.txt"]
    assert "precious" not in calc.read("../task")
    assert [f["path"] for f in calc.boundline("diff", "--json").json["files"]] == [
        ".env",
        "a.cfg",
        "b.cfg",
        "b.txt",
    ]
    undo(calc)
    assert snapshot(calc.root) == before


def test_undo_never_deletes_what_was_ignored(calc):
    calc.write({".gitignore": ".env\ndata/\n", ".env": "precious", "data/big": "precious"})
    assert run(calc, FIX + writes({".gitignore": ""}), check=GREP).json["changed"] == [
        ".gitignore",
        "calc.py",
    ]
    calc.boundline("undo", "--yes")
    assert (calc.read(".env"), calc.read("data/big")) == ("precious", "precious")


def test_an_edit_to_an_ignored_file_is_part_of_the_change(calc, model):
    calc.write({".gitignore": "local.cfg\n", "local.cfg": "old\n"})
    model.replies = [call("edit_file", path="local.cfg", old="old", new="new"), EDIT, FINISH]
    run_model(calc, check=GREP)
    assert "-old\n+new\n" in calc.boundline("diff").stdout
    assert "-old\n+new\n" in calc.boundline("diff", "1.1", "1.2").stdout
    calc.boundline("undo", "--yes")
    assert calc.read("local.cfg") == "old\n"


def test_it_works_without_a_repository_and_inside_a_nested_one(calc):
    shutil.rmtree(calc.root / ".git")
    calc.write({"vendor/lib/a.txt": "old", ".gitignore": "*.log\n"})
    calc.git("init", "--quiet", "vendor/lib")
    result = run(calc, FIX + writes({"vendor/lib/a.txt": "new", "debug.log": "noise"}))
    assert result.json["changed"] == ["calc.py", "vendor/lib/a.txt"]
    calc.boundline("undo", "--yes")
    assert (calc.read("calc.py"), calc.read("vendor/lib/a.txt")) == (BROKEN, "old")
    assert not (calc.root / ".git").exists()


def test_the_diff_is_a_patch(calc):
    calc.write({"crlf.txt": "a\r\nb", "gone.txt": "gone\n"})
    calc.commit()
    run(calc, FIX + writes({"crlf.txt": "a\r\nc", "gone.txt": None, "new file.txt": "new\n"}), check=GREP)
    (calc.home / "patch").write_text(
        "".join(f["diff"] for f in calc.boundline("diff", "--json").json["files"])
    )
    calc.git("apply", "--reverse", "--whitespace=nowarn", str(calc.home / "patch"))
    assert calc.git("status", "--porcelain", "--", ":!.boundline", ":!*.pyc", ":!docs/evidence") == ""


def test_a_file_in_a_read_only_folder_waits_for_the_next_undo(calc):
    calc.write({"locked/notes": "old"})
    run(calc, FIX + "\nopen('locked/notes', 'w').write('new')", check=GREP)
    (calc.root / "locked").chmod(0o555)
    if os.access(calc.root / "locked", os.W_OK):
        pytest.skip("permissions do not bind this user")
    assert "read-only" in undo(calc).json["left"]["locked/notes"]
    assert (calc.root / "calc.py").read_text() == BROKEN
    (calc.root / "locked").chmod(0o755)
    assert undo(calc).exit_code == 0
    assert (calc.root / "locked/notes").read_text() == "old"


def test_a_folder_that_undo_had_to_make_goes_when_the_undo_is_taken_back(calc):
    calc.write({"notes/old": "old", "notes/other": "other"})
    run(calc, FIX + writes({"notes/old": None}), check=GREP)
    shutil.rmtree(calc.root / "notes")
    before = snapshot(calc.root)
    back = undo(calc).json["undo_with"]
    assert [file.name for file in (calc.root / "notes").iterdir()] == ["old"]
    calc.boundline("checkpoint", "restore", back, "--yes")
    assert snapshot(calc.root) == before


def test_the_users_empty_folder_does_not_give_way_to_a_file(calc):
    calc.write({"notes": "a file"})
    run(calc, FIX + writes({"notes": None}), check=GREP)
    (calc.root / "notes/drafts").mkdir(parents=True)
    assert undo(calc).json["left"] == {"notes": "something else stands in its place"}
    assert (calc.root / "notes/drafts").is_dir()
