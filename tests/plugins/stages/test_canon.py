"""The `govern` stage and command, against a stand-in for Canon."""

import json

import pytest
from canon import CAPABILITIES, PACKET, RUN, TEXT, StandIn, response
from panel import seated
from schemas import validate_events
from support import BROKEN, FIX, GREP, answers, call, ending, error, messages, run, writes

from boundline_plugins._shared.sessions.initial_files import Unreadable
from boundline_plugins.stages.canon import packets
from boundline_plugins.stages.canon.decisions import authority, decide

CHECKED = (0, "completed", "checked")
WAITING = response("awaiting_approval", approval_state="requested")


def settings(project, **options):
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
    project.write({".boundline/config.toml": f"[options.stages.govern]\n{table}"})


@pytest.fixture
def canon(calc):
    stand_in = StandIn(calc)
    calc.write({"brief.md": "## Intended Change\nMultiply.\n"})
    calc.git("config", "user.name", "Maintainer")
    settings(calc, command=stand_in.command, mode="discovery")
    return stand_in


def governed(project, *flags, worker=FIX):
    return run(project, worker, "--workflow=governed", "--brief=brief.md", *flags, check=GREP)


def again(project):
    return project.boundline("run", "--json")


@pytest.mark.parametrize(
    ("given", "action", "code"),
    [
        (response(), "continue", "ready"),
        (response(approval_state="granted"), "continue", "ready"),
        (response("completed"), "continue", "ready"),
        (response("completed", packet_readiness=None), "block", "packet_unusable"),
        (response(packet_readiness="incomplete"), "block", "packet_unusable"),
        (response(packet_readiness="rejected"), "block", "packet_unusable"),
        (response(approval_state="rejected"), "block", "hard_stop"),
        (response(approval_state="expired"), "block", "hard_stop"),
        (response(zone="restricted"), "block", "hard_stop"),
        (response(authority_governance=None), "block", "authority_missing"),
        (WAITING, "wait", "awaiting_approval"),
        (response("pending_selection", packet_readiness="incomplete"), "wait", "pending_selection"),
        (response("running"), "wait", "running"),
        (response("blocked", reason_code="blocked_by_governance"), "block", "blocked_by_governance"),
        (response("failed"), "block", "failed"),
        (response("paused"), "block", "paused"),
    ],
)
def test_every_status_continues_waits_or_blocks(given, action, code):
    assert decide(given, "change")[:2] == (action, code)


@pytest.mark.parametrize(
    ("zone", "change_class", "mode", "council", "stop"),
    [
        ("green", "low-impact", "requirements", "none", "proceed"),
        ("green", "low-impact", "refactor", "light_single", "proceed"),
        ("green", "low-impact", "change", "yellow_pair", "proceed"),
        ("green", "low-impact", "migration", "red_five", "human_gate_required"),
        ("green", "bounded-impact", "discovery", "yellow_pair", "proceed"),
        ("yellow", "low-impact", "implementation", "yellow_pair", "proceed"),
        ("green", "systemic-impact", "change", "red_five", "adjudication_required"),
        ("green", "critical-operations", "discovery", "red_five", "human_gate_required"),
        ("red", "systemic-impact", "change", "red_five", "human_gate_required"),
        ("restricted", "low-impact", "discovery", "restricted_manual", "hard_stop"),
    ],
)
def test_the_authority_chooses_the_council(zone, change_class, mode, council, stop):
    assert authority(response(zone=zone, change_class=change_class), mode)[:2] == (council, stop)


def test_a_reusable_packet_is_context_and_evidence(calc, canon):
    canon.answers(response())
    calc.boundline("config", "set", "evidence", "docs/evidence")

    result = governed(calc, worker=f"import sys; assert 'Integers stay integers' in sys.stdin.read(){FIX}")

    assert ending(result) == CHECKED and not result.json["findings"]
    assert "The evidence has its 1 document." in result.stderr
    (request,) = canon.requests
    assert request.pop("governance_attempt_id") and request == {
        "request_kind": "start",
        "adapter_schema_version": "v1",
        "stage_key": "plan:discovery",
        "goal": "Make double() right",
        "workspace_ref": str(calc.root),
        "mode": "discovery",
        "system_context": "existing",
        "risk": "bounded-impact",
        "zone": "green",
        "owner": "Maintainer",
        "input_documents": [{"path": "brief.md"}],
    }
    folder = f"docs/evidence/discovery/{RUN}"
    lineage = json.loads(calc.read(f"{folder}/01-invariants.packet-metadata.json"))["lineage"]
    assert calc.read(f"{folder}/01-invariants.md") == TEXT and lineage["source_ref"] == f"canon-run:{RUN}"
    assert (lineage["source_artifacts"], lineage["promotion_state"]) == (
        [f"{PACKET}/01-invariants.md"],
        "evidence-only",
    )
    assert calc.boundline("evidence", "verify").exit_code == 0
    assert calc.boundline("undo", "--yes").exit_code == 0 and not (calc.root / "docs").exists()
    assert sorted(file.name for file in (calc.root / ".canon").rglob("*.*")) == [
        "01-invariants.md",
        "packet-metadata.json",
    ]


