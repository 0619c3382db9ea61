"""Resuming an agent's conversation, with stand-ins. `nox -s agents` runs the real ones."""

from types import SimpleNamespace

import pytest
from standins import CONVERSATION, prints, session, stand_in, starts, without_agents
from support import FIX, FIXED, GREP, UNITTEST, configure, ending, events, writes

from boundline_core import api
from boundline_core.api import Finding, Task
from boundline_plugins.workers.agents import conversations
from boundline_plugins.workers.agents.conversations import Setup, TurnEnded
from boundline_plugins.workers.agents.dialects import DIALECTS
from boundline_plugins.workers.agents.presets import Options, preset_of
from boundline_plugins.workers.agents.report import Report, Totals

WRONG = writes({"calc.py": FIXED.replace("2", "3")})
HEADING = writes({"calc.py": f"# Arithmetic.\n{FIXED}"})
LOGGED_OUT = prints(
    {"type": "thread.started", "thread_id": CONVERSATION},
    {"type": "turn.failed", "error": {"message": "401 Unauthorized"}},
)


@pytest.fixture
def calc(calc):
    without_agents(calc)
    return calc


def run(project, worker, *flags, check=GREP):
    return project.boundline("run", "Fix it", f"--worker={worker}", f"--check={check}", *flags, "--json")


def codex_total(tokens):
    ended = {"type": "turn.completed", "usage": {"input_tokens": tokens}}
    return prints({"type": "thread.started", "thread_id": CONVERSATION}, ended)


def test_a_retry_and_each_revision_are_told_only_what_is_new_and_billed_once(calc):
    turns = enumerate([WRONG, FIX, HEADING, FIX], 1)
    stand_in(calc, "codex", *(edit + codex_total(1000 * number) for number, edit in turns))
    assert "codex resumes its conversation" in run(calc, "codex").stderr
    calc.boundline("revise", "Add a heading")
    result = calc.boundline("revise", "Take it out again", "--json")

    first, retry, _, revision = starts(calc, "codex")
    assert retry["argv"] == revision["argv"] == [*first["argv"], "resume", CONVERSATION, "-"]
    assert "--ephemeral" not in first["argv"]
    assert "# From the repository" in first["task"]
    assert "# From the repository" not in retry["task"]
    assert "Why attempt 1 was not accepted" in retry["task"]
    assert "Take it out again" in revision["task"]
    assert "Add a heading" not in revision["task"]
    assert result.json["tokens"] == 4000


def test_the_round_for_proof_resumes_and_the_next_turn_hears_that_it_was_taken_back(calc):
    turns = [HEADING, writes({"calc.py": "broken"}), FIX]
    calc.write({"calc.py": f"{FIXED}\n\ndef unused():\n    return 1\n"})
    calc.commit()
    stand_in(calc, "gemini", *(edit + session("gemini") for edit in turns))
    run(calc, "gemini", check=UNITTEST)
    calc.boundline("revise", "No heading", "--attempts=1")
    _, proof, revision = starts(calc, "gemini")
    assert proof["argv"][-2:] == ["--resume", CONVERSATION]
    assert "# What is missing" in proof["task"]
    assert "were taken back" in revision["task"]


def test_a_lost_conversation_costs_no_attempt_and_is_not_tried_again_after_a_pause(calc):
    lost = "sys.exit('no rollout found')"
    stand_in(calc, "codex", WRONG + session("codex"), lost, LOGGED_OUT, FIX + session("codex"))
    paused = run(calc, "codex", "--attempts=2")
    assert "starts afresh: it could not resume its conversation" in paused.stderr
    assert ending(calc.boundline("run", "--json"))[:2] == (0, "completed")
    assert ["resume" in start["argv"] for start in starts(calc, "codex")] == [False, True, False, False]
    assert "# From the repository" in starts(calc, "codex")[-1]["task"]
    assert len(events(calc, "attempt.started")) == 2


