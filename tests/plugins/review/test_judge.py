"""The judge: as a command, as a guardian, and behind a rule in plain language."""

import re

import pytest
from panel import GIBBERISH, revising, tasks
from support import BROKEN, FIX, FIXED, GREP, call, configure, error, messages, run

from boundline_core.api import BoundlineError
from boundline_plugins._shared.prompts.excerpts import Excerpt, Material, Row
from boundline_plugins.review.judge.rubrics import read_rubrics

CODE = ("correctness", "safety", "clarity", "economy")
PLAN = ("coverage", "order", "proof", "economy")
OWN = """
[rubrics.api]
pass_mark = 4

[rubrics.api.criteria]
naming = "Do the names say what they do?"
errors = { question = "Are errors explained?", weight = 3 }
"""


def scores(*values, names=CODE, quote="return n * 2"):
    entries = [
        {"criterion": name, "evidence": [quote], "reason": f"On {name}.", "score": value}
        | ({"suggestion": f"Improve {name}."} if value < 5 else {})
        for name, value in zip(names, values, strict=True)
    ]
    return call("submit_scores", scores=entries)


def prefers(side):
    criteria = [{"criterion": name, "better": side} for name in CODE]
    return call("submit_preference", reason="It reads better.", criteria=criteria, better=side)


def judge(project, *flags):
    return project.boundline("judge", "--model=openai:judge", *flags, "--json")


def verdict(result):
    return result.exit_code, result.json["verdict"]


@pytest.fixture
def changed(calc):
    calc.write({"calc.py": FIXED})
    return calc


@pytest.mark.parametrize(
    ("values", "mean", "expected"),
    [
        ((5, 4, 3, 3), 4.14, (0, "passed")),
        ((3, 3, 5, 4), 3.43, (1, "failed")),
        ((5, 5, 5, 1), 4.43, (1, "failed")),
    ],
)
def test_a_weighted_mean_and_a_floor_decide(changed, model, values, mean, expected):
    model.scripts["judge"] = [scores(*values)]
    result = judge(changed, "--goal=Make double() right")
    assert (verdict(result), result.json["score"]) == (expected, mean)
    assert result.json["scores"][0]["evidence"] == [{"quote": "return n * 2", "path": "calc.py", "line": 2}]
    assert result.json["suggestions"][0] == f"Improve {CODE[values.index(min(values))]}."
    assert ("Make double() right" in model.said(0), "edge cases" in model.said(0)) == (True, True)


@pytest.mark.parametrize(
    ("quote", "is_found"),
    [
        *((quote, False) for quote in ("return n << 1", "", "e", "return n * 2\nmade_up()")),
        *((quote, True) for quote in ("    2 +  return n*2", "`return n * 2`", "calc.py:2: return n * 2")),
    ],
)
def test_a_quotation_counts_only_if_it_is_really_there(quote, is_found):
    rows = [Row(1, " ", "def double(n):"), Row(2, "+", "    return n * 2")]
    place = Material([Excerpt("calc.py", "changed", rows)]).locate(quote)
    assert place == (("calc.py", rows[1]) if is_found else None)


def test_a_high_score_needs_evidence_and_reflection_calibrates_it(changed, model):
    model.replies = [scores(5, 2, 5, 5, quote="made up"), scores(2, 4, 3, 3)]
    result = judge(changed)
    assert [(each["first_score"], each["score"]) for each in result.json["scores"]] == [
        (3, 2),
        (2, 4),
        (3, 3),
        (3, 3),
    ]
    assert "quoted, but not there: made up" in model.last_said(1)
    assert result.json["reflected"]


def test_a_useless_reflection_is_reported(changed, model):
    model.scripts["judge"] = [scores(4, 4, 4, 4), GIBBERISH]
    result = judge(changed)
    assert (verdict(result), result.json["reflected"]) == ((0, "passed"), False)


@pytest.mark.parametrize(
    "reply", [GIBBERISH, scores(9, 9, 9, 9), scores(5, names=["correctness"]), scores(0, 5, 5, 5)]
)
def test_gibberish_is_no_score(changed, model, reply):
    model.scripts["judge"] = [reply]
    assert (verdict(judge(changed)), len(model.requests)) == ((3, "undecided"), 2)


