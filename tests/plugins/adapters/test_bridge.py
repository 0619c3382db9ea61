"""Routing `plan` and `run` through an adapter: the claim, the fallback, the wire and the lease."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from adapters import Scripted, field, owner, write_config
from schemas import validate_events
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    KEY,
    UNITTEST,
    ending,
    error,
    events,
    is_running,
    messages,
    wait_for,
)

from boundline_core.api import CallResult
from boundline_plugins._shared.schemas import validated
from boundline_plugins.adapters.bridge import artifacts
from boundline_plugins.adapters.bridge.ownership import advice_in
from boundline_plugins.adapters.bridge.wire import Failure, answer_in, schema

WRITE_FIXED = f"write('calc.py', {FIXED!r})"
NEVER = "raise SystemExit('the built-in worker ran')"
LOOP = "\nwhile lease('next')['step']: lease('work'); lease('verify')"
ASKS_ABOUT_THE_PLAN = """
from boundline_core.api import *

@hookimpl
def boundline_guardians():
    return [Guardian(name="asks", check=lambda *_: [Finding(severity="risk", message="Sure?")], on="plan")]
"""
PROVEN, CHECKED = (0, "completed", "proven"), (0, "completed", "checked")


@pytest.fixture
def adapter(calc):
    return Scripted(calc)


def go(project, worker=NEVER, *flags):
    return project.boundline(
        "run", "Make double() right", project.worker(worker), "--attempts=1", *flags, "--json"
    )


def again(project, *flags):
    return project.boundline("run", *flags, "--json")


def test_a_claimed_run_is_proven_traced_and_undoable(calc, adapter):
    note = "sys.stderr.write(json.dumps({'severity': 'warn', 'message': 'Mind the gap'}) + '\\nplain')"
    adapter.does(run=f"{WRITE_FIXED}\n{note}").select(UNITTEST)

    result = calc.boundline("run", "Make double() right", "--json")  # and there is no model

    assert ending(result) == PROVEN
    assert owner(result, "plan") == ("built_in", "undeclared_stage", "not_claimed")
    assert owner(result, "run") == ("adapter", "declared_override", "completed")
    assert adapter.calls() == ["describe", "describe", "preflight", "execute-stage", "emit-hook"]
    assert [each["data"]["lines"] for each in events(calc, "stderr")] == [
        [{"severity": "warn", "message": "Mind the gap"}]
    ]
    for command in ("status", "inspect", "probe"):
        said = calc.boundline(command).stdout
        assert (
            "plan: built-in (undeclared_stage" in said and "run: the adapter acme (declared_override" in said
        )
    assert calc.boundline("undo", "--yes").exit_code == 0 and calc.read("calc.py") == BROKEN
    validate_events(calc.root)


def test_the_requests_are_those_of_v1(calc, adapter):
    adapter.declares("run", required_config_fields=[field("depth", "integer")]).does(run=WRITE_FIXED)
    adapter.select(values={"depth": 3})
    calc.write({"brief.md": "Keep the signature."})

    result = go(calc, NEVER, "--brief=brief.md")

    assert ending(result) == CHECKED

    slots = {"string_value": None, "path_value": None, "bool_value": None, "int_value": 3}
    values, root = [{"field_key": "depth", "value_kind": "integer", **slots}], result.json["checkout"]
    (preflight,), (execute,), (hook,) = map(adapter.calls, ("preflight", "execute-stage", "emit-hook"))
    assert preflight == {
        "boundline_version": "0.90.0",
        "workspace_ref": root,
        "non_interactive": True,
        "config_values": values,
    }
    facts, text = map(calc.read, execute.pop("context_artifacts"))
    run_id = execute["run_id"]
    assert execute == {
        "run_id": run_id,
        "stage_key": "run",
        "stage_attempt": 1,
        "workspace_ref": root,
        "adapter_id": "acme",
        "config_values": values,
    }
    facts = validated(json.loads(facts), schema("context-file"))
    assert (facts["goal"], facts["checks"]) == ("Make double() right", [GREP])
    assert "Make double() right" in text and "Keep the signature." in text
    assert json.loads(calc.read(hook.pop("payload_ref")))["steps"][0]["outcome"] == "passed"
    assert hook == {
        "run_id": run_id,
        "hook_key": "stage_completed",
        "stage_key": "run",
        "stage_claimed": True,
        "workspace_ref": root,
    }


@pytest.mark.parametrize(
    ("script", "reason", "note", "cause"),
    [
        ({"describe": "sys.exit('no licence')"}, "compatibility_blocked", "unavailable_binary", "no licence"),
        (
            {"describe": "del data['supported_transports']"},
            "compatibility_blocked",
            "unsupported_transport",
            "stdio",
        ),
        (
            {"describe": "data['protocol_line'] = 'v2'"},
            "compatibility_blocked",
            "incompatible_protocol",
            "'v2'",
        ),
        ({"preflight": "del data['warnings']"}, "compatibility_blocked", "unavailable_binary", "'warnings'"),
        (
            {"preflight": "data.update(status='blocked', reason='new', recovery='Log in.')"},
            "preflight_blocked",
            "new",
            "Log in",
        ),
    ],
)
def test_an_adapter_that_cannot_be_used_owns_no_stage(calc, adapter, script, reason, note, cause):
    adapter.does(**script).select()

    shown = calc.boundline("adapter", "show", "--json")

    assert owner(shown, "run") == ("built_in", reason, "not_claimed")
    assert shown.json["owners"][-1]["note"] == note and cause in shown.json["owners"][-1]["why"]


def test_before_the_claim_the_built_in_stage_runs(calc, adapter):
    adapter.does(preflight="data.update(status='blocked', recovery='Log in.')").select()

    result = go(calc, FIX)

    assert ending(result) == CHECKED and "Log in" in result.stderr
    assert owner(result, "run") == ("built_in", "preflight_blocked", "not_claimed")
    assert set(adapter.calls()) == {"describe", "preflight"}
    assert events(calc, "stage.routed")[-1]["data"]["owners"][0]["reason"] == "preflight_blocked"
    (fallback,) = json.loads(calc.read(f"{result.json['evidence']}/receipt.json"))["warnings"]
    assert fallback["guardian"] == "acme" and "the built-in run stood in" in fallback["message"]
    assert "Log in" in calc.read(f"{result.json['evidence']}/README.md")


def test_a_required_adapter_has_no_fallback(calc, adapter):
    assert adapter.add("--required").exit_code == 0
    adapter.does(preflight="data.update(status='blocked', recovery='Log in.')", run=WRITE_FIXED)

    result = go(calc, FIX)

    assert ending(result) == (4, "blocked", "adapter_unavailable") and "Log in" in result.json["summary"]
    assert "A run cannot start." in calc.boundline("probe").stdout
    adapter.does(preflight="")
    assert owner(again(calc), "run") == ("adapter", "declared_override", "completed")


def test_a_required_adapters_plan_is_not_replaced_by_the_operators(calc, adapter):
    adapter.declares("plan").select(required=True)
    calc.write({"plan.toml": 'steps = ["Mine"]'})
    calc.boundline("goal", "Fix it")
    assert error(calc.boundline("plan", "--from=plan.toml", "--json")) == (2, "adapter_required")


@pytest.mark.parametrize(("table", "flags"), [({"required": True}, []), ({}, ["--adapter-value=a=b"])])
def test_what_needs_an_adapter_is_refused_without_one(calc, table, flags):
    write_config(calc, adapter=table)
    assert error(go(calc, FIX, *flags)) == (2, "no_adapter_selected")


def test_a_missing_adapter_falls_back_and_says_so(calc, adapter):
    adapter.select(command="no-such-adapter")

    result = calc.boundline("run", "Fix it", calc.worker(FIX))

    assert result.exit_code == 0 and "no-such-adapter was not found" in result.stdout
    assert "transport_failure" in result.stdout and "To mend it: boundline adapter show" in result.stdout


def test_the_fallback_needs_its_worker(calc, adapter):
    adapter.select().does(preflight="data['status'] = 'blocked'")
    result = calc.boundline("run", "Fix it", "--planner=direct", "--json")
    assert (result.exit_code, result.json["error"]["code"]) == (2, "model_missing")


@pytest.mark.parametrize(
    ("python", "failure_class", "note"),
    [
        ("data['status'] = 'failed'", "adapter_runtime", None),
        ("data.update(status='failed', failure_class='missing_config')", "missing_config", None),
        ("os.kill(os.getpid(), 9)", "transport_failure", "nonzero_exit"),
        ("while True: print('x' * 9999)", "transport_failure", "output_limit"),
        ("while True: print('x' * 99999, file=sys.stderr)", "transport_failure", "output_limit"),
        (r"""os.write(1, b'{"a": "\xff"}'); sys.exit()""", "protocol_error", "not_utf8"),
        ("data['produced_artifacts'] = ['../secret']", "protocol_error", "path_outside_workspace"),
    ],
)
def test_after_the_claim_a_failure_is_named_and_nothing_falls_back(
    calc, adapter, python, failure_class, note
):
    adapter.does(run=f"write('half.txt', 'half')\n{python}").select()

    result = go(calc, FIX)

    assert ending(result) == (1, "failed", failure_class) and calc.read("calc.py") == BROKEN
    assert owner(result, "run")[2] == "failed_after_claim" and result.json["owners"][-1]["note"] == note
    assert result.json["next_command"] == ("boundline adapter test" if note else "boundline run")
    assert [each["hook_key"] for each in adapter.calls("emit-hook")] == ["stage_failed"]
    assert "half.txt" in result.json["changed"] and result.json["can_undo"]


DONE = {"status": "succeeded", "summary": "Done.", "produced_artifacts": []}
ENVELOPE = json.dumps({"success": True, "data": DONE})


@pytest.mark.parametrize(
    ("stdout", "exit_code", "failure_class", "note"),
    [
        (ENVELOPE, 3, "transport_failure", "nonzero_exit"),
        (f"Acme 1.0\n{ENVELOPE}", 0, "protocol_error", "stray_output"),
        (f"{ENVELOPE}\n{ENVELOPE}", 0, "protocol_error", "stray_output"),
        ('{"success": tr', 0, "protocol_error", "broken_envelope"),
        ("", 0, "protocol_error", "no_envelope"),
        (json.dumps({"success": False, "data": DONE}), 0, "protocol_error", "invalid_message"),
        ('{"success": false, "error": {"code": "a", "message": "b"}}', 0, "protocol_error", "error_envelope"),
        (ENVELOPE.replace("succeeded", "fine"), 0, "protocol_error", "invalid_message"),
    ],
)
def test_what_is_wrong_with_an_answer_is_named(stdout, exit_code, failure_class, note):
    with pytest.raises(Failure) as caught:
        answer_in(CallResult(exit_code=exit_code, stdout=stdout), "execute-stage", 30)
    assert (caught.value.failure_class, caught.value.note) == (failure_class, note)


def test_an_artifact_cannot_leave_the_workspace_by_a_link(tmp_path):
    (tmp_path / "out").symlink_to(tmp_path.parent)
    with pytest.raises(Failure, match="outside the workspace"):
        artifacts.inside(["out/calls"], tmp_path.resolve())


def test_a_hang_ends_at_the_deadline_with_its_children(calc, adapter):
    child = "import subprocess; write(home / 'pid', str(subprocess.Popen(['sleep', '900']).pid))"
    adapter.does(run=f"{child}; time.sleep(900)").select(timeout=1)

    result = go(calc)

    assert ending(result) == (1, "failed", "transport_failure")
    assert "no answer in 1 s" in result.json["summary"]
    assert result.json["next_command"] == "boundline config set adapter.timeout 2"
    assert not is_running(int((calc.home / "the adapter/pid").read_text()))


def test_noise_on_stderr_a_child_on_the_pipes_and_a_failing_hook_change_nothing(calc, adapter):
    noise = r"os.write(2, b'{\xff\x1b[2J\n' * 500_000); import subprocess; subprocess.Popen(['sleep', '900'])"
    adapter.does(run=f"{WRITE_FIXED}\n{noise}", hook="sys.exit(1)").select()

    assert ending(go(calc)) == CHECKED
    assert events(calc, "hook")[0]["data"]["answer"]["status"] == "failed"


def test_blocked_waits_and_is_asked_again(calc, adapter):
    adapter.does(
        run="data.update(status='blocked', summary='Which colour?', next_action='Pick one.')"
    ).select()

    result = go(calc, FIX)

    assert ending(result) == (3, "blocked", "adapter_blocked") and owner(result, "run")[2] == "claimed"
    assert "Which colour?" in result.json["summary"] and "Pick one." in result.json["summary"]
    assert not adapter.calls("emit-hook")
    adapter.does(run=WRITE_FIXED)
    assert ending(again(calc)) == CHECKED
    assert [each["stage_attempt"] for each in adapter.calls("execute-stage")] == [1, 2]


def test_only_harmless_advice_becomes_the_next_command():
    assert advice_in({"next_action": "boundline plan"}) == ("", "boundline plan")
    assert advice_in({"next_action": "boundline run --trust"}) == ("It advises: boundline run --trust", None)


def test_a_claim_outlasts_the_run_that_made_it(calc, adapter):
    adapter.does(run="data['status'] = 'blocked'").select()
    go(calc, FIX)
    adapter.does(describe="sys.exit(1)")

    assert ending(again(calc)) == (4, "blocked", "adapter_unavailable") and calc.read("calc.py") == BROKEN
    calc.boundline("adapter", "remove")
    assert ending(result := again(calc)) == CHECKED and owner(result, "run")[1] == "no_adapter_selected"
    assert "the adapter was removed" in calc.read(f"{result.json['evidence']}/README.md")


def test_its_word_is_no_proof_and_it_hears_why(calc, adapter):
    adapter.does(run=f"if 'test_five' in str(context()['findings']): {WRITE_FIXED}").select(UNITTEST)

    assert ending(go(calc)) == (1, "failed", "attempts_exhausted")
    assert ending(again(calc)) == PROVEN
    assert [each["hook_key"] for each in adapter.calls("emit-hook")] == ["stage_failed", "stage_completed"]


@pytest.mark.parametrize("stage", ["plan", "run"])
def test_its_work_faces_the_guardians_and_is_not_repeated_after_an_approval(calc, adapter, stage):
    adapter.declares("plan", "run").does(run=WRITE_FIXED).select()
    adapter.does(**{stage: f"{WRITE_FIXED}; write('.github/workflows/ci.yml', 'on: push')"})

    result = go(calc)

    assert ending(result) == (3, "blocked", "approval_needed") and "a CI file" in messages(result)
    calc.boundline("approve")
    assert ending(again(calc)) == CHECKED and len(adapter.calls("execute-stage")) == 2


def test_one_call_does_every_step_of_its_own_plan(calc, adapter):
    steps = "{'intent': 'Note it', 'check': 'test -f notes'}, {'intent': 'Fix it', 'files': ['calc.py']}"
    adapter.declares("plan", "run").does(
        plan=f"plan({steps})", run=f"{WRITE_FIXED}; write('notes', '')"
    ).select()
    calc.boundline("goal", "Make double() right")

    planned = calc.boundline("plan", "--json")

    assert [(each["intent"], each["files"]) for each in planned.json["steps"]] == [
        ("Note it", []),
        ("Fix it", ["calc.py"]),
    ]
    assert (
        owner(planned, "run") == ("adapter", "declared_override", "not_claimed")
        and not planned.json["changed"]
    )
    assert adapter.calls() == ["describe", "preflight", "execute-stage"]
    assert ending(again(calc)) == CHECKED and len(adapter.calls("execute-stage")) == 2


def test_without_a_plan_file_the_goal_is_one_step_that_rests_on_its_documents(calc, adapter):
    adapter.declares("plan").does(
        plan="write('design.md', 'Multiply.'); data['produced_artifacts'] = ['design.md']"
    )
    adapter.select(check="true")

    result = go(calc, "import sys; assert 'Multiply.' in sys.stdin.read()")

    assert [each["documents"] for each in result.json["steps"]] == [["design.md"]]
    assert ending(result)[0] == 3 and "Nothing was changed but design.md" in messages(result)
    calc.boundline("approve")
    calc.write({"design.md": "Something that nobody has seen."})
    assert ending(again(calc))[0] == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 1, "steps": [{"intent": "a", "file": "b"}]}', "'file' was unexpected"),
        ('{"version": 1, "steps": [{"intent": "a", "documents": ["/plan.md"]}]}', "outside the workspace"),
        ('{"version": 1, "steps": [{"intent": "a", "id": "A"}, {"intent": "b", "id": "A"}]}', "share an id"),
        ("{", "cannot be read"),
        (None, "was not written"),
    ],
)
def test_what_is_wrong_with_a_plan_file_is_named(tmp_path, text, cause):
    if text:
        (tmp_path / artifacts.PLAN_NAME).write_text(text)
    with pytest.raises(Failure, match=cause):
        artifacts.plan_among([artifacts.PLAN_NAME], tmp_path.resolve())


def test_the_plan_file_outlasts_a_stop_and_a_deleted_checkout(calc, adapter):
    calc.install("acme", ASKS_ABOUT_THE_PLAN, "guardians.asks")
    adapter.declares("plan").does(plan="plan({'intent': 'Multiply'})").select()
    waiting = go(calc, FIX, "--guardian=asks")
    assert ending(waiting) == (3, "blocked", "approval_needed")
    assert len(list(calc.root.glob(f"{artifacts.FOLDER}/*/plan-1/{artifacts.PLAN_NAME}"))) == 1
    assert not Path(waiting.json["checkout"], ".boundline/traces").exists()

    shutil.rmtree(waiting.json["checkout"])
    calc.boundline("approve")
    result = again(calc)

    assert ending(result) == CHECKED
    assert result.json["steps"][0]["intent"] == "Multiply"
    assert len(adapter.calls("execute-stage")) == 1


def test_a_bad_plan_file_fails_the_run(calc, adapter):
    adapter.declares("plan").does(plan="plan()").select()
    result = go(calc, FIX)
    assert ending(result) == (1, "failed", "protocol_error") and "$.steps" in result.json["summary"]


def test_a_long_plan_is_kept_whole_and_the_run_pauses_at_the_limit(calc, adapter):
    adapter.declares("plan").does(plan="plan(*[{'intent': 'Go on'}] * 3)").select()

    result = go(calc, FIX, "--max-steps=1")

    assert ending(result) == (4, "blocked", "step_budget") and len(result.json["steps"]) == 3
    assert result.json["next_command"] == "boundline run --max-steps 3"


def test_the_operators_own_plan_is_not_offered(calc, adapter):
    adapter.declares("plan").select()
    calc.write({"plan.toml": 'steps = ["Mine"]'})
    calc.boundline("goal", "Fix it")

    result = calc.boundline("plan", "--from=plan.toml", "--json")

    assert owner(result, "plan") == ("built_in", "operator_plan", "not_claimed") and not adapter.calls()


@pytest.mark.parametrize(("answer", "calls"), [("approve", 2), ("reject", 1)])
def test_a_call_that_was_killed_after_an_edit_is_repeated_only_by_consent(calc, adapter, answer, calls):
    adapter.does(run=f"{WRITE_FIXED}; open('../home/written', 'w'); time.sleep(900)").select()
    with calc.start("run", "Fix it", calc.worker(NEVER)) as process:
        wait_for((calc.home / "written").exists)
        process.send_signal(signal.SIGKILL)
    adapter.does(run="")

    assert ending(again(calc)) == (3, "blocked", "approval_needed")
    calc.boundline(answer)
    assert ending(again(calc)) == CHECKED and len(adapter.calls("execute-stage")) == calls
    assert calc.boundline("undo", "--yes").exit_code == 0 and calc.read("calc.py") == BROKEN


def test_the_lease_uses_the_hosts_model_budget_and_key(calc, adapter, model):
    adapter.declares("run", leased=True).does(run=f"assert {KEY!r} not in str(os.environ){LOOP}").select()
    model.replies = [EDIT, FINISH]

    result = calc.boundline(
        "run", "Fix it", "--model=openai:scripted", "--planner=direct", "--max-calls=1", "--json"
    )

    assert ending(result) == (4, "blocked", "call_budget")
    result = again(calc, "--max-calls=2")
    assert ending(result) == CHECKED and len(model.requests) == 2 and result.json["tokens"] == 2000


def test_the_leases_replies_fit_their_schemas_and_carry_the_steps_ids(calc, adapter):
    plans = "lease('draft', instructions='Do.', files=['a.md']); plan({'intent': 'Fix', 'id': 'A'})"
    adapter.declares("plan", "run", leased=True).does(plan=plans, run=f"{LOOP}\nlease('status')").select()

    result = go(calc, f"import os\nif os.environ['BOUNDLINE_ATTEMPT'] == '2': exec({FIX!r})", "--attempts=2")

    assert ending(result) == CHECKED and result.json["steps"][0]["id"] == "A"
    replies = {}
    for op, reply in adapter.calls("lease"):
        replies.setdefault(op, []).append(validated(reply["data"], schema(f"lease-{op}-response")))
    assert replies.keys() == {"status", "draft", "next", "work", "verify"}
    steps = replies["next"][0]["step"], replies["verify"][0], replies["status"][-1]["steps"][0]
    assert [step["id"] for step in steps] == ["A"] * 3


def test_a_lease_can_approve_and_complete_nothing(calc, adapter):
    python = f"""
