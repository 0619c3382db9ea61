"""`boundline stats`."""

import json

import pytest
from panel import seated
from reports import rows, stats
from schemas import validate_events
from standins import prints, session, stand_in, without_agents
from support import EDIT, FINISH, FIX, GREP, call, configure, error, run, run_model, writes

PRICES = 'prices = [{ model = "openai:*", input = 10, output = 10 }]'  # a cent for each scripted reply
NOTHING = writes({"notes.txt": "No fix."})
#: A worker that leaves the work to a program, and tells what that has used.
AGENT = """
from boundline_core.api import Outcome, Usage, Worker, hookimpl

def follow(agent):
    while agent.listen(30) is not None:
        pass
    agent.usage = Usage(model="acme:large", input_tokens=700, output_tokens=50, cached_tokens=200, cost=COST)
    return "Done."

def work(task, services):
    command = "echo 'def double(n): return n * 2' > calc.py"
    result = services.effects.delegate(command, follow, title="acme", stdin="", env={}, timeout=60)
    return Outcome(summary=result.output)

@hookimpl
def boundline_workers():
    return [Worker(name="acme", work=work)]
"""


def test_outcomes_attempts_cost_and_time_by_worker_and_model(calc, model):
    configure(calc, PRICES)
    run(calc, NOTHING, check=GREP, attempts=2)
    model.replies = [FINISH, EDIT, FINISH]
    run_model(calc, *seated(model, *"AA"), attempts=2)
    calc.boundline("goal", "Something else")
    calc.boundline("plan", "--planner=direct")
    answer = stats(calc)
    assert answer["outcomes"] == {"proven": 1, "failed": 1, "unfinished": 1}
    assert rows(answer, "workers", "worker", "model", "outcomes", "attempts", "tokens", "cost") == [
        ("command", None, {"failed": 1}, 2, None, None),
        ("model", "openai:scripted", {"proven": 1}, 2, 5000, 0.05),
    ]
    assert rows(answer, "models", "model", "roles", "calls", "cost") == [
        ("openai:scripted", ["work"], 3, 0.03),
        ("openai:r1", ["review"], 1, 0.01),
        ("openai:r2", ["review"], 1, 0.01),
    ]
    assert all(0 < row["seconds"] < answer["seconds"] for row in answer["workers"])
    shown = " ".join(calc.boundline("stats").stdout.split())
    assert "1 proven, 1 failed, 1 unfinished" in shown and "Cost: at least $0.05" in shown
    assert "unknown 1 failed" in shown and "checks 3 3 0 0 0 2" in shown


def test_guardians_are_ranked_by_their_stops_and_each_stop_counts_once(calc, model):
    run(calc, writes({"calc.py": "def double(n):\n    return 0\n"}), attempts=2)  # two findings each time
    calc.boundline("undo", "--yes")
    model.replies = [call("delete_file", path="test_calc.py")]
    run_model(calc, check=GREP)
    assert calc.boundline("run").exit_code == 3  # the same question again
    model.replies = [call("edit_file", path="calc.py", old="missing", new="x")] * 30
    run_model(calc, check=GREP)
    assert calc.boundline("run").exit_code == 4  # the breaker is still open
    answer = stats(calc)
    assert rows(answer, "guardians", "guardian", "stops", "rejected", "asked", "paused") == [
        ("checks", 2, 2, 0, 0),
        ("breaker", 1, 0, 0, 1),
        ("shadow", 1, 0, 1, 0),
    ]
    assert answer["outcomes"] == {"failed": 1, "waiting": 1, "paused": 1}
    validate_events(calc.root)


def test_an_undo_withdraws_a_success(calc):
    run(calc, FIX, check=GREP)
    calc.boundline("undo", "--yes")
    assert stats(calc)["outcomes"] == {"undone": 1}


