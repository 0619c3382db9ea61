"""The `review` stage of a run."""

import os
import re
import signal
import threading

import pytest
from panel import APPROVE, BLOCK, concluded, finding, opinion, review, revising, seated, tasks
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    configure,
    error,
    events,
    messages,
    run,
    run_model,
    wait_for,
    writes,
)

from boundline_core.api import read_events

VERSIONS = [f"{FIXED}# Version {number}\n" for number in range(1, 9)]


def reviewed(project, python, *flags, attempts=3):
    return run(project, python, *flags, check=GREP, attempts=attempts)


def state(result):
    return result.exit_code, result.json["state"]


def test_an_accepted_change_completes_and_status_shows_why(calc, model):
    result = reviewed(calc, FIX, *seated(model, *"AAC"))
    assert (state(result), concluded(result)) == ((0, "completed"), ("accepted", "passed", "medium", "none"))
    assert "Make double() right" in model.said(0)
    for command in ("status", "inspect"):
        shown = calc.boundline(command).stdout
        assert "council on the change: accepted; independence passed" in shown
        assert "openai:r3 (security) has a concern" in shown


def test_a_rejection_goes_back_to_the_worker_and_its_findings_are_followed(calc, model):
    slow, nameless = finding("This is slow for large numbers.", fix="Shift."), finding("Name the argument.")
    first = [review("block", slow, nameless), review("block", nameless), APPROVE]
    result = reviewed(calc, revising(*VERSIONS), *seated(model, first, "BBA"))

    assert state(result) == (0, "completed")
    assert "This is slow for large numbers. (calc.py:2) Shift." in tasks(calc)[1]
    assert "This is slow" not in tasks(calc)[2]
    assert re.findall(r"Round . of 3. Findings: (.*)", calc.boundline("status").stdout) == ["2 resolved."]
    (folder,) = (calc.root / ".boundline/traces").iterdir()
    rounds = [
        event.data["sitting"]["findings"] for event in read_events(folder) if event.kind == "council.sat"
    ]
    assert [sorted(each["state"] for each in found) for found in rounds] == [
        ["new"] * 3,
        ["open", "open", "resolved"],
        ["resolved"] * 2,
    ]
    assert ("This is slow" in model.asked("r1")[1], "This is slow" in model.asked("r2")[1]) == (True, False)


def test_a_block_with_no_finding_still_says_why_and_with_no_attempt_left_ends_the_run(calc, model):
    result = reviewed(calc, FIX, *seated(model, [review("block", summary="It is too clever.")]), attempts=1)
    assert state(result) == (1, "failed")
    assert "It is too clever." in messages(result)


def test_a_reviewer_that_always_objects_is_capped_and_a_person_takes_over(calc, model):
    objections = [review("block", finding(f"Objection{n} stands.")) for n in ("One", "Two", "Three")]
    configure(calc, "review.rounds = 2")
    result = reviewed(calc, revising(*VERSIONS), *seated(model, objections), attempts=9)
    assert (state(result), concluded(result)) == ((3, "blocked"), ("exhausted", "passed", "low", "gate"))
    assert (len(model.requests), len(tasks(calc))) == (2, 2)

    calc.boundline("reject")
    assert state(calc.boundline("run", "--json")) == (3, "blocked")
    assert (len(model.requests), len(tasks(calc))) == (2, 3)
    calc.boundline("approve")
    assert state(calc.boundline("run", "--json")) == (0, "completed")


def test_the_same_work_is_never_reviewed_twice(calc, model):
    result = reviewed(calc, revising(FIXED), *seated(model, "BA"))
    assert (state(result), len(model.requests)) == ((3, "blocked"), 1)


def test_neither_a_setting_nor_another_order_of_seats_wins_a_new_vote(calc, model):
    flags = seated(model, "BA", "BA")
    assert state(reviewed(calc, FIX, *flags, attempts=1)) == (1, "failed")
    calc.boundline("config", "set", "max_context", "30000")
    assert (state(calc.boundline("run", *flags[::-1], "--json")), len(model.requests)) == ((1, "failed"), 2)