def test_a_teams_rubric_by_name_or_from_a_file_however_it_was_saved(changed, model):
    text = "\ufeff" + OWN.replace("\n", "\r\n")
    model.scripts["judge"] = [scores(5, 3, names=["naming", "errors"])]
    for name in (".boundline/guardians/team.toml", "Mine.TOML"):
        (changed.root / name).parent.mkdir(parents=True, exist_ok=True)
        (changed.root / name).write_bytes(text.encode())
    for name in ("api", "Mine.TOML"):
        result = judge(changed, f"--rubric={name}", "calc.py")
        assert (verdict(result), result.json["score"]) == ((1, "failed"), 3.5)
    assert "- errors: Are errors explained?" in model.said(0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[rubrics.api]\npass_mark = 4", "criteria"),
        ("[rubrics.api]\npassmark = 4\ncriteria.a = 'Good?'", "pass_mark"),
        ("[rubrics.api]\npass_mark = 9\ncriteria.a = 'Good?'", "pass_mark"),
        ("[rubrics.api.criteria]\na = ' '", "blank"),
        ("[rubrics.api.criteria]\na = {question = 'Good?', weight = 0}", "weight"),
        ("[rubrics.api.criteria]", "criteria"),
        ("[rubrics.goal.criteria]\na = 'Good?'", "taken"),
        ("rubrics = 3", "not a table"),
        ("[rubrics", "not valid TOML"),
    ],
)
def test_a_bad_rubric_is_refused_with_its_cause(text, cause):
    with pytest.raises(BoundlineError, match=cause) as refusal:
        read_rubrics({"bad.toml": text})
    assert refusal.value.code == "input_invalid"


def test_a_rubric_is_drawn_from_the_goal_without_seeing_the_work(changed, model):
    drawn = call("submit_rubric", criteria=[{"name": "doubles", "question": "Does it double?"}])
    model.scripts["judge"] = [drawn, scores(5, names=["doubles"])]
    result = judge(changed, "--rubric=goal", "--goal=Make double() right")
    assert (verdict(result), list(result.json["rubric"]["criteria"])) == ((0, "passed"), ["doubles"])
    assert ("Make double() right" in model.said(0), "n * 2" in model.said(0)) == (True, False)


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--rubric=goal"], "goal_missing"),
        (["--rubric=nonesuch"], "rubric_unknown"),
        (["--rubric=none.toml"], "input_invalid"),
        (["missing.py"], "input_invalid"),
        ([".env"], "input_invalid"),
        (["vault/x.py"], "input_invalid"),
        (["empty.py"], "input_invalid"),
        (["blob"], "input_invalid"),
        (["calc.py", "wide.py"], "input_too_large"),
    ],
)
def test_bad_input_costs_no_token(changed, model, flags, code):
    changed.write({".env": "A=b\n", "empty.py": "", "blob": "\0", "wide.py": "x = 1\n" * 32_000})
    changed.write({"vault/x.py": "x = 1\n", "none.toml": "version = 1\n"})
    configure(changed, 'review.zones.restricted = ["vault/"]')
    assert (error(judge(changed, *flags)), model.requests) == ((2, code), [])


def test_with_no_model_the_judge_says_how_to_name_one(changed):
    assert error(changed.boundline("judge", "--json")) == (2, "model_missing")


def test_long_work_gets_its_lowest_score_and_cannot_pass_unread(changed, model):
    changed.write({"long.py": "".join(f"value_{n} = {n}\n" for n in range(400))})
    configure(changed, "context_window = 4000")

    def by_part(handler):
        shown = handler.asked["messages"][1]["content"]
        values = (4, 0, 2, 5) if "value_399" in shown else (5, 5, 5, 5)
        handler.answer(scores(*values, quote=re.search("value_.*", shown)[0]))

    model.scripts["judge"] = [by_part]
    assert [each["score"] for each in judge(changed, "long.py").json["scores"]] == [4, 5, 2, 5]
    configure(changed, "review.max_parts = 1")
    assert verdict(judge(changed, "long.py")) == (3, "undecided")