import subprocess
assert [lease(op)["code"] for op in ("approve", "complete", "draft")] == ["bad_request"] * 3
for words in (["approve"], ["adapter", "remove"]):
    done = subprocess.run([{sys.executable!r}, "-m", "boundline_core", *words, "--json"], capture_output=True)
    assert json.loads(done.stdout)["error"]["code"] == "operator_only"
lease("work")
assert lease("work")["code"] == "bad_request" and not lease("verify")["passed"]
"""
    adapter.declares("run", leased=True).does(run=python).select()
    assert ending(go(calc, "pass")) == (1, "failed", "attempts_exhausted")


def test_what_it_writes_after_the_last_verdict_is_judged_too(calc, adapter):
    adapter.declares("run", leased=True).does(run=f"{LOOP}\nwrite('calc.py', 'broken')").select()
    assert ending(go(calc, FIX))[:2] == (1, "failed")


def test_the_workers_time_is_not_the_adapters(calc, adapter):
    adapter.declares("run", leased=True).does(run=LOOP).select(timeout=1)
    assert ending(go(calc, f"import time; time.sleep(1.1)\n{FIX}")) == CHECKED


def test_a_lease_is_given_only_where_it_is_declared_and_is_bounded(calc, adapter):
    python = {"plan": "assert 'BOUNDLINE_LEASE' not in os.environ", "run": "while True: lease('status')"}
    adapter.declares("plan", "run", leased_stages=["run"]).does(**python).select()

    result = go(calc, FIX, "--max-attempts=1")

    assert (
        ending(result) == (1, "failed", "protocol_error")
        and result.json["owners"][-1]["note"] == "lease_overused"
    )


def test_a_workspace_without_an_adapter_never_imports_the_bridge(calc):
    code = f"""