def test_promoted_documents_are_not_the_work(calc, canon):
    canon.answers(response())
    calc.boundline("config", "set", "evidence", "docs/evidence")
    result = run(calc, "", "--workflow=governed", "--brief=brief.md", check="true")
    assert ending(result)[0] == 3 and "Nothing was changed but" in messages(result)
    validate_events(calc.root)


def test_waiting_keeps_the_run_and_asks_once_each_time(calc, canon):
    canon.answers(WAITING, WAITING, response(approval_state="granted"))

    result = governed(calc)

    assert ending(result) == (3, "blocked", "canon_awaiting_approval") and RUN in result.json["next_command"]
    assert ending(again(calc))[0] == 3 and calc.read("calc.py") == BROKEN
    assert ending(again(calc)) == CHECKED and canon.verbs == ["start", "refresh", "refresh"]
    assert canon.requests[2] == canon.requests[0] | {"request_kind": "refresh", "run_ref": RUN}


def test_polling_has_a_bound(calc, canon):
    settings(calc, command=canon.command, mode="discovery", wait=0.2)
    canon.answers(WAITING)
    assert ending(governed(calc)) == (3, "blocked", "canon_awaiting_approval")
    assert canon.verbs == ["start", "refresh"]


def test_a_run_that_is_not_finished_is_asked_about_again(calc, canon):
    canon.answers(response("running"), response())
    assert ending(governed(calc)) == CHECKED and canon.verbs == ["start", "refresh"]


def test_a_fixed_brief_starts_a_new_run_and_so_does_a_lost_one(calc, canon):
    rejected = response(
        "blocked", packet_readiness="rejected", reason_code="rejected_packet", missing_sections=["01-a.md"]
    )
    canon.answers(rejected, rejected, WAITING, response("failed", reason_code="run_not_found"), response())

    result = governed(calc)

    assert (
        ending(result) == ending(again(calc)) == (4, "blocked", "canon_rejected_packet")
        and "01-a.md" in result.json["summary"]
    )
    calc.write({"brief.md": "## Intended Change\nMultiply, and more.\n"})
    assert ending(again(calc))[0] == 3
    assert ending(again(calc)) == CHECKED and canon.verbs == ["start", "refresh", "start", "refresh", "start"]


def test_the_packets_council_sits(calc, canon, model):
    canon.answers(response(zone="yellow"))

    result = governed(calc, *seated(model, "A", "A"), "--council=light_single")

    assert ending(result) == CHECKED and len(model.requests) == 2
    assert "The council is yellow_pair, as Canon's packet is yellow" in result.json["opinions"][0]["basis"][0]


def test_a_council_that_cannot_sit_leaves_it_to_a_person(calc, canon):
    canon.answers(response(zone="red"))
    result = governed(calc)
    assert ending(result) == (3, "blocked", "approval_needed") and "red_five" in result.json["summary"]


@pytest.mark.parametrize(
    ("given", "more", "reason", "cause"),
    [
        ("sys.exit('no such schema')", {}, "canon_unusable", "no such schema"),
        ("print('Canon!')", {}, "canon_unusable", "not valid JSON"),
        (response(run_ref="../../up"), {}, "canon_unusable", "$.run_ref"),
        (
            response(),
            {"text": "# Title\n<!-- a\nnote -->\n- TODO: fill in\n"},
            "canon_packet_unusable",
            "placeholders",
        ),
        (
            response(),
            {"capabilities": CAPABILITIES | {"supported_schema_versions": ["v2"]}},
            "canon_incompatible",
            "0.63.0",
        ),
        (
            response(),
            {"capabilities": CAPABILITIES | {"supported_modes": ["change"]}},
            "canon_unsupported_mode",
            "change",
        ),
    ],
)
def test_what_cannot_be_relied_on_blocks(calc, canon, given, more, reason, cause):
    canon.answers(given, **more)
    result = governed(calc)
    assert ending(result) == (4, "blocked", reason) and cause in result.json["summary"]