def test_a_resumed_copy_of_a_session_is_not_counted_twice(calc, model):
    model.replies = [EDIT, FINISH, FINISH]
    run_model(calc, "--max-calls=1", check=GREP)
    calc.boundline("goal", "Something else")
    calc.boundline("session", "resume", "1")
    status = calc.boundline("run", "--max-calls=9", "--json").json
    answer = stats(calc)
    assert (answer["sessions"], answer["outcomes"]) == (2, {"checked": 1, "unfinished": 1})
    assert answer["tokens"] == status["tokens"] == 1000 * len(model.requests)
    assert answer["attempts"] == status["budget"]["attempts"]["spent"]


def test_a_worker_that_takes_over_gets_only_its_own_share(calc, model):
    model.replies = [FINISH]
    run_model(calc, check=GREP)
    calc.boundline("run", calc.worker(FIX))
    answer = stats(calc)
    assert (answer["sessions"], answer["attempts"]) == (1, 2)
    assert rows(answer, "workers", "worker", "outcomes", "attempts", "tokens") == [
        ("command", {"checked": 1}, 1, None),
        ("model", {"replaced": 1}, 1, 1000),
    ]


def test_an_unknown_price_is_null_until_it_is_given(calc, model):
    model.replies = [EDIT, FINISH]
    run_model(calc, "--max-calls=1", check=GREP)
    assert rows(stats(calc), "models", "tokens", "cost", "cost_complete") == [(1000, None, False)]
    assert "$" not in calc.boundline("stats").stdout
    configure(calc, PRICES)
    calc.boundline("run", "--max-calls=9")
    assert rows(stats(calc), "models", "tokens", "cost", "cost_complete") == [(2000, 0.02, True)]


@pytest.mark.parametrize("cost", [0.25, None])
def test_what_an_agent_reports_is_counted_under_its_model(calc, cost):
    calc.install("acme", AGENT.replace("COST", str(cost)), "workers.acme")
    assert calc.boundline("run", "Fix it", "--worker=acme", f"--check={GREP}").exit_code == 0
    answer = stats(calc)
    assert rows(answer, "models", "model", "tokens", "cached_tokens", "cost") == [
        ("acme:large", 750, 200, cost)
    ]
    assert rows(answer, "workers", "worker", "tokens_complete", "cost") == [("acme", True, cost)]


def test_replies_that_no_live_model_gave_are_labelled(calc, model):
    model.replies = [FINISH]
    run_model(calc, check=GREP)
    run_model(calc, "--model=replay:0001-make-double-right", check=GREP)
    answer, label = stats(calc), "replay:0001-make-double-right (recorded, not a live model)"
    assert (label, 0) in rows(answer, "workers", "model", "cost")
    assert (label, 0) in rows(answer, "models", "model", "cost")


def test_a_damaged_session_is_named_and_the_others_are_counted(calc):
    run(calc, NOTHING, check=GREP)
    run(calc, FIX, check=GREP)
    for event in (3, 1):
        calc.write({f".boundline/traces/0001-make-double-right/{event:06}.json": "{"})
        answer = stats(calc)
        assert answer["outcomes"] == {"checked": 1}
        assert rows(answer, "damaged", "session") == [("0001-make-double-right",)]
        shown = calc.boundline("stats").stdout
        assert f"Left out: the session 0001-make-double-right. Event {event} is damaged" in shown


def test_with_no_session(calc):
    assert error(calc.boundline("stats", "--json")) == (2, "workspace_missing")
    calc.boundline("init")
    answer = stats(calc)
    assert (answer["sessions"], answer["outcomes"], answer["workers"]) == (0, {}, [])
    assert "no session yet" in calc.boundline("stats").stdout


def test_agents_are_counted_by_what_they_tell_and_a_run_without_work_credits_nobody(calc):
    without_agents(calc)
    block = json.dumps({"vote": "concern", "summary": "Unsure."})
    stand_in(calc, "claude", FIX + session("claude"))
    stand_in(
        calc,
        "codex",
        prints(
            {"type": "item.completed", "item": {"type": "agent_message", "text": block}},
            {"type": "turn.completed", "usage": {}},
        ),
    )
    flags = ["--worker=claude", f"--check={GREP}", "--council=light_single", "--reviewer=codex"]
    flags.append("--in-place")  # where the host can take over
    assert calc.boundline("run", "Fix it", *flags).exit_code == 3
    calc.boundline("approve")
    assert calc.boundline("run", "--worker=host").exit_code == 0
    answer = stats(calc)
    assert rows(answer, "workers", "worker", "model", "outcomes") == [
        ("claude", "claude-scripted", {"checked": 1})
    ]
    assert rows(answer, "models", "model", "tokens") == [("claude:claude-scripted", 2000)]
    assert answer["tokens_complete"] is False, "the reviewer told nothing"
    assert rows(answer, "guardians", "guardian", "asked") == [("council", 1)]
    validate_events(calc.root)


