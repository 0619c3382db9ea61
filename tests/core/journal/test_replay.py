"""What a sequence of events makes of a session."""

import pytest

from boundline_core import api
from boundline_core.api import Edit, Entry, Finding, Plan, Step, Verdict
from boundline_core.journal.journal import MemoryJournal
from boundline_core.journal.replay import replay
from boundline_core.journal.status import project_status

A, B, C = (Entry(name, 0o100644) for name in "abc")
BUNDLE = "docs/evidence/2030-01-31-goal-0123abcd/receipt.json"
PLANNED = [
    api.SessionStarted(summary="", goal="Goal", briefs=(), by_products=(), flags={}),
    api.BaselineTaken(summary="", tree="base", unprotected=()),
    api.PlanAdopted(summary="", plan=Plan(steps=(Step(intent="One"), Step(intent="Two")))),
    api.StageFinished(summary="", stage="plan"),
]


def after(*events):
    journal = MemoryJournal()
    for event in (*PLANNED, *events):
        journal.append(event)
    return replay("0002-goal", journal.events)


def state(name, reason=None, exit_code=0):
    return api.StateChanged(summary="", state=name, reason=reason, next_command=None, exit_code=exit_code)


def verdict(tree, proof="proven"):
    found = Verdict(tree=tree, rules="", step=None, final=True, findings=(), evidence=(), proof=proof)
    return api.VerdictReached(summary="", verdict=found, edits={})


def begin(step=1):
    return api.AttemptStarted(summary="", step=step, attempt=1, warnings=())


def end(outcome, step=1):
    return api.AttemptFinished(
        summary=f"Step {step}: {outcome}.", step=step, outcome=outcome, said="", findings=()
    )


def passes(step, tree):
    return begin(step), verdict(tree), end("passed", step)


def wrote(edits, key="run#1", **fields):
    return api.WriteFinished(
        summary="", effect="write", key=key, request="r", result=None, edits=edits, **fields
    )


def ran(tree, *, titled=False):
    identity = {"summary": "Title" if titled else "$ make", "effect": "run", "key": "run#1", "request": "r"}
    intent = {"command": "make", "on_resume": "ask", "trusted": False, "stdin": "", "around": "around"}
    result = api.CommandResult(exit_code=2, output="")
    return (
        api.CommandStarted(**identity, **intent, titled=titled, tree="base"),
        api.CommandFinished(**identity, titled=titled, result=result, tree=tree),
    )


def asked(id, *findings):
    return api.ApprovalRequested(summary="", id=id, question="May I?", findings=findings)


def answered(id, approved):
    return api.ApprovalAnswered(summary="", id=id, approved=approved, always=False, reason="")


def undone(edits, steps_passed=0):
    return (
        api.RestoreStarted(summary="Undo", tree="now", edits=edits),
        api.RestoreFinished(summary="", position=0, steps_passed=steps_passed, kept=()),
    )


COMPLETED = (*passes(1, "one"), *passes(2, "two"), state("completed"))


@pytest.mark.parametrize(
    ("events", "steps"),
    [
        ([], [("pending", 0), ("pending", 0)]),
        ([begin()], [("running", 0), ("pending", 0)]),
        ([begin(), end("rejected")], [("rejected", 1), ("pending", 0)]),
        ([begin(), end("interrupted")], [("interrupted", 0), ("pending", 0)]),
        ([begin(), state("blocked", "context_overflow", 4)], [("interrupted", 0), ("pending", 0)]),
        ([begin(), state("blocked", "token_budget", 4)], [("running", 0), ("pending", 0)]),
        ([*COMPLETED[:-1], api.WorkReturned(summary="", findings=())], [("passed", 1), ("returned", 1)]),
        ([*COMPLETED, *undone({}, steps_passed=1)], [("passed", 1), ("pending", 0)]),
        ([*passes(1, "one"), api.GoalRevised(summary="", goal="New", briefs=())], [("passed", 1)]),
    ],
)
def test_how_the_steps_stand(events, steps):
    assert [(step.outcome, step.attempts) for step in after(*events).steps] == steps


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (COMPLETED, ("completed", "proven")),
        ([verdict("one")], ("goal_captured", None)),
        ([verdict("one", "unverified")], ("goal_captured", "unverified")),
        ([*COMPLETED, undone({})[0]], ("blocked", None)),
        ([*COMPLETED, *undone({})], ("planned", None)),
        ([*COMPLETED, api.WorkTouchedUp(summary="", completed="two")], ("running", None)),
        ([*COMPLETED, api.GoalRevised(summary="", goal="New", briefs=())], ("goal_captured", None)),
        ([api.SessionAbandoned(summary="")], ("failed", None)),
    ],
)
def test_a_proof_is_shown_only_while_it_stands(events, expected):
    status = project_status(after(*events))
    assert (status.state, status.proof) == expected


