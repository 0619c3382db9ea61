"""The store: private, small, capped, and honest about what it does not hold."""

import functools
import os
import random
from pathlib import Path

import faults
import support
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    GREP,
    UNITTEST,
    answers,
    call,
    ending,
    error,
    run_model,
    snapshot,
    wait_for,
    without_evidence,
    writes,
)

run = functools.partial(support.run, check=GREP)


def stored(project):
    shared = project.root.glob(".boundline/checkpoints/**/*")
    private = project.home.glob(".local/state/boundline/stores/*/checkpoints/**/*")
    return [file for file in (*shared, *private) if file.is_file()]


def size(project):
    return sum(file.stat().st_size for file in stored(project))


def holding(project, text):
    return next(file for file in stored(project) if file.read_bytes() == text.encode())


def cache(project):
    return project.root.glob(".boundline/hashes.json")


def bulk(seed):
    """A worker that completes, having replaced 300 kB."""
    return FIX + f"import random; open('bulk', 'wb').write(random.Random({seed}).randbytes(300_000))"


def test_storage_follows_the_change_and_only_the_user_can_read_it(calc):
    calc.write({f"data/{number % 30}/{number}": "the same" for number in range(3000)})
    run(calc, FIX)
    first = size(calc)
    run(calc, writes({"data/7/7": "another"}))
    assert 0 < size(calc) - first < first / 3
    files = [calc.root / ".boundline/checkpoints", *stored(calc)]
    assert {file.stat().st_mode & 0o077 for file in files} == {0}


def test_a_large_file_is_listed_as_unprotected_and_left_alone(calc, model):
    for name in ("asset.bin", "lost.bin"):
        with (calc.root / name).open("wb") as file:
            file.truncate(60_000_000)
    test = "\n    def test_zero(self):\n        self.assertEqual(double(0), 0)\n"
    script = f"open('asset.bin', 'ab').write(b'!'); open('test_calc.py', 'a').write({test!r})"
    result = run(calc, script + FIX + writes({"lost.bin": None}), "--in-place", check=UNITTEST)
    assert [each["path"] for each in result.json["findings"] if each["severity"] == "risk"] == [
        "asset.bin",
        "lost.bin",
    ]
    calc.boundline("approve")
    done = calc.boundline("run", "--json")
    assert (ending(done), done.json["unprotected"]) == ((0, "completed", "proven"), ["asset.bin", "lost.bin"])
    assert "Unprotected, as over 50 MB or unreadable: asset.bin, lost.bin" in result.stderr
    assert "asset.bin" in calc.boundline("checkpoint", "list", "--json").json["unprotected"]
    assert "too large for checkpoints" in calc.boundline("diff").stdout

    assert sorted(calc.boundline("undo", "--yes", "--json").json["left"]) == ["asset.bin", "lost.bin"]
    assert ((calc.root / "asset.bin").stat().st_size, calc.read("calc.py")) == (60_000_001, BROKEN)
    assert size(calc) < 100_000
    assert "too large" in answers(calc, model, call("delete_file", path="asset.bin"))[0]


def test_no_checkpoint_no_edit(calc, model):
    calc.write(
        {".boundline/config.toml": "max_checkpoints_mb = 1", "bulk": random.Random(0).randbytes(1_500_000)}
    )
    model.replies = [EDIT, FINISH]
    result = run_model(calc, check=GREP)
    assert (ending(result), calc.read("calc.py")) == ((4, "blocked", "checkpoints_full"), BROKEN)
    assert size(calc) == 0
    calc.boundline(*result.json["next_command"].split()[1:])
    assert calc.boundline("run").exit_code == 0


def test_the_cap_never_prevents_an_undo(calc):
    calc.write({".boundline/config.toml": "max_checkpoints_mb = 1"})
    result = run(calc, FIX + "import os; open('bulk', 'wb').write(os.urandom(2_000_000))")
    assert ending(result) == (4, "blocked", "checkpoints_full")
    assert calc.boundline("undo", "--yes", "--json").json["changed"] == ["bulk", "calc.py"]


