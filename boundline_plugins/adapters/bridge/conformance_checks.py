"""The checks of `adapter test`. What a host could not work with fails; anything less is advice."""

import contextlib
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from boundline_core.api import EffectError, Plan, Step, Task, list_files
from boundline_plugins._shared.wording import gist, some
from boundline_plugins.adapters.bridge import artifacts, wire
from boundline_plugins.adapters.bridge.connection import Connection
from boundline_plugins.adapters.bridge.lease import OPS, serving
from boundline_plugins.adapters.bridge.ownership import STAGES, refusal_in
from boundline_plugins.adapters.bridge.values import BadValue, Fields
from boundline_plugins.adapters.bridge.wire import Failure, Message

_EXAMPLES = {"path": ".", "boolean": "false", "integer": "1"}


class Result(NamedTuple):
    name: str
    outcome: Literal["passed", "failed", "advice"]
    detail: str = ""
    fix: str = ""
    failure_class: str | None = None


class ConformanceChecks:
    def __init__(self, connection: Connection, given: Mapping[str, object], goal: str) -> None:
        self._connection, self._given, self._goal = connection, given, goal
        self._root, self._run_id = connection.services.root, str(uuid.uuid4())
        self._plan = Plan(steps=(Step(intent=goal.strip() or "Do nothing."),))
        self._planned_by = "built_in"
        self._results: list[Result] = []

    def all(self) -> list[Result]:
        before = self._files()
        with self._check("describe gives a V1 manifest"):
            self._manifest = self._connection.describe()
            self._fields = Fields("test", self._manifest, self._connection.services)
            self._describe_again()
        if self._has_failed():
            return self._results
        with self._check("preflight answers"):
            self._preflight()
        if self._has_failed():
            return self._results
        if written := [path for path, stamp in self._files().items() if before.get(path) != stamp]:
            self._advise(f"Before any claim, it wrote {some(written)}.", "Write only in `execute-stage`.")
        for stage in (stage for stage in STAGES if stage in self._manifest["declared_stage_overrides"]):
            with self._check(f"execute-stage answers for {stage}"):
                self._execute(stage)
        for hook in self._manifest["declared_hook_subscriptions"]:
            with self._check(f"emit-hook answers for {hook}"):
                self._emit(hook)
        return self._results

    def _describe_again(self) -> None:
        try:
            self._fields.defaults()
        except BadValue as error:
            cause = f"a default does not fit, as {error}"
            fix = "Make each `default_value_text` fit its `value_kind`."
            raise Failure("manifest", "invalid_manifest", cause, fix) from None
        if self._connection.describe() != self._manifest:
            self._advise("Asked again, it gave another manifest.", "Keep the manifest the same.")
        declared = self._manifest["declared_stage_overrides"]
        if not declared or set(declared) - set(STAGES):
            self._advise(
                f"It declares {some(declared) or 'no stage'}.", "Declare plan, run or both. No other is sent."
            )

    def _preflight(self) -> None:
        fields, connection = self._fields, self._connection
        texts = {
            key: field.get("default_value_text") or _EXAMPLES.get(field["value_kind"], "example")
            for key, field in fields.all.items()
            if field["required"] or field.get("default_value_text")
        }
        try:
            values = {key: fields.typed(key, text) for key, text in {**texts, **self._given}.items()}
        except BadValue as error:
            raise Failure("missing_config", "invalid_config", str(error), "Mend the --set.") from None
        sent = fields.on_the_wire(values)
        answer = connection.preflight(sent)
        self._values = answer["normalized_config_values"]
        if answer["status"] == "blocked":
            fix = "To try its stages as a run would, give it what it needs with --set or --project."
            self._advise(f"Here, {refusal_in(answer)}.", fix)
        fix = "Answer `blocked`, with `missing_fields`."
        with self._advising("Without its values", fix):
            if (required := fields.missing({})) and connection.preflight([])["status"] == "ready":
                self._advise(f"It is ready without {some(required)}.", fix)
        with self._advising("Given a field that it does not know", "Ignore unknown fields."):
            connection.preflight(sent, a_later_addition=True)

    def _execute(self, stage: str) -> None:
        services, folder = self._connection.services, f"{artifacts.FOLDER}/{stage}"
        steps = [(step, "pending") for step in self._plan.steps] if stage == "run" else []
        context = artifacts.give_context(folder, stage, Task(goal=self._goal), steps, services)
        request = {
            "run_id": self._run_id,
            "stage_key": stage,
            "stage_attempt": 1,
            "workspace_ref": str(self._root),
            "adapter_id": self._manifest["adapter_id"],
            "config_values": self._values,
            "context_artifacts": context,
        }
        lease = _ScriptedLease(stage, artifacts.described(steps), self._planned_by)
        is_leased = stage in self._manifest.get("leased_stages", ())
        serve = serving(lease.answer, len(steps)) if is_leased else None
        answer = self._connection.call("execute-stage", request, scratch=self._root / folder, serve=serve)
        named = answer.get("produced_artifacts", ())
        produced = artifacts.inside(named, self._root)
        self._said = gist(f"{answer['status']}: {answer['summary']}", 300)
        if is_leased:
            self._said += " (Its lease was scripted: the worker changes nothing, and every step passes.)"
        if answer["status"] != "succeeded":
            fix = "To see it succeed, give it what it needs with --goal, --set or --project."
            self._advise(f"Its {stage} did not succeed here, so only the form of its answer is tested.", fix)
        if "produced_artifacts" not in answer:
            self._advise("It sends no `produced_artifacts`.", "Send the list even if it is empty.")
        if odd := [path for path in named if Path(path).is_absolute() or not (self._root / path).exists()]:
            self._advise(
                f"These artifacts are absolute or missing: {some(odd)}.",
                "Name what exists, relative to the workspace.",
            )
        if stage == "plan" and answer["status"] == "succeeded":
            self._planned_by = "adapter"
            if plan := artifacts.plan_among(produced, self._root):
                self._plan = plan
            else:
                self._advise(
                    "It leaves no plan file, so the goal becomes one step.",
                    f"Produce a {artifacts.PLAN_NAME}.",
                )

    def _emit(self, hook: str) -> None:
        services = self._connection.services
        request = {
            "run_id": self._run_id,
            "hook_key": hook,
            "stage_key": "run",
            "stage_claimed": True,
            "workspace_ref": str(self._root),
            "payload_ref": artifacts.put(f"{artifacts.FOLDER}/{hook}.json", '{"version": 1}', services),
        }
        answer = self._connection.call("emit-hook", request)
        self._said = gist(f"{answer['status']}: {answer['summary']}", 300)

    @contextlib.contextmanager
    def _check(self, name: str) -> Iterator[None]:
        """Record whether the block passes. Its result is listed before any advice that it gives."""
        place = len(self._results)
        self._said = ""
        try:
            yield
            result = Result(name, "passed", self._said)
        except Failure as failure:
            detail = f"{failure.failure_class}, {failure.note}: {failure}."
            fix = failure.fix
            if place == 0 and failure.note == "nonzero_exit":  # it may not have started at all
                fix = f"It runs in a scratch folder, so give whole paths. {fix}"
            result = Result(name, "failed", detail, fix, failure.failure_class)
        self._results.insert(place, result)

    @contextlib.contextmanager
    def _advising(self, situation: str, fix: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self._advise(f"{situation}, {failure}.", fix)

    def _advise(self, name: str, fix: str) -> None:
        self._results.append(Result(name, "advice", fix=fix))

    def _has_failed(self) -> bool:
        return any(result.outcome == "failed" for result in self._results)

    def _files(self) -> dict[str, int]:
        return {path: (self._root / path).lstat().st_ctime_ns for path in list_files(self._root)[0]}


class _ScriptedLease:
    def __init__(self, stage: str, steps: list[Message], planned_by: str) -> None:
        self._stage, self._planned_by = stage, planned_by
        self._steps: list[Message] = [step | {"changed": []} for step in steps]

    def answer(self, request: Message) -> Message:
        step = next((step for step in self._steps if step["outcome"] != "passed"), None)
        if request["op"] not in OPS[self._stage]:
            cause = f"it asks for `{request['op']}` in the stage {self._stage}"
            fix = f"There, ask only for {some(OPS[self._stage])}."
            raise wire.protocol_error("bad_request", cause, fix)
        match request["op"]:
            case "status":
                return {
                    "steps": self._steps,
                    "planned_by": self._planned_by,
                    "worker_problem": None,
                    "wrote_since_pass": False,
                }
            case "next":
                return {"step": step, "attempt": 1, "findings": []} if step else {"step": None}
            case "work" | "verify" if not step:
                raise EffectError("Every step has passed.", code="no_open_step")
            case "verify" if step:
                step["outcome"] = "passed"
                return {"step": step["number"], "passed": True, "changed": []}
        return {"status": "finished", "summary": "This worker is scripted, and has changed nothing."}
