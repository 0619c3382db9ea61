"""The adapter as Boundline sees it: a process for each call. `adapter test` checks the wire itself."""

import json
import os
import socket
import subprocess
import sys

import pytest

VALUES = [{"field_key": "files", "value_kind": "string", "string_value": "**/*.py"}]


@pytest.fixture
def call(tmp_path):
    """Call the adapter in `tmp_path`. Each of `replies` answers one request on its lease."""

    def call(subcommand, request=None, replies=()):
        ours, theirs = socket.socketpair()
        process = subprocess.Popen(
            [sys.executable, "-m", "template_adapter", subcommand],
            cwd=tmp_path,
            env={**os.environ, "BOUNDLINE_LEASE": str(theirs.fileno())},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        theirs.close()
        with process, ours, ours.makefile("rw") as lease:
            with process.stdin:
                process.stdin.write(json.dumps(request).encode() if request else b"")
            for op, reply in replies:
                assert json.loads(lease.readline()) == {"op": op}
                print(json.dumps(reply), file=lease, flush=True)
            return json.load(process.stdout)

    return call


def stage(key, **more):
    return {"stage_key": key, "config_values": VALUES, **more}


def ok(**data):
    return {"success": True, "data": data}


def test_it_declares_plan_and_run(call):
    assert call("describe")["data"]["declared_stage_overrides"] == ["plan", "run"]


def test_it_is_ready_only_with_its_field(call):
    assert call("preflight", {"config_values": VALUES})["data"]["status"] == "ready"
    assert call("preflight", {"config_values": []})["data"]["missing_fields"] == ["files"]


def test_each_item_of_the_goal_is_a_step(call, tmp_path):
    (tmp_path / "shop.py").write_text("total = 1\n")
    context = {
        "goal": "Tidy up:\n- Rename total to sum\n- Add a docstring",
        "plan_file": "boundline-plan.json",
    }
    (tmp_path / "context.json").write_text(json.dumps(context))

    answer = call("execute-stage", stage("plan", context_artifacts=["context.json"]))["data"]

    assert (answer["status"], answer["produced_artifacts"]) == ("succeeded", ["boundline-plan.json"])
    assert json.loads((tmp_path / "boundline-plan.json").read_text())["steps"] == [
        {"intent": "Rename total to sum", "files": ["shop.py"]},
        {"intent": "Add a docstring", "files": []},
    ]


def test_a_rename_changes_whole_words(call, tmp_path):
    (tmp_path / "shop.py").write_bytes(b"total = subtotal\r\n")
    replies = [
        ("next", ok(step={"number": 1, "intent": "Rename total to due"}, attempt=1)),
        ("verify", ok(passed=True, changed=["shop.py"])),
        ("next", ok(step=None)),
    ]

    answer = call("execute-stage", stage("run"), replies)["data"]

    assert (answer["status"], answer["produced_artifacts"]) == ("succeeded", ["shop.py"])
    assert (tmp_path / "shop.py").read_bytes() == b"due = subtotal\r\n"


def test_any_other_step_needs_the_worker(call):
    replies = [
        ("next", ok(step={"number": 1, "intent": "Add a docstring"}, attempt=1)),
        ("work", {"success": False, "error": {"code": "no_worker", "message": "No model is configured."}}),
    ]

    answer = call("execute-stage", stage("run"), replies)["data"]

    assert answer["status"] == "blocked" and "No model is configured." in answer["summary"]


def test_a_bad_request_gets_an_error_envelope(call):
    assert call("preflight", {"unexpected": True})["success"] is False
