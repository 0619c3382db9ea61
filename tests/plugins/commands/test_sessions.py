"""Earlier sessions, and a goal that is revised."""

import functools

import support
from support import BROKEN, EDIT, FINISH, FIX, FIXED, GREP, call, ending, error, messages, writes

run = functools.partial(support.run, check=GREP)


def listed(project):
    sessions = project.boundline("session", "list", "--json").json["sessions"]
    return [(each["number"], each["reason"] or each["state"]) for each in sessions]


def test_a_new_goal_sets_a_session_aside_and_loses_nothing(calc):
    run(calc, writes({"notes": "half\n"}))
    calc.boundline("land", "--unverified")
    result = calc.boundline("goal", "Something else", "--json")
    assert "`undo --session 1` takes them back" in result.stderr
    assert "0001-make-double-right is set aside" in result.json["summary"]
    calc.boundline("run", calc.worker(FIX + writes({"other": ""})))
    assert listed(calc) == [(1, "attempts_exhausted"), (2, "completed")]

    assert "Goal: Make double() right" in calc.boundline("inspect", "--session=1").stdout
    assert calc.boundline("diff", "--session=0001-make-double-right").stdout.endswith("+half\n")
    assert [file["path"] for file in calc.boundline("diff", "1.1", "2.2", "--json").json["files"]] == [
        "calc.py",
        "notes",
        "other",
    ]
    assert calc.boundline("undo", "--session=1", "--yes", "--json").json["changed"] == ["notes"]
    assert (calc.read("calc.py"), calc.boundline("status", "--json").json["goal"]) == (
        FIXED,
        "Something else",
    )
    assert error(calc.boundline("undo", "--session=7", "--json")) == (2, "session_unknown")


def test_a_session_that_was_set_aside_can_go_on(calc):
    run(calc, writes({"notes": "half"}))
    assert "notes have not landed" in calc.boundline("goal", "Something else").stderr
    assert calc.boundline("session", "resume", "1", "--json").json["goal"] == "Make double() right"
    calc.worker(FIX)
    assert calc.boundline("run", "--json").json["changed"] == ["calc.py", "notes"]
    assert error(calc.boundline("session", "resume", "--json")) == (2, "session_completed")


def test_an_abandoned_session_does_not_run_but_can_be_undone(calc):
    run(calc, writes({"notes": "half"}))
    assert calc.boundline("session", "abandon", "--json").json["next_command"] == 'boundline goal "TEXT"'
    assert error(calc.boundline("run", "--json")) == (2, "session_abandoned")
    assert calc.boundline("undo", "--yes", "--json").json["changed"] == ["notes"]
    assert "set aside" not in calc.boundline("goal", "Next").stderr
    assert listed(calc) == [(1, "abandoned"), (2, "goal_captured")]


def test_prune_deletes_only_sessions_that_are_over(calc):
    run(calc, "pass")
    run(calc, "pass")
    run(calc, FIX)
    calc.boundline("session", "abandon", "2")
    calc.boundline("goal", "Current")
    assert (calc.boundline("session", "prune").exit_code, len(listed(calc))) == (3, 4)
    calc.boundline("session", "prune", "--yes")
    assert listed(calc) == [(1, "attempts_exhausted"), (4, "goal_captured")]
    calc.boundline("session", "prune", "--all", "--keep=0", "--yes")
    assert [folder.name for folder in (calc.root / ".boundline/traces").iterdir()] == ["0004-current"]


def test_a_revised_goal_keeps_what_is_done_and_plans_the_rest(calc, model):
    def plan(*intents):
        return call("submit_plan", steps=[{"intent": intent} for intent in intents])

    note = call("create_file", path="notes", content="noted")
    model.replies = [plan("Take notes", "Go astray"), [note, FINISH], call("give_up", reason="Why?")]
    assert calc.boundline("run", "Vague", "--model=openai:scripted", f"--check={GREP}").exit_code == 1
    assert ending(calc.boundline("goal", "--update", "Fix double()", "--json")) == (0, "goal_captured", None)

    model.replies = [plan("Fix it"), [EDIT, FINISH]]
    result = calc.boundline("run", "--json")
    assert (ending(result), result.json["changed"]) == ((0, "completed", "checked"), ["calc.py", "notes"])
    assert [step["intent"] for step in result.json["steps"]] == ["Take notes", "Fix it"]
    assert all(text in model.said(3) for text in ("Fix double()", "- Take notes", "+noted"))

    calc.boundline("undo", "--yes")
    status = calc.boundline("status", "--json").json
    assert (status["state"], status["steps"], calc.read("calc.py")) == ("goal_captured", [], BROKEN)


def test_an_earlier_completion_does_not_carry_over(calc):
    run(calc, FIX)
    assert ending(calc.boundline("goal", "--update", "Also document it", "--json")) == (
        0,
        "goal_captured",
        None,
    )
    idle = calc.boundline("run", "--json")
    assert (idle.exit_code, messages(idle)) == (3, "Nothing was changed since the goal was revised.")
    calc.boundline("reject")
    calc.boundline("run")
    result = calc.boundline("run", calc.worker(writes({"README": "Doubles."})), "--json")
    assert ending(result) == (0, "completed", "checked")