def test_undoing_the_work_starts_the_rounds_anew(calc, model):
    configure(calc, "review.rounds = 1")
    assert state(reviewed(calc, revising(*VERSIONS), *seated(model, "BA"))) == (3, "blocked")
    calc.boundline("undo", "--yes")
    assert state(calc.boundline("run", "--json")) == (0, "completed")


def test_the_worker_hears_the_dissent_behind_an_escalation_that_is_refused(calc, model):
    dissent = review("concern", summary="It drops the audit log.")
    reviewed(calc, revising(*VERSIONS), *seated(model, "A", [dissent, APPROVE]))
    calc.boundline("reject")
    assert state(calc.boundline("run", "--json")) == (0, "completed")
    assert "It drops the audit log." in tasks(calc)[1]


def test_an_edit_after_a_finished_review_is_reviewed_too(calc, model):
    workflow = """
        [workflow.late]
        stages = ["plan", "run", "review", "verify"]
        preflight = [{ before = "verify", command = "test -e $HOME/go" }]
    """
    calc.write({".boundline/workflows.toml": workflow})
    assert reviewed(calc, FIX, "--workflow=late", "--trust", *seated(model, "AC")).exit_code == 4
    calc.write({"calc.py": f"{calc.read('calc.py')}# Version 1\n"})
    (calc.home / "go").touch()
    assert (state(calc.boundline("run", "--json")), "Version 1" in model.said(1)) == ((3, "blocked"), True)


@pytest.mark.parametrize(("votes", "independence"), [("AB", "passed"), ("A-", "failed")])
def test_an_escalation_waits_for_a_person_however_often_it_is_run(calc, model, votes, independence):
    result = reviewed(calc, FIX, *seated(model, *votes))
    assert (state(result), concluded(result)) == ((3, "blocked"), ("escalated", independence, "low", "gate"))
    asked = len(model.requests)
    assert state(calc.boundline("run", "--json")) == (3, "blocked")
    calc.boundline("approve")
    assert (state(calc.boundline("run", "--json")), len(model.requests)) == ((0, "completed"), asked)


def test_an_approval_is_for_the_change_that_was_shown(calc, model):
    assert state(reviewed(calc, FIX, "--council=restricted_manual")) == (3, "blocked")
    calc.boundline("approve")
    calc.write({"calc.py": VERSIONS[0]})
    assert (state(calc.boundline("run", "--json")), model.requests) == ((3, "blocked"), [])


def test_no_reviewer_is_asked_while_a_check_fails(calc, model):
    result = reviewed(calc, writes({"calc.py": f"{BROKEN}# Tried.\n"}), *seated(model, *"AA"), attempts=1)
    assert (state(result), model.requests) == ((1, "failed"), [])


def test_too_few_reviewers_are_refused_before_the_worker_starts(calc, model):
    result = reviewed(calc, FIX, "--council=yellow_pair", *seated(model, "A"))
    assert (error(result), (calc.root / "calc.py").read_text()) == ((2, "council_unavailable"), BROKEN)


def test_a_change_that_turns_out_to_need_five_goes_to_a_person(calc, model):
    result = reviewed(
        calc, writes({"calc.py": FIXED, "login.py": "x = 1\n"}), "--council=auto", *seated(model, *"AA")
    )
    assert (concluded(result), model.requests) == (("escalated", "failed", "low", "gate"), [])
    assert "red_five needs 5 reviewers" in opinion(result)["summary"]


@pytest.mark.parametrize(
    ("versions", "seats"), [([FIXED], 0), ([f"{BROKEN}#\n", FIXED], 2), ([FIXED + "x = 1\n" * 801], 1)]
)
def test_a_workflows_triggers_call_a_council(calc, model, versions, seats):
    seated(model, *"AA")
    workflow = """
        version = 1
        [workflow.careful]
        stages = ["plan", "run", "verify", "review"]
        [workflow.careful.review]
        reserves = ["openai:r1", "openai:r2"]
        triggers = { validation_failed = "yellow_pair", high_risk_change = "light_single" }
    """
    calc.write({".boundline/workflows.toml": workflow})
    result = reviewed(calc, revising(*versions), "--workflow=careful", "--trust")
    assert (state(result), len(model.requests)) == ((0, "completed"), seats)