def test_a_paused_turn_is_resumed_again_unless_the_setup_has_changed_meanwhile(calc):
    stand_in(calc, "codex", WRONG + session("codex"), LOGGED_OUT, LOGGED_OUT, FIX + session("codex"))
    assert ending(run(calc, "codex"))[2] == "agent_logged_out"
    calc.boundline("run")
    result = calc.boundline("run", "--worker=codex:gpt-5", "--json")
    _, paused, again, changed = starts(calc, "codex")
    assert (again["argv"], again["task"]) == (paused["argv"], paused["task"])
    assert "resume" not in changed["argv"]
    assert "starts afresh: its model or its command has changed" in result.stderr
    assert ending(result)[:2] == (0, "completed")
    assert len(events(calc, "attempt.started")) == 2


def test_with_no_flag_to_resume_the_agent_keeps_nothing(calc):
    configure(calc, 'options.workers.claude.resume_flag = ""')
    stand_in(calc, "claude", WRONG + session("claude"), FIX + session("claude"))
    assert "resume_flag` gives no way to resume" in run(calc, "claude").stderr
    assert "--no-session-persistence" in starts(calc, "claude")[1]["argv"]


def test_a_command_of_ones_own_resumes_only_with_a_flag_of_ones_own():
    assert not preset_of("claude", Options(command="mine")).resume_flag
    preset = preset_of("claude", Options(command="mine", resume_flag="-r {}"))
    assert preset.resuming("mine", "a1") == "mine -r a1"


def choice(*since, conversation=CONVERSATION, now=(), **task):
    """What is chosen for a retry, after a turn and then these events."""
    then = {"worker": "claude", "model": "m", "root": "/checkouts/1"}
    turn = TurnEnded(
        summary="",
        conversation=conversation,
        setup=Setup(**then),
        step=1,
        feedback=0,
        is_finished=True,
        totals=None,
    )
    services = SimpleNamespace(
        events_after=lambda seq: [turn, *since], remember=lambda name, kind, compute: compute(services)
    )
    services.branch = lambda name: services
    retry = {"goal": "Fix it", "number": 1, "findings": (Finding(message="Wrong."),)}
    return conversations.choose(Task(**retry | task), Setup(**then | dict(now)), services)


def test_a_plain_retry_resumes():
    assert choice().conversation == CONVERSATION


@pytest.mark.parametrize(
    ("since", "facts", "why"),
    [
        ([api.GoalRevised(summary="")], {}, "the goal was reworded"),
        ([api.RestoreFinished(summary="")], {}, "the work was undone"),
        ([api.PlanAdopted(summary="")], {}, "the plan is new"),
        ([api.RunStarted(summary="", worker="command:true")], {}, "the worker has changed"),
        ([], {"now": {"worker": "codex"}}, "the worker has changed"),
        ([], {"now": {"root": "/checkouts/2"}}, "the checkout has another path"),
        ([], {"number": 2}, ""),
        ([], {"candidate": 1}, ""),
        ([], {"role": "examiner"}, ""),
        ([], {"findings": ()}, ""),
    ],
)
def test_what_starts_afresh(since, facts, why):
    chosen = choice(*since, **facts)
    assert (chosen.conversation, chosen.why_not) == ("", why)


@pytest.mark.parametrize("id", ["--yolo", "a b", "a;b", "../a", "a\n", "$(a)", "a" * 200, ""])
def test_an_id_that_is_not_plain_is_never_used(id):
    assert choice(conversation=id).conversation == ""


@pytest.mark.parametrize(
    ("told", "has_gap", "booked"),
    [
        ((3000, 0.75), False, (1000, 0.25)),
        ((1000, 0.25), False, (1000, 0.25)),
        ((9000, 2), True, (900, None)),
    ],
    ids=["totals", "counted anew", "after a turn that was cut short"],
)
def test_claudes_totals_count_only_for_this_turn(told, has_gap, booked):
    report = Report("claude", conversation=CONVERSATION)
    report.resume(CONVERSATION, Totals(tokens={"m": {"input_tokens": 2000}}, cost=0.5), has_gap)
    totals = {"modelUsage": {"m": {"inputTokens": told[0]}}, "total_cost_usd": told[1]}
    DIALECTS["claude"]({"type": "result", "usage": {"input_tokens": 900}, **totals}, report)
    assert (report.usage.input_tokens, report.usage.cost) == booked