def test_each_racer_pays_for_itself_and_only_an_accepted_lead_has_won(calc, model):
    configure(calc, PRICES)
    model.scripts = {"idle": [FINISH], "late": [FINISH, EDIT, FINISH]}
    flags = "--model=openai:idle", "--race=openai:late", f"--check={GREP}", "--attempts=2", "--json"
    status = calc.boundline("run", "Make double() right", *flags).json
    answer = stats(calc)
    assert (answer["attempts"], answer["tokens"], answer["cost"]) == (2, status["tokens"], 0.05)
    assert rows(answer, "races", "model", "entered", "wins", "win_rate", "cost", "cost_per_win") == [
        ("openai:late", 2, 1, 0.5, 0.03, 0.03),
        ("openai:idle", 2, 0, 0, 0.02, None),
    ]
    assert rows(answer, "workers", "worker", "model", "outcomes", "attempts", "cost") == [
        ("model", "openai:idle", {"lost": 1}, 2, 0.02),
        ("model", "openai:late", {"checked": 1}, 2, 0.03),
    ]
    assert rows(answer, "guardians", "guardian", "rejected") == [("checks", 2)]
    assert "openai:late 2 1 50% $0.03 $0.03" in " ".join(calc.boundline("stats").stdout.split())


def test_a_racers_unknown_cost_stays_its_own_and_a_revision_is_the_winners(calc, model):
    configure(calc, PRICES)
    model.scripts = {"idle": [FINISH]}
    command = "command:echo 'def double(n): return n * 2' >> calc.py"
    calc.boundline("run", "Fix it", "--model=openai:idle", f"--race={command}", f"--check={GREP}")
    assert calc.boundline("revise", "Once more").exit_code == 0
    answer = stats(calc)
    assert rows(answer, "races", "worker", "wins", "cost", "cost_complete", "cost_per_win") == [
        (command, 1, None, False, None),
        ("model", 0, 0.01, True, None),
    ]
    assert rows(answer, "workers", "worker", "attempts", "cost_complete") == [
        ("command", 2, False),
        ("model", 1, True),
    ]
    assert "1 1 100% unknown unknown" in " ".join(calc.boundline("stats").stdout.split())


def test_an_agent_races_under_the_model_that_it_names(calc):
    without_agents(calc)
    stand_in(calc, "claude", FIX + session("claude"))
    calc.boundline("run", "Fix it", "--worker=command:true", "--race=claude", f"--check={GREP}")
    assert rows(stats(calc), "races", "worker", "model", "wins", "tokens", "tokens_complete") == [
        ("claude", "claude-scripted", 1, 2000, True),
        ("command:true", None, 0, None, False),
    ]


def test_an_examiners_spending_counts(calc, model):
    model.scripts = {"scripted": [EDIT, FINISH], "examiner": [FINISH]}
    run_model(calc, "--examiner=openai:examiner")
    answer = stats(calc)
    assert answer["tokens"] == 1000 * len(model.requests)
    assert ("openai:examiner", ["exam"]) in rows(answer, "models", "model", "roles")


def test_an_agent_that_spent_nothing_makes_no_row(calc):
    idle = AGENT.replace("input_tokens=700, output_tokens=50, cached_tokens=200, cost=COST", "cost=0.0")
    calc.install("acme", idle, "workers.acme")
    calc.boundline("run", "Fix it", "--worker=acme", f"--check={GREP}")
    answer = stats(calc)
    assert (answer["models"], answer["calls"], answer["cost"], answer["cost_complete"]) == ([], 0, 0, True)
