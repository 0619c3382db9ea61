"""The four reasoning profiles, end to end."""

import os
import re
import signal

import pytest
from panel import APPROVE, ask, concluded, finding, opinion, review, revising, seated, tasks
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    call,
    configure,
    error,
    in_checkout,
    messages,
    run,
    run_model,
    wait_for,
)

CONSISTENCY, PAIR = "--profile=bounded_self_consistency", "--profile=independent_pair_review"
SECURITY, REFLEXION = "--profile=heterogeneous_security_review", "--profile=bounded_reflexion"
WRONG = "def double(n):\n    return n * 3\n"
SUM = "def double(n):\n    return n + n\n"
LONG = "def double(n):\n    twice = n * 2\n    return twice\n"
VERSIONS = [f"{FIXED}# Version {number}\n" for number in range(1, 6)]


def source(project):
    return (project.root / "calc.py").read_text()


def by_try(*scripts):
    """The replies to tries that ask side by side, each from its own script."""

    def reply(handler):
        number = re.search(r"Independent try (\d)", handler.asked["messages"][1]["content"])
        handler.answer(scripts[int(number[1]) - 1 if number else 0].pop(0))

    return [reply] * sum(map(len, scripts))


def test_self_consistency_chooses_among_a_programs_patches(calc):
    result = run(calc, revising(LONG, SUM, WRONG), CONSISTENCY)
    assert (result.exit_code, result.json["proof"]) == (0, "proven")
    assert (concluded(result), source(calc)) == (("disagreed", "passed", "low", "warn"), SUM)
    assert "no majority agrees" in messages(result)
    assert "(kept): proven" in calc.boundline("status").stdout
    calc.boundline("undo", "--yes")
    assert source(calc) == BROKEN


def test_each_try_starts_from_the_same_tree_and_leaves_nothing_behind(calc):
    worker = f"""
import os, pathlib
assert pathlib.Path("calc.py").read_text() == {BROKEN!r} and not list(pathlib.Path().glob("try*"))
number = os.environ["BOUNDLINE_CANDIDATE"]
pathlib.Path(f"try{{number}}").mkdir()
pathlib.Path(f"try{{number}}/x.py").write_text("")
pathlib.Path("calc.py").write_text({FIXED!r} if number == "2" else {WRONG!r})
"""
    result = run(calc, worker, CONSISTENCY, check=GREP)
    assert (result.exit_code, result.json["changed"]) == (0, ["calc.py", "try2/x.py"])
    assert [path.name for path in calc.root.glob("try*")] == ["try2"]


def test_when_no_try_passes_the_next_attempt_hears_why(calc):
    result = run(calc, revising(WRONG, WRONG, WRONG, FIXED), CONSISTENCY, attempts=2)
    assert (result.exit_code, source(calc), len(tasks(calc))) == (0, FIXED, 6)
    assert "test_five" in tasks(calc)[3]


def test_self_consistency_chooses_among_a_models_plans_and_patches(calc, model):
    one = call("submit_plan", steps=[{"intent": "Fix double.", "files": ["calc.py"]}])
    two = call("submit_plan", steps=[{"intent": "Look."}, {"intent": "Fix."}])
    wrong = call("edit_file", path="calc.py", old="n + 2", new="n * 3")
    model.replies = [two, one, one, *by_try([wrong, FINISH], [EDIT, FINISH], [call("give_up", reason="No.")])]
    result = run_model(calc, CONSISTENCY, "--planner=model", check=GREP)
    assert (result.exit_code, source(calc), len(result.json["steps"])) == (0, FIXED, 1)
    assert [(each["on"], each["outcome"]) for each in result.json["opinions"]] == [
        ("the plan", "converged"),
        ("step 1", "selected"),
    ]
    assert not any("n * 3" in said and "Independent try" in said for said in model.asked("scripted"))


