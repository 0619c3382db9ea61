import pytest
from support import BROKEN, FIX, FIXED, GREP, TESTS, ending, error, messages, run, without_evidence, writes

HEADING = "# Arithmetic.\n"
ADD_HEADING = f"text = open('calc.py').read()\nopen('calc.py', 'w').write({HEADING!r} + text)"
KEEP_TASK = "import os, sys\nopen(os.path.expanduser('~/task'), 'w').write(sys.stdin.read())\n"


@pytest.fixture
def calc(calc):
    calc.git("config", "user.name", "Test")
    calc.git("config", "user.email", "test@example.org")
    return calc


def revise(project, python, *flags, text="Add a heading"):
    return project.boundline("revise", text, project.worker(KEEP_TASK + python), *flags, "--json")


def task_of(project):
    return (project.home / "task").read_text()


def test_a_revision_keeps_the_goal_its_proof_and_one_bundle(calc):
    first = run(calc, FIX)
    revised = revise(calc, ADD_HEADING)
    assert ending(revised) == (0, "completed", "proven")
    assert revised.json["session"] == first.json["session"]
    assert revised.json["proven_by"] == first.json["proven_by"]
    assert len(list(calc.root.glob("docs/evidence/*"))) == 1
    assert all(
        part in task_of(calc) for part in ("Make double() right", "Add a heading", "+    return n * 2")
    )

    assert calc.boundline("run", "--commit").exit_code == 0
    assert calc.git("show", "HEAD:calc.py") == HEADING + FIXED
    assert calc.git("log", "-1", "--format=%s") == "Make double() right\n"
    assert calc.boundline("evidence", "verify").exit_code == 0


def test_the_users_own_edits_since_are_no_part_of_a_revision_or_its_undo(calc):
    run(calc, FIX, check=GREP)
    calc.write({"notes.py": "mine = 1\n"})
    assert without_evidence(revise(calc, ADD_HEADING).json["changed"]) == ["calc.py"]
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert (calc.read("calc.py"), calc.read("notes.py")) == (BROKEN, "mine = 1\n")


def test_failed_work_gets_fresh_attempts_with_its_findings_and_all_feedback(calc):
    run(calc, ADD_HEADING, check=GREP)
    assert revise(calc, writes({"other.py": "x = 1\n"}), text="Look again").exit_code == 1
    assert ending(revise(calc, FIX, text="Multiply")) == (0, "completed", "checked")
    assert all(part in task_of(calc) for part in ("Multiply", "Look again", "was not accepted"))


def test_feedback_takes_the_place_of_an_answer(calc):
    weakened = writes({"test_calc.py": TESTS.replace("10", "7")})
    assert run(calc, weakened).exit_code == 3
    revised = revise(calc, writes({"test_calc.py": TESTS, "calc.py": FIXED}), text="Leave the test alone")
    assert ending(revised) == (0, "completed", "proven")
    assert "test_five" in task_of(calc)


def test_a_worker_that_ignores_the_feedback_completes_nothing(calc):
    run(calc, FIX, check=GREP)
    revised = revise(calc, "")
    assert ending(revised) == (3, "blocked", "approval_needed")
    assert "Nothing was changed after your feedback" in messages(revised)


def test_a_revision_replaces_the_commit_of_its_own_branch(calc):
    run(calc, FIX, "--branch=fix", check=GREP)
    assert revise(calc, ADD_HEADING).json["branch"] == "fix"
    assert calc.git("show", "fix:calc.py") == HEADING + FIXED
    assert calc.git("rev-list", "--count", "HEAD..fix") == "1\n"
    assert calc.read("calc.py") == BROKEN


def test_a_branch_that_has_moved_on_is_left_as_it_is(calc):
    run(calc, FIX, "--branch=fix", check=GREP)
    mine = calc.git("commit-tree", "fix^{tree}", "-p", "fix", "-m", "Mine").strip()
    calc.git("branch", "--force", "fix", mine)
    assert error(revise(calc, ADD_HEADING)) == (2, "branch_refused")
    assert calc.git("rev-parse", "fix").strip() == mine
    assert error(revise(calc, ADD_HEADING, "--in-place")) == (2, "branch_refused")
    assert calc.boundline("status", "--json").json["state"] == "completed"
    assert revise(calc, ADD_HEADING, "--branch=fix-2").exit_code == 0
    assert calc.git("show", "fix-2:calc.py") == HEADING + FIXED


def test_work_that_conflicts_with_the_user_is_done_again_on_their_version(calc):
    mine = "def double(n):\n    return 2 + n\n"
    meddle = f"open({str(calc.root / 'calc.py')!r}, 'w').write({mine!r})"
    assert ending(run(calc, f"{FIX}\n{meddle}", check=GREP)) == (3, "blocked", "merge_conflict")
    revised = revise(calc, f"assert open('calc.py').read() == {mine!r}\n{FIX}", text="Resolve it")
    assert ending(revised) == (0, "completed", "checked")
    assert "conflicts with a later change" in task_of(calc)
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert calc.read("calc.py") == mine


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([" "], "feedback_invalid"),
        (["More", "--worker=nobody"], "plugin_unknown"),
        (["More", "--session=7"], "session_unknown"),
    ],
)
def test_bad_input_leaves_the_work_completed(calc, arguments, code):
    run(calc, FIX, check=GREP)
    assert error(calc.boundline("revise", *arguments, "--json")) == (2, code)
    assert calc.boundline("status", "--json").json["state"] == "completed"


def test_in_place_only_the_current_session_is_revised(calc):
    run(calc, FIX, "--in-place", check=GREP)
    calc.boundline("goal", "Something else")
    assert error(revise(calc, ADD_HEADING, "--session=1")) == (2, "session_set_aside")


def test_the_host_takes_feedback_up_in_one_turn(calc):
    calc.boundline("run", "Make double() right", "--worker=host", f"--check={GREP}")
    calc.write({"calc.py": FIXED})
    calc.boundline("run")
    assert "Add notes" in calc.boundline("revise", "Add notes", "--json").json["task"]
    calc.write({"notes.py": "x = 1\n"})
    assert calc.boundline("run").exit_code == 0


def test_an_earlier_session_is_answered_and_resumed_by_its_number(calc):
    waiting = run(calc, "", check="true")
    calc.boundline("goal", "Something else")
    status = calc.boundline("status", "--session=1", "--json").json
    assert status["next_command"] == f"{waiting.json['next_command']} --session 1"
    approved = calc.boundline("approve", "--session=1", "--json")
    assert approved.json["next_command"] == "boundline run --session 1"
    assert calc.boundline("run", "--session=1", "--json").json["state"] == "completed"
    assert calc.boundline("status", "--json").json["goal"] == "Something else"