def test_near_the_cap_the_oldest_finished_sessions_make_room(calc):
    calc.write({".boundline/config.toml": "max_checkpoints_mb = 1"})
    results = [run(calc, bulk(seed)) for seed in range(4)]
    assert [result.exit_code for result in results] == [0] * 4
    assert "0001-make-double-right" in results[3].stderr
    assert size(calc) < 1_000_000
    assert error(calc.boundline("undo", "--session=1", "--json")) == (2, "checkpoints_pruned")
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert (calc.root / "bulk").read_bytes() == random.Random(2).randbytes(300_000)


def test_prune_frees_finished_sessions_and_spares_the_rest(calc):
    run(calc, bulk(0))
    run(calc, bulk(1))
    run(calc, writes({"calc.py": BROKEN, "bulk": "small"}), "--in-place")
    run(calc, FIX)
    assert calc.boundline("checkpoint", "prune").exit_code == 3
    pruned = calc.boundline("checkpoint", "prune", "--yes", "--json").json
    assert ([name[:4] for name in pruned["sessions"]], pruned["kept_bytes"]) == (["0001", "0002"], size(calc))
    assert 300_000 < pruned["freed_bytes"] < 320_000
    assert calc.boundline("inspect", "--session=1", "--verify").exit_code == 0
    assert calc.boundline("undo", "--session=3", "--yes", "--json").json["changed"] == ["bulk"]

    calc.boundline("checkpoint", "prune", "--all", "--keep=0", "--yes")
    assert (stored(calc), calc.boundline("status", "--json").json["can_undo"]) == ([], False)
    assert run(calc, writes({"notes": "new"})).exit_code == 0


def test_a_damaged_checkpoint_is_named_and_kept_and_changes_nothing(calc):
    run(calc, FIX + writes({"a_new_file": "new"}))
    (damaged := holding(calc, BROKEN)).write_text("rot")
    before = snapshot(calc.root)
    refusal = calc.boundline("undo", "--yes", "--json").json["error"]
    assert (refusal["code"], damaged.name in refusal["message"]) == ("checkpoint_damaged", True)
    assert (snapshot(calc.root), damaged.read_text()) == (before, "rot")
    salvaged = calc.boundline(*refusal["next_command"].split()[1:], "--yes", "--json").json
    assert (without_evidence(salvaged["changed"]), list(salvaged["left"])) == (["a_new_file"], ["calc.py"])


def test_damaged_content_is_saved_again_before_an_edit(calc, model):
    run(calc, "pass")
    holding(calc, BROKEN).write_text("rot")
    model.replies = [EDIT, FINISH]
    run_model(calc, check=GREP)
    calc.boundline("undo", "--yes")
    assert (calc.read("calc.py"), holding(calc, "rot").parent.name) == (BROKEN, "damaged")


def test_a_failed_restore_deletes_nothing_and_says_so(calc):
    calc.write({"z": "old"})
    run(calc, FIX + writes({"a_new_file": "new", "z": "new"}))
    before = snapshot(calc.root)
    failed = calc.boundline(
        "undo", "--yes", "--json", prepare=functools.partial(faults.refuse_to_replace, "/z")
    )
    assert (error(failed), snapshot(calc.root)) == ((4, "restore_failed"), before)
    assert calc.boundline("status", "--json").json["proof"] == "checked"


def test_an_edit_of_the_same_size_and_time_is_seen_despite_the_cached_hash(calc):
    run(calc, FIX)
    wait_for(lambda: calc.boundline("run") and "calc.py" in "".join(map(Path.read_text, cache(calc))))
    stamp = (calc.root / "calc.py").stat()
    calc.write({"calc.py": BROKEN})
    os.utime(calc.root / "calc.py", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert calc.boundline("run", "--json").json["reason"] == "tree_changed"