def test_a_profiles_limit_ends_the_tries(calc, model):
    model.replies = [EDIT, FINISH] * 3
    configure(calc, "reasoning = {max_calls = 3, candidates = 2, paths = ['calc.py']}")
    result = run_model(calc, CONSISTENCY, check=GREP)
    assert (result.exit_code, source(calc), len(model.requests)) == (0, FIXED, 3)
    assert concluded(result) == ("unconfirmed", "degraded", "medium", "warn")
    assert opinion(result)["basis"][-1].endswith("tokens, reached.")


def test_a_degraded_opinion_can_be_made_to_gate(calc, model):
    model.replies = [EDIT, FINISH]
    configure(calc, "reasoning = {max_calls = 2, allow_degraded = false, paths = ['calc.py']}")
    result = run_model(calc, CONSISTENCY, check=GREP)
    assert (result.exit_code, concluded(result)) == (3, ("unconfirmed", "failed", "low", "gate"))
    calc.boundline("approve")
    assert (calc.boundline("run").exit_code, source(calc), len(model.requests)) == (0, FIXED, 2)


def test_a_run_killed_between_tries_repeats_none(calc):
    held = calc.home / "held"
    worker = revising(FIXED, LONG, LONG)
    stall = f"grep -q twice calc.py && [ ! -e {held} ] && touch {held} && sleep 3; {GREP}"
    with calc.start(
        "run", "Make double() right", calc.worker(worker), f"--check={stall}", CONSISTENCY
    ) as process:
        wait_for(held.exists)
        os.kill(process.pid, signal.SIGKILL)
    assert (calc.boundline("run").exit_code, source(calc), len(tasks(calc))) == (0, LONG, 3)


def test_the_host_makes_its_tries_in_turn(calc):
    configure(calc, "reasoning.candidates = 2")
    calc.boundline("run", "Make double() right", "--worker=host", f"--check={GREP}", CONSISTENCY)
    calc.write({"calc.py": WRONG})
    assert (calc.boundline("run").exit_code, source(calc)) == (3, BROKEN)
    calc.write({"calc.py": FIXED})
    result = calc.boundline("run", "--json")
    assert (result.exit_code, opinion(result)["outcome"], source(calc)) == (0, "selected", FIXED)


def test_a_try_that_is_too_large_to_leave_its_checkout_loses(calc):
    configure(calc, "max_file_mb = 1")
    large = "import os\nif os.environ['BOUNDLINE_CANDIDATE'] == '1': open('big', 'w').write('x' * 2_000_000)"
    result = run(calc, f"{FIX}\n{large}", CONSISTENCY, "--in-place", check=GREP)
    assert (result.exit_code, result.json["changed"]) == (0, ["calc.py"])
    assert "`max_file_mb` is too low for big" in opinion(result)["basis"][0]


@pytest.mark.parametrize(("zone", "calls"), [("red", 2), ("restricted", 0)])
def test_a_listed_zone_holds_for_a_profile(calc, model, zone, calls):
    configure(calc, f'review.zones.{zone} = ["calc.py"]')
    result = run(calc, FIX, PAIR, *seated(model, *"AA"), check=GREP)
    assert (result.exit_code, len(model.requests)) == (3, calls)


@pytest.mark.parametrize("profile", [CONSISTENCY, REFLEXION])
def test_reviewers_that_the_profile_has_no_seat_for_sit_as_a_council(calc, model, profile):
    result = run(calc, FIX, profile, *seated(model, *"ABB"), check=GREP)
    assert (result.exit_code, opinion(result)["by"]) == (1, "council")


@pytest.mark.parametrize(
    ("rules", "versions", "tries"),
    [
        ('paths = ["src/"]', [FIXED], 1),
        ('paths = ["calc.py"]', [FIXED], 3),
        ('when = ["high_risk_change"]', [FIXED], 1),
        ('when = ["validation_failed"]', [WRONG, FIXED], 4),
    ],
)
def test_a_profile_is_active_only_where_its_rules_say(calc, rules, versions, tries):
    configure(calc, f"reasoning.{rules}")
    result = run(calc, revising(*versions), CONSISTENCY, attempts=2)
    assert (result.exit_code, len(tasks(calc))) == (0, tries)
    assert opinion(result)["outcome"] == ("inactive" if tries == 1 else "converged")