@pytest.mark.parametrize(
    ("path", "cause"), [(f"{PACKET}/01-invariants.md", "is missing"), (".canon/../a.md", "outside .canon/")]
)
def test_a_document_must_lie_among_canons_files(tmp_path, path, cause):
    with pytest.raises(Unreadable, match=cause):
        packets.read(tmp_path, {"expected_document_refs": [path]})


def test_without_canon_only_a_workflow_that_requires_it_blocks(calc, canon):
    settings(calc, command="no-such-canon")
    assert ending(governed(calc)) == (4, "blocked", "canon_missing")
    assert "canon_missing" in calc.boundline("probe", "--json").stdout
    assert ending(run(calc, FIX, check=GREP)) == CHECKED
    calc.write({"calc.py": BROKEN})
    settings(calc, command="no-such-canon", required=False)
    assert ending(result := governed(calc)) == CHECKED and "ungoverned" in result.stderr


def test_the_stage_takes_up_what_the_command_started(calc, canon):
    canon.answers(WAITING, response(approval_state="granted"))
    calc.boundline("config", "set", "evidence", "proofs")
    assert error(calc.boundline("govern", "refresh", "--json")) == (2, "canon_run_unknown")
    assert "0.63.0" in calc.boundline("govern", "capabilities").stdout
    assert error(calc.boundline("govern", "start", "A goal", "--json")) == (4, "canon_input_missing")

    started = calc.boundline("govern", "start", "Make double() right", "--input=brief.md", "--json")
    refreshed = calc.boundline("govern", "refresh", "--json")

    assert (started.exit_code, started.json["action"], started.json["run_ref"]) == (3, "wait", RUN)
    assert (refreshed.exit_code, refreshed.json["council"]) == (0, "none")
    assert refreshed.json["next_command"] == "boundline run 'Make double() right' --workflow governed"
    assert calc.read(refreshed.json["promoted"][0]) == TEXT
    assert ending(governed(calc)) == CHECKED and canon.verbs == ["start", "refresh", "refresh"]


def test_a_cloned_command_waits_for_trust(calc, canon):
    del calc.env["BOUNDLINE_TRUST"]
    assert error(calc.boundline("govern", "capabilities", "--json")) == (3, "untrusted")


def test_no_worker_writes_canons_files(calc, model):
    (told,) = answers(calc, model, call("create_file", path=".canon/runs/state.toml", content=""))
    assert "only Canon writes there" in told and not (calc.root / ".canon").exists()


def test_canon_is_asked_again_when_the_session_goes_on(calc, canon):
    canon.answers(response(), response(zone="restricted"))
    assert ending(governed(calc, worker=""))[0] == 1
    calc.boundline("config", "set", "options.stages.govern.zone", "red")

    assert ending(again(calc)) == (4, "blocked", "canon_hard_stop")
    assert [(each["request_kind"], each["zone"]) for each in canon.requests] == [
        ("start", "green"),
        ("start", "red"),
    ]
    result = calc.boundline("run", "--workflow=change", calc.worker(FIX), "--json")
    assert ending(result) == CHECKED and "stages.govern" in result.json["skipped_plugins"]


def test_altered_evidence_needs_a_person_and_is_put_right(calc, canon):
    canon.answers(response())
    calc.boundline("config", "set", "evidence", "proofs")
    copy = f"proofs/discovery/{RUN}/01-invariants.md"

    result = governed(calc, worker=FIX + writes({copy: "Anything goes."}))

    assert ending(result)[0] == 3 and "A record was altered" in messages(result)
    assert ending(again(calc)) == CHECKED and calc.read(copy) == TEXT


@pytest.mark.real_tools
def test_in_the_sandbox_only_canon_writes_its_files(calc, canon):
    (calc.root / ".canon").mkdir()
    calc.boundline("config", "set", "options.services.sandbox.writable", f'["{calc.home / "canon"}"]')
    canon.answers(response())
    forge = f"import os; assert not os.access('{PACKET}/01-invariants.md', os.W_OK)"
    assert ending(governed(calc, "--sandbox", worker=forge + FIX)) == CHECKED
