import os
import shutil

from support import BROKEN, EDIT, FINISH, MEND, MENDED, call, ending, run, run_model, writes


def snapshot(root):
    """Every file outside `.git`, `.boundline` and caches, with its mode and content."""
    paths = [p for p in root.rglob("*") if not {".git", ".boundline", "__pycache__"} & set(p.parts)]
    return {
        path: (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in paths
    }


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
    assert run(calc, havoc + MEND).exit_code == 0

    preview = calc.boundline("undo")
    assert preview.exit_code == 3
    assert "recreate  untracked.bin" in preview.stderr
    assert calc.read("calc.py") == MENDED
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert snapshot(calc.root) == before
    assert (calc.git("rev-parse", "HEAD"), calc.git("diff", "--cached")) == (head, "")

    status = calc.boundline("status", "--json").json
    assert (status["state"], status["proof"], status["can_undo"]) == ("planned", None, False)
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_undo_keeps_the_operators_edits(calc):
    run(calc, MEND + writes({"notes": "the worker's"}))
    calc.write({"calc.py": f"{MENDED}# mine\n", "mine": "mine"})

    refused = calc.boundline("undo", "--yes", "--json")
    assert (refused.exit_code, refused.json["error"]["code"]) == (1, "undo_conflict")
    assert (calc.root / "notes").exists()
    assert calc.boundline("undo", "--yes", "--conflicts=keep", "--json").json["files"] == ["notes"]
    assert (calc.read("calc.py"), calc.read("mine")) == (f"{MENDED}# mine\n", "mine")


def test_undo_keeps_edits_made_between_two_attempts(calc):
    append = "open('notes', 'a').write('worker\\n')"
    run(calc, append)
    calc.write({"notes": "worker\nmine\n"})
    calc.boundline("run")
    assert calc.boundline("undo", "--yes").exit_code == 1
    assert calc.read("notes") == "worker\nmine\nworker\n"


def test_undo_never_deletes_what_was_ignored(calc):
    calc.write({".gitignore": ".env\ndata/\n", ".env": "precious", "data/big": "precious"})
    assert run(calc, MEND + writes({".gitignore": ""})).json["changed"] == [".gitignore", "calc.py"]
    calc.boundline("undo", "--yes")
    assert (calc.read(".env"), calc.read("data/big")) == ("precious", "precious")


def test_an_edit_to_an_ignored_file_is_part_of_the_change(calc, model):
    calc.write({".gitignore": "local.cfg\n", "local.cfg": "old\n"})
    model.replies = [call("edit_file", path="local.cfg", old="old", new="new"), EDIT, FINISH]
    run_model(calc)
    assert "-old\n+new\n" in calc.boundline("diff").stdout
    calc.boundline("undo", "--yes")
    assert calc.read("local.cfg") == "old\n"


def test_it_works_without_a_repository_and_inside_a_nested_one(calc):
    shutil.rmtree(calc.root / ".git")
    calc.write({"vendor/lib/a.txt": "old", ".gitignore": "*.log\n"})
    calc.git("init", "--quiet", "vendor/lib")
    result = run(calc, MEND + writes({"vendor/lib/a.txt": "new", "debug.log": "noise"}))
    assert result.json["changed"] == ["calc.py", "vendor/lib/a.txt"]
    calc.boundline("undo", "--yes")
    assert (calc.read("calc.py"), calc.read("vendor/lib/a.txt")) == (BROKEN, "old")
    assert not (calc.root / ".git").exists()


def test_a_damaged_checkpoint_changes_nothing(calc):
    run(calc, MEND + writes({"a_new_file": "new"}))
    objects = (calc.root / ".boundline/checkpoints/objects").iterdir()
    next(file for file in objects if file.read_bytes() == BROKEN.encode()).write_text("rot")
    before = snapshot(calc.root)
    assert calc.boundline("undo", "--yes", "--json").json["error"]["code"] == "checkpoint_damaged"
    assert snapshot(calc.root) == before


def test_the_diff_is_a_patch(calc):
    calc.write({"crlf.txt": "a\r\nb", "gone.txt": "gone\n"})
    calc.commit()
    run(calc, MEND + writes({"crlf.txt": "a\r\nc", "gone.txt": None, "new file.txt": "new\n"}))
    (calc.home / "patch").write_text(
        "".join(f["diff"] for f in calc.boundline("diff", "--json").json["files"])
    )
    calc.git("apply", "--reverse", "--whitespace=nowarn", str(calc.home / "patch"))
    assert calc.git("status", "--porcelain", "--", ":!.boundline", ":!*.pyc") == ""
