"""A checkout is like the user's folder, however that is laid out, and nothing done in it reaches theirs."""

import functools
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import schemas
from faults import stop_copying
from support import (
    BROKEN,
    CALC,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    call,
    configure,
    ending,
    events,
    run,
    run_model,
    writes,
)

DONE = 0, "completed", "checked"
LONG_AGO = 10**9, 10**9


def work(project, script="true", *flags, check=GREP, **options):
    """Run a shell script in the checkout as the worker, which then fixes the bug."""
    (project.home / "worker.sh").write_text(f"set -e\n{script}\nprintf '%s' '{FIXED}' > calc.py\n")
    worker = f"--worker=command:sh {project.home / 'worker.sh'}"
    flags = worker, f"--check={check}", "--attempts=1", "--shadow=off", *flags
    return project.boundline("run", "Fix it", *flags, "--json", **options)


def slots(project):
    return sorted(path.parent for path in project.home.glob(".cache/boundline/checkouts/*/*/checkout.json"))


def copy_of(project):
    (slot,) = slots(project)
    return slot.joinpath("files", *project.root.parts[-3:])


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def shell(project, script):
    env = project.env | {"GIT_ALLOW_PROTOCOL": "file"}
    return subprocess.check_output(["sh", "-ec", script], cwd=project.root, env=env, text=True)


