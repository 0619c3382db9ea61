"""A stand-in for Boundline. It starts a process for each call, and answers the lease."""

import json
import os
import socket
import subprocess
import sys

import pytest

SLOTS = {"path": "path_value", "boolean": "bool_value", "integer": "int_value"}
EXAMPLES = {"path": ".", "boolean": False, "integer": 1}
FINISHED = {"status": "finished", "summary": "Done."}


class Host:
    """Its worker drafts a heading and one task, and does nothing else. The first `rejections` fail."""

    def __init__(self, root):
        self.root, self.goal = root, "Make total() add up the prices."
        self.steps = [{"intent": self.goal}]
        self.passed = self.rejections = 0
        self.attempt, self.has_worker = 1, True
        self.manifest = self.call("describe")["data"]
        self.values = [example_of(field) for field in self.manifest["required_config_fields"]]

    def call(self, subcommand, request=None):
        """Return the envelope."""
        ours, theirs = socket.socketpair()
        process = subprocess.Popen(
            [sys.executable, "-m", "template_adapter", subcommand],
            cwd=self.root,
            env={**os.environ, "BOUNDLINE_LEASE": str(theirs.fileno())},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        theirs.close()
        with process, ours, ours.makefile("rb") as lease:
            with process.stdin:
                process.stdin.write(json.dumps(request).encode() if request else b"")
            for line in lease:
                ours.sendall(json.dumps(self._reply(json.loads(line))).encode() + b"\n")
            return json.load(process.stdout)

    def ask(self, subcommand, **more):
        """Make a call with all that Boundline would send, and return its data."""
        context = {
            "version": 1,
            "stage": more.get("stage_key", subcommand),
            "goal": self.goal,
            "steps": [] if more.get("stage_key") == "plan" else self._described(),
            **{key: [] for key in ("checks", "findings", "questions", "answers")},
            "plan_file": "boundline-plan.json",
        }
        (self.root / "context.json").write_text(json.dumps(context))
        (self.root / "task.md").write_text(self.goal)
        request = {
            "boundline_version": "0.90.0",
            "non_interactive": True,
            "run_id": "5d0c7a52-1f0e-4b7a-9c55-2a6f3e8b9d10",
            "adapter_id": self.manifest["adapter_id"],
            "workspace_ref": str(self.root),
            "config_values": self.values,
            "context_artifacts": ["context.json", "task.md"],
        }
        envelope = self.call(subcommand, request | more)
        assert envelope["success"], envelope
        return envelope["data"]

    def execute(self, stage):
        """Do a stage, if it is declared. The steps of a plan file become those of `run`."""
        if stage not in self.manifest["declared_stage_overrides"]:
            return None
        answer = self.ask("execute-stage", stage_key=stage, stage_attempt=1)
        if stage == "plan" and "boundline-plan.json" in answer["produced_artifacts"]:
            self.steps = json.loads((self.root / "boundline-plan.json").read_bytes())["steps"]
        return answer

    def _described(self):
        blank = {"id": None, "files": [], "documents": [], "tests": [], "check": None, "changed": []}
        return [
            blank | step | {"number": number, "outcome": "passed" if number <= self.passed else "pending"}
            for number, step in enumerate(self.steps, 1)
        ]

    def _reply(self, request):
        if request["op"] in ("work", "draft") and not self.has_worker:
            return {"success": False, "error": {"code": "no_worker", "message": "No model is configured."}}
        return {"success": True, "data": self._answer(request)}

    def _answer(self, request):
        steps = self._described()
        step = steps[self.passed] if self.passed < len(steps) else None
        match request["op"]:
            case "status":
                problem = {"message": "No model is configured.", "next_command": "boundline models"}
                return {
                    "steps": steps,
                    "planned_by": "adapter",
                    "worker_problem": None if self.has_worker else problem,
                    "wrote_since_pass": False,
                }
            case "next":
                findings = [{"severity": "blocker", "message": "A test fails."}] if self.attempt > 1 else []
                return {"step": step, "attempt": self.attempt, "findings": findings}
            case "verify":
                passed = self.attempt > self.rejections
                self.passed, self.attempt = (
                    (self.passed + 1, 1) if passed else (self.passed, self.attempt + 1)
                )
                return {"step": step["number"], "id": step["id"], "passed": passed, "changed": []}
            case "draft":
                for path in request["files"]:
                    (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                    (self.root / path).write_text(f"# A draft\n\n- [ ] T001 {self.goal}\n")
        return FINISHED


def example_of(field):
    kind, default = field["value_kind"], field.get("default_value_text")
    value = EXAMPLES.get(kind, "example")
    if default is not None:
        value = json.loads(default) if kind in ("boolean", "integer") else default
    return {"field_key": field["field_key"], "value_kind": kind, SLOTS.get(kind, "string_value"): value}


@pytest.fixture
def host(tmp_path):
    """Write here whatever your framework needs in a project."""
    (tmp_path / "shop.py").write_text("def total(prices):\n    return sum(prices) - 1\n")
    return Host(tmp_path)