def test_the_sessions_plan_is_judged_against_its_goal(calc, model):
    calc.boundline("init")
    calc.write({"brief.md": "Mind the negatives.\n"})
    calc.boundline("goal", "Make double() right", "--brief=brief.md")
    assert error(judge(calc, "--plan")) == (2, "plan_missing")
    calc.boundline("plan", "--planner=direct", calc.worker(FIX), f"--check={GREP}")
    model.scripts["judge"] = [scores(4, 4, 4, 4, names=PLAN, quote="Step 1: Make double() right")]
    result = judge(calc, "--plan")
    assert (verdict(result), result.json["score"], result.json["rubric"]["name"]) == (
        (0, "passed"),
        4,
        "plan",
    )
    assert "Mind the negatives." in model.said(0)


def test_a_mere_move_can_pass(calc, model):
    (calc.root / "calc.py").rename(calc.root / "maths.py")
    model.scripts["judge"] = [scores(5, 5, 5, 5)]
    assert verdict(judge(calc)) == (0, "passed")


def test_no_judge_is_shown_a_restricted_path(changed, model):
    configure(changed, 'review.zones.restricted = ["vault/"]')
    changed.write({"vault/x.py": "combination = 1\n"})
    model.scripts["judge"] = [scores(5, 5, 5, 5)]
    assert (verdict(judge(changed)), "combination" in model.said(0)) == ((3, "undecided"), False)


def test_a_rubric_that_the_change_adds_needs_new_rules(calc, model):
    calc.write({".boundline/guardians/team.toml": "version = 1\n"})
    calc.commit()
    calc.write({".boundline/guardians/team.toml": OWN, "calc.py": FIXED})
    assert "needs --new-rules" in judge(calc, "--rubric=api").json["error"]["message"]
    model.scripts["judge"] = [scores(5, 5, names=["naming", "errors"])]
    assert verdict(judge(calc, "--rubric=api", "--new-rules")) == (0, "passed")


@pytest.fixture
def pair(calc):
    calc.write({"old.py": BROKEN, "new.py": FIXED})
    return calc


def test_a_judge_that_always_prefers_the_first_yields_a_tie(pair, model):
    model.scripts["judge"] = [prefers("first")]
    result = judge(pair, "old.py", "new.py")
    assert (result.exit_code, result.json["winner"], result.json["consistent"]) == (0, "tie", False)
    assert set(result.json["criteria"].values()) == {"tie"}
    assert sorted(said.index("n + 2") < said.index("n * 2") for said in model.asked("judge")) == [False, True]


@pytest.mark.parametrize(("files", "winner"), [(("old.py", "new.py"), "b"), (("new.py", "old.py"), "a")])
def test_a_preference_that_holds_in_both_orders_wins(pair, model, files, winner):
    def for_the_fixed(handler):
        shown = handler.asked["messages"][1]["content"]
        handler.answer(prefers("first" if shown.index("n * 2") < shown.index("n + 2") else "second"))

    model.scripts["judge"] = [for_the_fixed]
    result = judge(pair, *files)
    assert (result.json["winner"], result.json["consistent"]) == (winner, True)
    assert "new.py" not in model.said(0)
    assert "new.py is better" in result.json["summary"]


def test_a_comparison_with_no_answer_is_undecided(pair, model):
    model.scripts["judge"] = [GIBBERISH]
    assert verdict(judge(pair, "old.py", "new.py")) == (3, "undecided")


@pytest.fixture
def judged(calc, model):
    configure(calc, 'routes.review = "openai:judge"')
    return calc


def test_the_guardian_sends_low_scores_back_with_suggestions(judged, model):
    model.replies = [scores(2, 4, 4, 4)] * 2 + [scores(5, 4, 4, 4)] * 2
    result = run(judged, revising(FIXED, f"{FIXED}# Better.\n"), "--guardian=judge", check=GREP, attempts=2)
    assert (result.exit_code, len(model.requests)) == (0, 4)
    assert (
        "It scores 2 of 5 for correctness. On correctness. (calc.py:2) Improve correctness."
        in tasks(judged)[1]
    )


def test_the_guardian_scores_the_same_work_once_and_failing_work_never(judged, model):
    model.replies = [scores(1, 1, 1, 1)] * 2 + [scores(5, 5, 5, 5)] * 2
    result = run(judged, revising(f"{BROKEN}#\n", FIXED), "--guardian=judge", check=GREP, attempts=3)
    assert (result.exit_code, len(model.requests)) == (1, 2)