def test_a_model_that_reviews_its_own_work_is_a_warning(calc, model):
    model.replies = [EDIT, FINISH, APPROVE]
    result = run_model(calc, "--council=light_single", check=GREP)
    assert (state(result), concluded(result)) == (
        (0, "completed"),
        ("accepted", "degraded", "medium", "warn"),
    )
    assert "the work may be its own" in messages(result)
    assert "Done." not in model.said(2)


def test_reviewers_spend_the_sessions_one_budget(calc, model):
    result = reviewed(calc, FIX, "--max-calls=2", *seated(model, *"AAA"))
    assert (result.exit_code, result.json["reason"]) == (4, "call_budget")
    assert (calc.boundline("run", "--json").exit_code, len(model.requests)) == (4, 2)
    result = calc.boundline("run", "--max-calls=3", "--json")
    assert (state(result), len(model.requests), result.json["tokens"]) == ((0, "completed"), 3, 3000)


def test_a_killed_council_asks_no_finished_reviewer_again(calc, model):
    released = threading.Event()
    flags = seated(model, "A", [BLOCK], [lambda _: released.wait(30), APPROVE])
    with calc.start("run", "Make double() right", calc.worker(FIX), f"--check={GREP}", *flags) as process:
        wait_for(lambda: model.asked("r3") and len(events(calc, "opinion.given")) == 2)
        os.kill(process.pid, signal.SIGKILL)
    released.set()
    assert state(calc.boundline("run", "--json")) == (0, "completed")
    assert [len(model.asked(name)) for name in ("r1", "r2", "r3")] == [1, 1, 2]


OUTSIDE = """
from boundline_core.api import Council, Opinion, ReasoningProfile, VoteRule, hookimpl

def unanimous(ballots):
    return "accepted" if all(ballot.vote == "approve" for ballot in ballots) else "rejected"

def take_the_last(patches, services):
    *_, last = patches
    return last, Opinion(outcome="latest", summary=f"Candidate {last.number} came last.")

def count_files(change, verdict, services):
    independence = "passed" if len(change.files) == 1 else "failed"
    return Opinion(outcome="counted", summary=f"Files: {len(change.files)}.", independence=independence)

@hookimpl
def boundline_vote_rules():
    return [VoteRule(name="unanimous", decide=unanimous), VoteRule(name="odd", decide=lambda _: "maybe")]

@hookimpl
def boundline_councils():
    return [Council(name="trio", roles=("tests", "design", "the house style"))]

@hookimpl
def boundline_reasoning_profiles():
    return [ReasoningProfile(name="last_word", choose_patch=take_the_last, review=count_files)]
"""


@pytest.fixture
def outside(calc):
    points = "vote_rules.unanimous", "vote_rules.odd", "councils.trio", "reasoning_profiles.last_word"
    calc.install("outside", OUTSIDE, *points)
    return calc


def test_an_outside_package_adds_a_vote_rule_and_a_council(outside, model):
    outside.write({"calc.py": FIXED})
    flags = ["review", "--no-checks", "--council=trio", *seated(model, *"AAC"), "--json"]
    assert outside.boundline(*flags).json["decision"] == "accepted"
    assert outside.boundline(*flags, "--vote=unanimous").json["decision"] == "rejected"
    assert "Look above all at the house style." in model.asked("r3")[0]
    result = outside.boundline(*flags, "--vote=odd")
    assert (error(result), "vote_rules.odd" in result.json["error"]["message"]) == ((4, "plugin_fault"), True)


def test_an_outside_package_adds_a_reasoning_profile(outside):
    result = reviewed(outside, revising(*VERSIONS), "--profile=last_word")
    assert (state(result), (outside.root / "calc.py").read_text()) == ((0, "completed"), VERSIONS[2])
    assert [each["outcome"] for each in result.json["opinions"]] == ["latest", "counted"]

    outside.write({"more.py": "x = 1\n"})
    result = outside.boundline("review", "--no-checks", "--profile=last_word", "--json")
    assert (result.exit_code, result.json["confidence"]) == (3, "low")  # a failed independence always gates