@pytest.mark.parametrize(
    ("events", "changed"),
    [
        ([wrote({"f": Edit(A, B)}), wrote({"f": Edit(B, C)})], {"f": Edit(A, C)}),
        ([wrote({"f": Edit(A, B)}), wrote({"f": Edit(B, A)})], {}),
        ([wrote({"folder/": Edit(None, A)})], {}),
        ([wrote({}, edits_around={".env": Edit(A, B)})], {}),
        ([wrote({BUNDLE: Edit(None, A)}, key="bundle")], {}),
        ([wrote({}, edits_around={BUNDLE: Edit(A, B)})], {BUNDLE: Edit(A, B)}),
        ([api.TrialStarted(summary="", edits={"f": Edit(A, B)}), wrote({"f": Edit(B, C)})], {}),
        ([api.BaselineStarted(summary=""), wrote({"new": Edit(None, A), "old": Edit(A, B)})], {}),
        ([wrote({"f": Edit(A, B)}), *undone({"f": Edit(B, A)})], {}),
    ],
)
def test_which_edits_are_the_sessions_change(events, changed):
    assert after(*events).touched == changed


def test_what_the_first_checks_create_is_a_by_product():
    session = after(api.BaselineStarted(summary=""), wrote({"out": Edit(None, A), "folder/": Edit(None, A)}))
    assert session.by_products == ["out"]


def test_what_changes_during_the_first_checks_may_be_the_operators():
    (recorded,) = after(api.BaselineStarted(summary=""), wrote({"f": Edit(A, B)})).ledger.by_path["f"]
    assert "perhaps by your hand" in recorded.uncertainty


@pytest.mark.parametrize(
    ("events", "labels"),
    [
        (ran("base"), []),
        (ran("one"), ["After $ make"]),
        ([begin(), *ran("one"), verdict("one"), end("passed")], ["Step 1: passed"]),
        (
            [begin(), *ran("one", titled=True), verdict("one"), end("passed")],
            ["After Title", "Step 1: passed"],
        ),
        ([api.TrialStarted(summary="", edits={"f": Edit(A, B)}), *ran("tried")], []),
    ],
)
def test_which_trees_become_checkpoints(events, labels):
    assert [each.label for each in after(*events).ledger.checkpoints] == ["Before the work", *labels]


def test_the_store_keeps_what_a_trial_and_a_command_refer_to():
    ledger = after(api.TrialStarted(summary="", edits={"f": Edit(A, B)}), *ran("tried")).ledger
    assert ledger.trees == {"base", "around", "tried"}
    assert ledger.digests == {"a", "b"}


@pytest.mark.parametrize(("titled", "name"), [(False, "make"), (True, "Title")])
def test_an_exit_code_is_listed_as_its_command_was_shown(titled, name):
    assert after(*ran("base", titled=titled)).exit_codes == {name: 2}


@pytest.mark.parametrize(
    ("events", "answers"),
    [
        ([], {"yes": True, "no": False}),
        ([state("failed", "attempts_exhausted", 1)], {"yes": True}),
        (undone({}), {}),
    ],
)
def test_which_answers_carry_over(events, answers):
    session = after(asked("yes"), answered("yes", True), asked("no"), answered("no", False), *events)
    assert {id: each.approved for id, each in session.approvals.items()} == answers


def test_only_the_refusal_of_a_risk_is_listed():
    risk = Finding(message="Risky.", severity="risk")
    session = after(asked("a"), answered("a", False), asked("b", risk), answered("b", False))
    assert session.refused == ["May I? You said no."]


def test_a_price_that_comes_late_settles_the_earlier_calls():
    bill = {
        "key": "k",
        "model": "m",
        "tokens": 30,
        "cached_tokens": 0,
        "cost": None,
        "unpriced": {"m": (20, 10, 0)},
    }
    calls = [api.UsageReported(summary="", **bill)] * 2
    assert after(*calls).spending.unpriced == {"m": [40, 20, 0]}

    spending = after(*calls, api.CallsPriced(summary="", model="m", cost=0.5)).spending
    assert (spending.tokens, spending.cost, spending.unpriced) == (60, 0.5, {})
