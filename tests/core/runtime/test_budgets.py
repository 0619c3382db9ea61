import pytest
from support import EDIT, FINISH, FIX, GREP, call, configure, ending, events, run, run_model

NOTES = [call("create_file", path=f"{n}.txt", content="note") for n in range(30)]
PRICE = 'prices = [{ model = "openai:scr*", input = 100, output = 100 }]'  # ten cents for each reply


def test_money_is_one_ledger_across_runs_and_a_reply_is_capped_to_what_is_left(calc, model):
    configure(calc, PRICE)
    model.replies = list(NOTES)
    first = run_model(calc, "--max-cost=1", check=GREP)
    assert ending(first) == (4, "blocked", "cost_budget")
    assert (first.json["budget"]["cost"]["spent"], len(model.requests)) == (0.9, 9)
    assert 1000 <= model.requests[-1]["max_tokens"] <= 1100
    assert (calc.boundline("run").exit_code, len(model.requests)) == (4, 9)
    assert "$0.90 of $1.00; 9 of 5,000 calls" in calc.boundline("status").stdout

    model.replies = [EDIT, FINISH]
    raised = calc.boundline(*first.json["next_command"].split()[1:], "--json")
    assert (raised.exit_code, raised.json["budget"]["cost"]["spent"]) == (0, 1.1)


def test_an_unknown_price_is_not_zero(calc, model):
    model.replies = list(NOTES)
    cost = run_model(calc, "--max-calls=2", check=GREP).json["budget"]["cost"]
    assert (cost["spent"], cost["unpriced_tokens"]) == (None, 2000)
    assert "cost unknown" in calc.boundline("status").stdout
    assert ending(calc.boundline("run", "--max-calls=9", "--max-cost=0.25", "--json"))[2] == "price_unknown"
    configure(calc, PRICE)
    result = calc.boundline("run", "--json")
    assert (ending(result)[2], result.json["budget"]["cost"]["spent"]) == ("cost_budget", 0.2)


def test_each_role_has_its_model_and_its_published_price(calc, model):
    model.replies = [call("submit_plan", steps=[{"intent": "Fix it"}]), EDIT, FINISH]
    flags = "--planner=model", "--planning-model=openai:gpt-4o", "--model=openai:gpt-4o-mini"
    result = run_model(calc, *flags, check=GREP)
    assert [request["model"] for request in model.requests] == ["gpt-4o", "gpt-4o-mini", "gpt-4o-mini"]
    dollars = (900 * 2.5 + 100 * 10 + 2 * (900 * 0.15 + 100 * 0.6)) / 1e6
    assert result.json["budget"]["cost"]["spent"] == pytest.approx(dollars)


def test_retries_are_calls_and_a_useless_reply_is_paid_for(calc, model):
    model.replies = [lambda handler: handler.send(200, {"choices": []})] * 9
    result = run_model(calc, "--max-calls=2", check=GREP)
    assert (ending(result)[2], len(model.requests)) == ("call_budget", 2)
    assert result.json["tokens"] > 1000


def test_the_clock_stops_a_worker_and_is_remembered(calc):
    mark = str(calc.home / "mark")
    slow = f"import os, time\nif not os.path.exists({mark!r}): open({mark!r}, 'w'); time.sleep(100)"
    first = run(calc, slow + FIX, "--max-minutes=0.05", check=GREP)
    assert ending(first) == (4, "blocked", "time_budget")
    again = calc.boundline("run", "--json")
    assert again.json["budget"]["minutes"]["spent"] >= first.json["budget"]["minutes"]["spent"] >= 0.05
    assert len(events(calc, "attempt.started")) == 1
    assert calc.boundline("run", "--max-minutes=5").exit_code == 0


def test_fresh_attempts_come_out_of_the_sessions_budget(calc):
    assert run(calc, "", "--max-attempts=2", check=GREP).exit_code == 1
    assert calc.boundline("run").exit_code == 1
    result = calc.boundline("run", "--json")
    assert (ending(result)[2], result.json["budget"]["attempts"]) == (
        "attempt_budget",
        {"spent": 2, "limit": 2},
    )


def test_a_run_stops_before_a_step_too_many(calc):
    calc.write({"plan.toml": 'steps = ["One", "Two"]'})
    calc.boundline("init", f"--check={GREP}")
    calc.boundline("goal", "Fix it")
    calc.boundline("plan", "--from=plan.toml", calc.worker(FIX))
    result = calc.boundline("run", "--max-steps=1", "--json")
    assert (ending(result)[2], [step["outcome"] for step in result.json["steps"]]) == (
        "step_budget",
        ["passed", "pending"],
    )
    assert calc.boundline("run", "--max-steps=2").exit_code == 0