def test_an_earlier_attempts_files_keep_a_profile_active(calc):
    configure(calc, 'reasoning.paths = ["calc.py"]')
    worker = f"import os\nif os.environ['BOUNDLINE_ATTEMPT'] == '1': open('calc.py', 'w').write({FIXED!r})"
    worker += "\nelse: open('done.py', 'w')"
    result = run(calc, worker, CONSISTENCY, check="test -e done.py", attempts=2)
    assert (opinion(result)["outcome"], result.json["steps"][0]["attempts"]) == ("converged", 2)


def test_an_inactive_profile_asks_no_reviewer(calc, model):
    configure(calc, 'reasoning.paths = ["billing/"]')
    result = run(calc, FIX, PAIR, *seated(model, *"BB"), check=GREP)
    assert (result.exit_code, opinion(result)["outcome"], model.requests) == (0, "inactive", [])


@pytest.mark.parametrize(
    ("votes", "exit_code", "expected", "calls"),
    [
        ("AAB", 0, ("converged", "passed", "medium"), 2),
        ("ABB", 1, ("adjudicated", "passed", "medium"), 3),
        ("BB", 1, ("rejected", "passed", "medium"), 2),
        ("AB", 3, ("disagreed", "passed", "low"), 2),
        ("A-", 3, ("escalated", "failed", "low"), 3),
    ],
)
def test_pair_review(calc, model, votes, exit_code, expected, calls):
    calc.write({"calc.py": FIXED})
    result = ask(calc, PAIR, *seated(model, *votes))
    found = tuple(result.json[key] for key in ("outcome", "independence", "confidence"))
    assert (result.exit_code, found, len(model.requests)) == (exit_code, expected, calls)


def test_a_run_shows_how_its_pair_was_adjudicated(calc, model):
    result = run(calc, FIX, PAIR, *seated(model, *"ABA"), check=GREP)
    assert (result.exit_code, concluded(result)) == (0, ("adjudicated", "passed", "medium", "none"))
    for command in ("status", "inspect"):
        assert "independent_pair_review on the change: adjudicated" in calc.boundline(command).stdout


def test_a_pair_needs_two_models(calc, model):
    assert error(run_model(calc, PAIR)) == (2, "council_unavailable")
    assert error(run_model(calc, PAIR, *["--reviewer=openai:r1"] * 2)) == (2, "council_not_independent")
    assert model.requests == []


def test_reviewers_are_held_to_the_profiles_limit_until_it_is_raised(calc, model):
    configure(calc, "reasoning.max_tokens = 100")
    result = run(calc, FIX, PAIR, *seated(model, *"AA"), check=GREP)
    assert (result.exit_code, opinion(result)["independence"], model.requests) == (3, "failed", [])
    calc.boundline("config", "set", "reasoning.max_tokens", "100000")
    assert calc.boundline("run").exit_code == 0


def vendors(model, *votes):
    seated(model, *votes)
    names = [f"vendor{n}/r{n}" for n in range(1, len(votes) + 1)]
    model.scripts = {name: model.scripts[name.partition("/")[2]] for name in names}
    return [f"--reviewer=openai:{name}" for name in names]


@pytest.mark.parametrize(
    ("votes", "exit_code", "outcome"),
    [("AA", 0, "converged"), ("AAB", 1, "rejected"), ("AC", 3, "disagreed")],
)
def test_security_review_where_any_block_is_a_veto(calc, model, votes, exit_code, outcome):
    calc.write({"calc.py": FIXED})
    result = ask(calc, SECURITY, *vendors(model, *votes))
    assert (result.exit_code, result.json["outcome"]) == (exit_code, outcome)
    assert result.json["independence"] == "passed"