@pytest.fixture
def calc(calc):
    (calc.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    calc.write({".gitignore": "out/\n*.local\n", "a.local": "mine", "out/old": "mine"})
    calc.commit()
    return calc


VIEW = """
git status --short -- . :!.boundline; git stash list; git tag; git remote -v; git branch --show-current
git config own.name; git config lfs.url; git submodule status; git -C nested log --oneline
git sparse-checkout list
"""


def test_git_sees_the_same_in_a_checkout_and_writes_nothing_of_the_users(calc):
    calc.write({"far/file": "", "../library/file": ""})
    (calc.home / "own").write_text("[own]\nname = by-path\n")
    shell(
        calc,
        f"""
        (cd ../library; git init -q; git add .; git commit -qm One); git submodule -q add ../library sub
        git add .; git commit -qm Two; git tag v1; git remote add origin ../library; git config lfs.url here
        git config --global 'includeIf.gitdir:{calc.root}/.path' ~/own
        git sparse-checkout set --skip-checks sub nested; git -C sub sparse-checkout set none
        echo >> test_calc.py; git stash -q; echo >> .gitignore; git add .gitignore
        git clone -q ../library nested
        mv .git/refs ../refs; ln -s ../../refs .git/refs
        """,
    )
    folders = calc.root / ".git", calc.root / "nested", calc.root / "sub", calc.root.parent / "refs"
    expected, before = shell(calc, VIEW), list(map(contents, folders))

    meddle = "git tag v2; git config own.x y; git commit -qm Mine; git gc -q; git -C nested tag v3"
    in_sub = 'test "$(git -C sub rev-parse --show-toplevel)" = "$PWD/sub"; git -C sub tag v4'
    assert ending(work(calc, f"({VIEW}) > ~/view; {meddle}; {in_sub}; test ! -e far")) == DONE

    assert (calc.home / "view").read_text() == expected
    assert list(map(contents, folders)) == before


def test_a_subfolder_of_a_linked_worktree_has_its_repository_and_its_neighbours(calc):
    shell(calc, "git worktree add -qb side ../linked; git worktree add -qb other ../linked/inner")
    main, calc.root = calc.root, calc.root.with_name("linked") / "part"
    calc.write(
        {**CALC, "../beside": "mine", "../../sibling/data": "", "../rival/.boundline/traces/x.local": ""}
    )
    before = contents(main / ".git")
    script = """
        test "$(git branch --show-current)" = side; test -f ../../sibling/data
        test ! -e ../inner; test ! -e ../rival/.boundline/traces; git tag mine; echo theirs > ../beside
    """
    assert ending(work(calc, script, check=f"{GREP} && grep -q mine ../beside")) == DONE
    assert (calc.read("../beside"), contents(main / ".git")) == ("mine", before)


@pytest.mark.parametrize(
    "setup", ["rm -rf .git; git init -q", "rm -rf .git; git init -q ~; echo '*.txt' > ~/.gitignore"]
)
def test_a_folder_with_no_commit_or_no_repository(calc, setup):
    shell(calc, setup)
    assert ending(work(calc, "test -f a.local; echo new > new.txt")) == DONE
    assert calc.read("new.txt") == "new\n"


def test_a_link_into_the_project_leads_into_the_checkout(calc):
    calc.root.with_name("alias").symlink_to(calc.root)
    shell(
        calc, f"ln -s {calc.root}/a.local tracked; ln -s ../alias/out aliased; ln -s {calc.root} out/ignored"
    )
    calc.commit()
    script = """
        echo x > tracked; echo x > aliased/old; echo x > out/ignored/b.local; echo x > ../alias/c.local
        ln -s "$PWD/calc.py" made
    """
    assert ending(work(calc, script)) == DONE
    assert [calc.read("a.local"), calc.read("out/old"), len(list(calc.root.glob("*.local")))] == [
        "mine",
        "mine",
        1,
    ]
    assert calc.git("diff", "--name-only") == "calc.py\n"
    assert (calc.root / "made").readlink() == calc.root / "calc.py"


def test_folders_keep_their_modes_and_the_pool_is_private(calc):
    calc.write({"private/file": "", "out/frozen/file": ""})
    modes = {"private": 0o700, "out/frozen": 0o555}
    for name, mode in modes.items():
        (calc.root / name).chmod(mode)
    work(calc)
    assert {name: (copy_of(calc) / name).stat().st_mode & 0o777 for name in modes} == modes
    assert [folder.stat().st_mode & 0o077 for folder in (slots(calc)[0], *slots(calc)[0].parents[:2])] == [
        0,
        0,
        0,
    ]
    assert schemas.validate_stored(calc.home, schemas.IN_HOME)


def test_a_project_past_the_limit_names_its_largest_parts_which_can_be_shared_or_left_out(calc):
    calc.write({"data/README": "", "data/set.local": bytes(3_000_000), "out/big": bytes(2_000_000)})
    configure(calc, "checkouts.max_mb = 1")
    refusal = work(calc).json["error"]
    assert "data/set.local (at least 3 MB), out/ (at least 2 MB)." in refusal["message"]
    assert (refusal["next_command"], slots(calc)) == ("boundline run --in-place", [])

    configure(calc, 'checkouts.leave_out = ["data"]')
    configure(calc, 'checkouts.share = ["out"]')
    assert ending(work(calc, "test -f data/README; test ! -e data/set.local; echo shared > out/new")) == DONE
    assert calc.read("out/new") == "shared\n"


@pytest.mark.parametrize("cache", ["project/out/cache", "home/.gitconfig/unwritable"])
def test_a_cache_folder_that_cannot_serve_gives_way_to_the_temporary_one(calc, tmp_path, cache):
    calc.env |= {"XDG_CACHE_HOME": str(tmp_path / cache), "TMPDIR": str(tmp_path)}
    assert ending(work(calc, "pwd > ~/where")) == DONE
    assert (calc.home / "where").read_text().startswith(f"{tmp_path}/boundline-cache-")


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_boundlines_own_folders_are_no_part_of_a_project_that_is_the_users_home(calc, flags):
    calc.env["HOME"] = str(calc.root)
    calc.env |= {"XDG_CACHE_HOME": str(calc.root / ".cache"), "XDG_STATE_HOME": str(calc.root / ".state")}
    result = run(calc, FIX, *flags)
    assert (ending(result), result.json["changed"]) == ((0, "completed", "proven"), ["calc.py"])
    assert not calc.git("status", "--porcelain", ".cache", ".state")
    assert not (calc.root / ".cache/boundline/.gitignore").exists()


@pytest.mark.parametrize(
    ("how", "reason"), [("kill", None), ("fill", "disk_full"), ("delete", "checkout_lost")]
)
def test_a_copy_that_is_cut_short_resumes(calc, how, reason):
    stopped = work(calc, prepare=functools.partial(stop_copying, how))
    assert (stopped.json["reason"] if stopped.stdout else None) == reason
    assert ending(calc.boundline("run", "--json")) == DONE
    assert (copy_of(calc) / "test_calc.py").read_text() == CALC["test_calc.py"]


def test_a_checkout_that_is_deleted_under_the_worker_is_made_again(calc):
    once = 'test -e ~/once || { touch ~/once; here=$PWD; cd /; rm -rf ~/.cache; mkdir -p "$here"; exit; }'
    assert ending(work(calc, once)) == (4, "blocked", "checkout_lost")
    assert ending(calc.boundline("run", "--json")) == DONE


def test_source_that_comes_into_a_reused_checkout_gets_the_current_time(calc):
    os.utime(calc.root / "test_calc.py", LONG_AGO)
    work(calc)
    assert (copy_of(calc) / "test_calc.py").stat().st_mtime == LONG_AGO[0]
    calc.write({"calc.py": BROKEN, "old.py": ""})
    os.utime(calc.root / "old.py", LONG_AGO)
    began = time.time() - 1
    work(calc)
    assert (copy_of(calc) / "old.py").stat().st_mtime > began


def test_what_a_worker_built_lasts_across_a_pause_until_the_checks(calc, model):
    calc.write({"b.local": "mine"})
    model.replies = [
        call("run_command", command="echo built > out/new; rm a.local; mkdir x; echo > x/y.local")
    ]
    check = f"{GREP} && test -f a.local && test ! -e out/new"
    assert run_model(calc, "--shadow=off", check=check).exit_code == 4
    calc.write({"out/old": "later", "b.local": "later"})
    killed = calc.boundline("run", prepare=functools.partial(stop_copying, "kill"))

    model.replies = [call("run_command", command="cat out/* *.local"), [EDIT, FINISH]]
    assert ending(calc.boundline("run", "--json")) == DONE
    assert "built\nlaterlater" in model.last_said(-1), killed
    (reset,) = [event["data"] for event in events(calc) if event["summary"].startswith("Reset before")]
    assert reset["paths"] == ["a.local", "out/new", "x/y.local"]


@pytest.mark.parametrize("build", ["out", "../build"])
def test_a_build_cache_keeps_what_the_checks_built_and_nothing_of_a_workers(calc, build):
    cache = f"CMAKE_HOME_DIRECTORY:INTERNAL={calc.root}\n"
    calc.write({"CMakeLists.txt": "", f"{build}/CMakeCache.txt": cache, f"{build}/old": "mine"})
    work(calc, check=f"test $PWD = {calc.root} || touch {build}/built; {GREP}")
    calc.write({"calc.py": BROKEN})
    assert work(calc, f"touch {build}/forged; rm {build}/old; exit 1").exit_code != 0
    calc.boundline("session", "abandon")

    assert ending(work(calc, f"ls {build}/ > ~/found")) == DONE
    assert (calc.home / "found").read_text().split() == ["CMakeCache.txt", "built", "old"]


def test_a_reset_follows_no_link_and_brings_back_no_file_that_a_model_deleted(calc, model):
    calc.write({"folder/file": "", "folder/c.local": "mine"})
    swap = call("run_command", command=f"rm -r folder; ln -s {calc.home} folder")
    (calc.home / "c.local").write_text("elsewhere")
    model.replies = [[swap, call("delete_file", path="a.local"), EDIT], FINISH]
    run_model(calc, "--shadow=off", check="false", attempts=1)
    assert (calc.home / "c.local").read_text() == "elsewhere"
    assert not (copy_of(calc) / "a.local").exists()


def test_the_cap_counts_what_builds_added_and_prune_frees_the_rest(calc):
    first = calc.root
    work(calc, check=f"test $PWD = {first} || head -c 2000000 /dev/zero > out/built; {GREP}")
    configure(calc, "checkouts.max_total_mb = 1")
    for name in ("second", "third"):
        calc.root = Path(
            shutil.copytree(first, first.with_name(name), ignore=shutil.ignore_patterns(".boundline"))
        )
        run(calc, FIX + writes({"new": ""}), check=GREP)
    assert len(slots(calc)) == 2

    shutil.rmtree(first.with_name("second"))
    assert "MB of checkouts" in calc.boundline("checkpoint", "prune").stdout
    assert list(calc.home.glob(".cache/boundline/checkouts/*")) == []


def test_prune_spares_a_checkout_with_work_that_no_checkpoint_holds(calc):
    configure(calc, "max_file_mb = 1")
    assert work(calc, "head -c 2000000 /dev/zero > large").json["reason"] == "too_large_to_land"
    assert calc.boundline("session", "prune", "--yes", "--json").json["checkout_bytes"] == 0
    assert (copy_of(calc) / "large").exists()


def test_a_resumed_session_keeps_work_that_no_checkpoint_holds(calc):
    configure(calc, "max_file_mb = 1")
    work(calc, "head -c 2000000 /dev/zero > large")
    calc.boundline("goal", "Another")
    calc.boundline("session", "resume", "1")
    assert calc.boundline("run", "--json").json["reason"] == "too_large_to_land"


def test_work_that_is_lost_with_its_checkout_is_named(calc):
    configure(calc, "max_file_mb = 1")
    work(calc, "head -c 2000000 /dev/zero > large")
    shutil.rmtree(calc.home / ".cache/boundline/checkouts")
    assert (
        "Lost with the earlier checkout, as too large for checkpoints: large." in calc.boundline("run").stderr
    )
