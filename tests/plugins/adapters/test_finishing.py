"""The call `finish`, after the gate."""

import signal

import pytest
from adapters import Scripted, write_config
from schemas import validate_events
from support import BROKEN, FIX, FIXED, GREP, ending, messages, wait_for, writes

CHECKED = (0, "completed", "checked")
PROPOSAL, ARCHIVED = "changes/x/tasks.md", "changes/archive/x/tasks.md"
PLANS = f"write({PROPOSAL!r}, '- [ ] Double it'); data['produced_artifacts'] = [{PROPOSAL!r}]"
ARCHIVES = f"os.renames('changes/x', 'changes/archive/x'); data['produced_artifacts'] = [{ARCHIVED!r}]"


@pytest.fixture
def adapter(calc):
    return Scripted(calc).declares("plan", declared_finish=True).does(plan=PLANS, finish=ARCHIVES).select()


def go(project, worker=FIX, *flags):
    return project.boundline("run", "Fix it", project.worker(worker), "--attempts=1", *flags, "--json")


def documents(project):
    return [path for path in (PROPOSAL, ARCHIVED) if (project.root / path).exists()]


@pytest.mark.parametrize("ignored", ["", "changes/\n"])
def test_the_archive_lands_with_the_work_and_is_made_anew_after_a_revision(calc, adapter, ignored):
    calc.write({".gitignore": ignored})

    assert ending(go(calc)) == CHECKED and documents(calc) == [ARCHIVED]
    assert calc.boundline("evidence", "verify").exit_code == 0

    revises = f"open({PROPOSAL!r}); open('calc.py', 'a').write('# More.')"
    assert ending(calc.boundline("revise", "More", calc.worker(revises), "--json")) == CHECKED
    assert documents(calc) == [ARCHIVED] and len(adapter.calls("finish")) == 2
    validate_events(calc.root)
    assert calc.boundline("undo", "--yes").exit_code == 0 and not documents(calc)


def test_it_waits_for_the_operators_approval_which_outlasts_the_archiving(calc, adapter):
    result = go(calc, FIX + writes({".github/workflows/ci.yml": "on: push"}))
    assert ending(result) == (3, "blocked", "approval_needed") and not adapter.calls("finish")
    calc.boundline("approve")
    assert ending(calc.boundline("run", "--json")) == CHECKED and documents(calc) == [ARCHIVED]


@pytest.mark.parametrize(
    ("more", "stop"),
    [
        ("write('changes/archive/x/index.json', '{}')", CHECKED),
        ("os.remove('web/settings.toml'); write('web/notes.md', '')", (3, "blocked", "approval_needed")),
    ],
)
def test_an_approval_covers_only_the_documents_and_what_is_filed_with_them(calc, adapter, more, stop):
    calc.write({"web/settings.toml": "", "web/index.js": "", "changes/x/owner.yaml": "name: x"})
    adapter.does(finish=f"{ARCHIVES}; {more}")
    go(calc, FIX + writes({".boundline/guardians/new.toml": ""}))
    calc.boundline("approve")
    assert ending(calc.boundline("run", "--json")) == stop


@pytest.mark.parametrize("path", ["web/data.json", "web/README.md"])
def test_the_checks_of_another_package_judge_what_it_does_there(calc, adapter, path):
    calc.write({path: "{}", "web/index.js": ""})
    checks = [{"command": GREP, "paths": ["calc.py"]}, {"command": f"test -f {path}", "paths": ["web/"]}]
    write_config(calc, checks=checks, adapter={"name": "acme", "command": adapter.command})
    adapter.does(finish=f"{ARCHIVES}; os.remove({path!r})")
    assert ending(go(calc)) == (1, "failed", "finish_rejected")


def test_rejected_work_is_not_finished(calc, adapter):
    assert ending(go(calc, "pass"))[0] == 1 and not adapter.calls("finish")


def test_what_it_writes_may_need_an_approval_and_is_then_not_written_again(calc, adapter):
    adapter.does(finish=f"{ARCHIVES}; write('.github/workflows/ci.yml', 'on: push')")
    assert "a CI file" in messages(go(calc))
    calc.boundline("approve")
    assert ending(calc.boundline("run", "--json")) == CHECKED and len(adapter.calls("finish")) == 1


@pytest.mark.parametrize(
    ("python", "stop"),
    [
        ("data['status'] = 'blocked'", (3, "blocked", "adapter_blocked")),
        ("sys.exit(1)", (1, "failed", "transport_failure")),
        (f"write('calc.py', {BROKEN!r})", (1, "failed", "finish_rejected")),
    ],
)
def test_a_call_that_goes_wrong_is_taken_back_and_made_again(calc, adapter, python, stop):
    adapter.does(finish=f"{ARCHIVES}; {python}")
    assert ending(go(calc)) == stop and calc.read("calc.py") == BROKEN

    adapter.does(finish=ARCHIVES)
    result = calc.boundline("run", calc.worker("raise SystemExit(1)"), "--json")

    assert ending(result) == CHECKED and documents(calc) == [ARCHIVED] and calc.read("calc.py") == FIXED


def test_a_call_that_was_killed_is_taken_back_and_made_again(calc, adapter):
    adapter.does(finish=f"{ARCHIVES}; open('../home/moved', 'w'); time.sleep(900)")
    with calc.start("run", "Fix it", calc.worker(FIX)) as process:
        wait_for((calc.home / "moved").exists)
        process.send_signal(signal.SIGKILL)
    adapter.does(finish=ARCHIVES)

    assert ending(calc.boundline("run", "--json")) == CHECKED and documents(calc) == [ARCHIVED]