def test_security_reviewers_are_given_the_scanners_findings(calc, model):
    calc.write({"calc.py": FIXED, "tool.py": "import subprocess\n\nsubprocess.call(input(), shell=True)\n"})
    calc.boundline("review", SECURITY, f"--check={GREP}", *vendors(model, *"AA"))
    for number in (0, 1):
        scanned = model.said(number).partition("# The scanners")[2].partition("# The change")[0]
        assert ("bandit, secrets" in scanned, "shell=True" in scanned, "tool.py:3" in scanned) == (True,) * 3


def test_security_reviewers_from_one_provider_warn_or_are_refused(calc, model):
    flags = [SECURITY, *seated(model, *"AA")]
    result = run(calc, FIX, *flags, check=GREP)
    assert (result.exit_code, concluded(result)) == (0, ("converged", "degraded", "medium", "warn"))
    configure(calc, "reasoning.allow_degraded = false")
    assert error(calc.boundline("review", *flags, "--json")) == (2, "council_not_independent")


def test_security_reserves_are_taken_from_different_providers(calc, model):
    calc.write({"calc.py": FIXED})
    model.scripts = {name: [APPROVE] for name in ("a/one", "a/two", "b/three")}
    configure(calc, f"review.reserves = {[f'openai:{name}' for name in model.scripts]}")
    result = ask(calc, SECURITY)
    assert [vote["reviewer"] for vote in result.json["votes"]] == ["openai:a/one", "openai:b/three"]


@pytest.mark.parametrize(
    ("votes", "exit_code", "expected", "versions"),
    [
        ("BCA", 0, ("converged", "passed", "medium", "none"), 3),
        ("C", 0, ("exhausted", "passed", "low", "warn"), 3),
        ("B", 3, ("exhausted", "passed", "low", "gate"), 3),
        ("-", 3, ("escalated", "failed", "low", "gate"), 1),
    ],
)
def test_reflexion(calc, model, votes, exit_code, expected, versions):
    result = run(calc, revising(*VERSIONS), REFLEXION, *seated(model, votes), check=GREP, attempts=9)
    assert (result.exit_code, concluded(result), (in_checkout(calc) / "calc.py").read_text()) == (
        exit_code,
        expected,
        VERSIONS[versions - 1],
    )


def test_with_no_other_model_the_worker_is_its_own_critic(calc, model):
    wish = review("concern", finding("Say what it returns.", "warning"))
    documented = call("edit_file", path="calc.py", old="(n):", new='(n):\n    """Twice n."""')
    model.replies = [EDIT, FINISH, wish, documented, FINISH, APPROVE]
    result = run_model(calc, REFLEXION, check=GREP, attempts=3)
    assert (result.exit_code, concluded(result)) == (0, ("converged", "passed", "medium", "none"))
    assert ("Say what it returns." in model.said(3), "Twice n." in source(calc)) == (True, True)


def test_the_revisions_are_capped_by_an_option_and_by_the_attempts(calc, model):
    configure(calc, "options.reasoning_profiles.bounded_reflexion.revisions = 4")
    result = run(calc, revising(*VERSIONS), REFLEXION, *seated(model, "C"), check=GREP, attempts=4)
    assert (result.exit_code, opinion(result)["admission"], len(tasks(calc))) == (0, "warn", 4)


def test_a_profile_and_a_council_both_have_their_say(calc, model):
    result = run(calc, FIX, REFLEXION, "--council=yellow_pair", *seated(model, *"AA"), check=GREP)
    assert [each["by"] for each in result.json["opinions"]] == ["bounded_reflexion", "council"]


def test_an_unknown_profile_is_refused_before_any_work(calc):
    result = run(calc, FIX, "--profile=bounded_reflection")
    assert (error(result), source(calc)) == ((2, "plugin_unknown"), BROKEN)
    assert "bounded_reflexion" in result.json["error"]["message"]