def test_a_guardian_with_no_score_leaves_it_to_a_person(judged, model):
    model.scripts["judge"] = [GIBBERISH]
    assert run(judged, FIX, "--guardian=judge", check=GREP).exit_code == 3
    judged.boundline("approve")
    assert judged.boundline("run").exit_code == 0


def test_the_guardian_can_refuse_a_plan(judged, model):
    configure(judged, 'options.guardians.judge.plan_rubric = "plan"')
    model.scripts["judge"] = [scores(1, 3, 3, 3, names=PLAN)]
    result = run(judged, FIX, "--guardian=judge", check=GREP)
    assert (result.exit_code, result.json["reason"]) == (1, "plan_rejected")
    assert (judged.root / "calc.py").read_text() == BROKEN


def test_the_guardian_is_refused_before_the_work_if_it_has_no_model(calc):
    assert run(calc, FIX, "--guardian=judge", check=GREP).exit_code == 2
    assert (calc.root / "calc.py").read_text() == BROKEN


RULE = '[rules.plain]\npaths = "*.py"\njudge = "Every function says what it returns."\n'
KEPT = call("submit_breaches", breaches=[])


def breach(*quotes):
    return call("submit_breaches", breaches=[{"quote": quote, "why": "It does not say."} for quote in quotes])


@pytest.fixture
def ruled(judged):
    judged.write({".boundline/guardians/team.toml": RULE + OWN})
    judged.commit()
    return judged


def test_a_rule_in_plain_language_is_a_guardian(ruled, model):
    ruled.write({"calc.py": FIXED, "notes.txt": "Out of its reach.\n"})
    model.replies = [breach("return n * 2", "an invented line"), KEPT]
    result = ruled.boundline("check", "--only", "--guardian=rules", "--json")
    (found,) = result.json["findings"]
    assert (result.exit_code, found["rule"], found["path"], found["line"]) == (1, "plain", "calc.py", 2)
    assert ("Every function says" in model.said(0), "Out of its reach" in model.said(0)) == (True, False)
    assert ruled.boundline("check", "--only", "--guardian=rules").exit_code == 0


def test_a_rule_asks_no_model_about_other_paths(ruled, model):
    ruled.write({"notes.txt": "Out of its reach.\n"})
    assert (ruled.boundline("check", "--only", "--guardian=rules").exit_code, model.requests) == (0, [])


@pytest.mark.parametrize("quote", ["a line that is not there", "def double(n):"])
def test_a_breach_that_is_not_in_the_change_is_no_ruling(ruled, model, quote):
    ruled.write({"calc.py": FIXED})
    model.scripts["judge"] = [breach(quote)]
    result = ruled.boundline("check", "--only", "--guardian=rules", "--json")
    assert (result.exit_code, "gave no ruling" in messages(result)) == (3, True)


def test_with_no_ruling_a_person_decides(ruled, model):
    model.scripts["judge"] = [GIBBERISH]
    result = run(ruled, FIX, check=GREP)
    assert (result.exit_code, "gave no ruling" in messages(result)) == (3, True)
    ruled.boundline("approve")
    assert (ruled.boundline("run").exit_code, len(model.requests)) == (0, 2)


@pytest.mark.parametrize(
    ("guardian", "reply"), [("rules", breach("return n * 2")), ("judge", scores(1, 1, 1, 1))]
)
def test_what_went_unread_is_named_beside_any_other_finding(ruled, model, guardian, reply):
    ruled.write({"calc.py": FIXED, "blob.py": "\0"})
    model.scripts["judge"] = [reply]
    found = ruled.boundline("check", "--only", f"--guardian={guardian}", "--json").json["findings"]
    assert [each["severity"] for each in found if "blob.py" in each["message"]] == ["risk"]


def test_a_rule_reads_the_lock_file_that_it_names_and_says_what_it_may_not(judged, model):
    judged.write({".boundline/guardians/team.toml": RULE.replace('"*.py"', '["uv.lock", "secrets.yaml"]')})
    judged.commit()
    judged.write({"uv.lock": "left-pad = 1\n", "secrets.yaml": "a: b\n"})
    model.replies = [KEPT]
    result = judged.boundline("check", "--only", "--guardian=rules", "--json")
    assert ("left-pad" in model.said(0), "not applied to secrets.yaml" in messages(result)) == (True, True)
