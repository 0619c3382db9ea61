"""Work in the user's own folder: what is theirs, which passes count, and what cannot be brought back.

There a command cannot be told from the user, so the checks and the workers here also play that part.
"""

import pytest
from support import BROKEN, FIXED, GREP, ending, messages

MEND = "sed -i.old 's/n + 2/n * 2/' calc.py; rm calc.py.old"
COMPLETED = (0, "completed", "checked")


@pytest.fixture
def calc(calc):
    calc.git("config", "user.name", "Operator")
    calc.git("config", "user.email", "operator@example.org")
    return calc


def run(project, worker, *flags, check=GREP):
    flags = f"--worker=command:{worker}", f"--check={check}", "--attempts=1", "--in-place", *flags
    return project.boundline("run", "Fix", *flags, "--json")


def undo(project, *flags):
    return project.boundline("undo", "--yes", "--json", *flags).json


def once(command, *, when="true"):
    return f"if {when} && test ! -e ~/done; then touch ~/done; {command}; fi"


def test_what_is_saved_during_a_later_check_is_neither_committed_nor_undone(calc):
    typing = once("echo '# mine' >> calc.py; echo mine > draft", when=GREP)
    assert ending(run(calc, MEND, "--commit", check=f"{typing}; {GREP}")) == COMPLETED
    assert (calc.git("show", "HEAD:calc.py"), calc.git("ls-files", "draft")) == (FIXED, "")
    undo(calc)
    assert (calc.read("calc.py"), calc.read("draft")) == (f"{BROKEN}# mine\n", "mine\n")


def test_a_file_that_goes_during_a_check_comes_back_only_on_request(calc):
    calc.write({"notes": "mine"})
    run(calc, MEND, check=f"{once('rm notes', when=GREP)}; {GREP}")
    assert "--conflicts overwrite" in undo(calc)["left"]["notes"]
    assert not (calc.root / "notes").exists()
    assert undo(calc, "--conflicts=overwrite")["changed"] == ["notes"]


@pytest.mark.parametrize("move", ["merge -q theirs", "checkout -q theirs"])
def test_what_a_moved_head_brings_during_the_workers_turn_is_the_users(calc, move):
    calc.git("checkout", "-qb", "theirs")
    calc.write({"calc.py": f"# theirs\n{BROKEN}", "lib/new": "theirs", "test_calc.py": None})
    calc.commit()
    calc.git("checkout", "-q", "-")
    result = run(calc, f"git {move}; {MEND}", "--shadow=off")
    assert "calc.py" in result.json["changed"]
    undo(calc)
    assert calc.git("status", "--porcelain", "--", ":!.boundline") == ""


def test_a_commit_during_the_hosts_turn_is_kept(calc):
    calc.boundline("run", "Fix", "--worker=host", f"--check={GREP}")
    calc.write({"notes": "mine"})
    calc.git("add", "notes")
    calc.git("commit", "-qm", "Mine")
    calc.write({"calc.py": FIXED})
    assert undo(calc)["changed"] == ["calc.py"]


def test_uncommitted_edits_that_went_with_a_moved_head_can_come_back(calc):
    calc.write({"notes": "committed"})
    calc.commit()
    calc.write({"notes": "mine"})
    run(calc, "git reset -q --hard HEAD~")
    assert (undo(calc)["changed"], calc.read("notes")) == (["notes"], "mine")


def stashing(times):
    """A check during which the user stashes the broken source, and pops it again."""
    is_due = f'grep -q "n + 2" calc.py && test "$(cat ~/stashed 2>/dev/null)" != {"x" * times}'
    stashed = f"printf x >> ~/stashed; git stash -q; {GREP}; passed=$?; git stash pop -q; exit $passed"
    return f"if {is_due}; then {stashed}; fi; {GREP}"


@pytest.mark.parametrize(("times", "told"), [(1, "failed"), (9, "touched during both runs")])
def test_a_pass_on_stashed_source_is_void(calc, times, told):
    calc.write({"calc.py": FIXED})
    calc.commit()
    result = run(calc, "sed -i.old 's/n . 2/n + 2/' calc.py; rm calc.py.old", check=stashing(times))
    assert result.exit_code != 0
    assert told in messages(result) + result.json["summary"]

    (calc.home / "stashed").unlink()
    assert calc.boundline("check", f"--check={stashing(times)}").exit_code == 1


def test_so_is_a_pass_between_a_stash_and_a_pop_that_other_commands_see(calc):
    calc.write({"calc.py": FIXED})
    calc.commit()
    calc.write({"calc.py": BROKEN})
    pop = "git stash list | grep -q . && git stash pop -q; true"
    checks = [f"--check={each}" for each in (once("git stash -q", when=f"! {GREP}"), GREP, pop)]
    assert calc.boundline("check", *checks).exit_code == 1


def test_a_check_may_rewrite_a_file_with_the_same_bytes_every_time(calc):
    check = f"cp test_calc.py ~/copy; cp ~/copy test_calc.py; {GREP}"
    assert ending(run(calc, MEND, check=check)) == COMPLETED
    assert calc.boundline("check", f"--check={check}").exit_code == 0


def test_only_what_the_checks_write_again_stays_left_out_in_the_next_session(calc):
    check = f"{once('echo mine > draft')}; echo $$ > report; {GREP}"
    assert run(calc, MEND, check=check).json["by_products"] == ["draft", "report"]
    later = run(calc, "echo more >> draft", check=check).json
    assert (later["by_products"], later["changed"]) == (["report"], ["draft"])


def test_what_cannot_be_brought_back_is_named_and_waits(calc):
    ignored = dict.fromkeys(["data/a", "data/b", "edited/a", "added/a", "node_modules/a", "small.db"], "mine")
    calc.write({".gitignore": "data/\nedited/\nadded/\n*.db\n", ".boundline/config.toml": "max_file_mb = 1"})
    calc.write({**ignored, "app.db": "x" * 1_100_000, "video": "x" * 2_000_000, "side/file": "mine"})
    for words in (["init", "-q"], ["add", "file"], ["commit", "-qm", "Unpushed"]):
        calc.git("-C", "side", *words)
    havoc = "rm -rf data/a app.db small.db video side node_modules; echo new > edited/a; echo new > added/b"
    result = run(calc, f"{havoc}; {MEND}")

    lost = ["app.db", "data/", "edited/", "side/.git/", "video"]
    assert ending(result) == (3, "blocked", "approval_needed")
    assert [each["path"] for each in result.json["findings"] if "cannot bring" in each["message"]] == lost
    assert sorted(undo(calc)["left"]) == lost
    assert (calc.read("small.db"), calc.read("side/file")) == ("mine", "mine")


def test_a_loss_is_named_when_the_worker_fails_too(calc):
    calc.write({".gitignore": "data/\n", "data/a": "mine"})
    assert "data/ lost content" in messages(run(calc, "rm -r data; false"))


def test_work_in_another_linked_worktree_is_left_alone(calc):
    calc.git("worktree", "add", "-q", ".claude/worktrees/theirs")
    theirs = "echo theirs > .claude/worktrees/theirs/calc.py; git worktree add -q later"
    assert run(calc, f"{theirs}; {MEND}").json["changed"] == ["calc.py"]
    undo(calc)
    assert (calc.read(".claude/worktrees/theirs/calc.py"), calc.read("later/calc.py")) == ("theirs\n", BROKEN)