import sys
from boundline_core.cli import main
main(["run", "Fix it", {calc.worker(FIX)!r}, "--check=true"]), main(["probe"]), main(["status", "--json"])
sys.exit(any("bridge" in name or "speckit" in name for name in sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=calc.root, env=calc.env, capture_output=True, text=True
    )
    assert done.returncode == 0 and '"reason": "no_adapter_selected"' in done.stdout


PLANS = (
    "write('changes/x/tasks.md', '# Tasks\\n- [ ] Double it\\n'); write('changes/x/state.yml', 'at: plan')\n"
    "data['produced_artifacts'] = ['changes/x/tasks.md']"
)
ARCHIVES = "os.renames('changes/x', 'old/2030-x'); write('old/2030-x/summary.md', 'All done.')"


@pytest.mark.parametrize(
    "moving",
    [
        ARCHIVES,
        f"{ARCHIVES}; write('specs/double/spec.md', 'It shall double.')",
        "write('done.txt', open('changes/x/tasks.md').read().replace('[ ]', '[x]'))",
        "import shutil; shutil.make_archive('old', 'gztar', 'changes'); shutil.rmtree('changes')",
        "write('changes/x/state.yml', 'at: done')",
        "os.renames('TODO.md', 'DONE.md')",
    ],
)
def test_moving_planning_documents_is_no_work(calc, adapter, moving):
    calc.write({"TODO.md": "- [ ] Double it, some day\n"})
    adapter.declares("plan", "run").does(plan=PLANS, run=moving).select("true")
    result = go(calc)
    assert ending(result) == (3, "blocked", "approval_needed")
    assert "Nothing was changed but" in messages(result)


def test_an_adapter_may_archive_its_documents_beside_real_work(calc, adapter):
    work = "write('docs/guide.md', 'How to double.')"
    adapter.declares("plan", "run").does(plan=PLANS, run=f"{ARCHIVES}; {work}").select("true")
    assert ending(go(calc)) == CHECKED
