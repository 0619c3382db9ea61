"""The checks of `adapter test`. What cannot be worked with or does not succeed fails; the rest is advice."""

import contextlib
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from boundline_core.api import Plan, Step, Task, list_files
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge import artifacts
from boundline_plugins.adapters.bridge.connection import Connection
from boundline_plugins.adapters.bridge.lease import serving
from boundline_plugins.adapters.bridge.ownership import STAGES, refusal_in
from boundline_plugins.adapters.bridge.scripted_host import Interruption, ScriptedHost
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
        for stage, try_stage in (("plan", self._try_plan), ("run", self._try_run)):
            if stage in self._manifest["declared_stage_overrides"] and not self._has_failed():
                with self._check(f"execute-stage answers for {stage}"):
                    try_stage()
        if self._manifest.get("declared_finish") and not self._has_failed():
            with self._check("finish answers"):
                self._finish()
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
            raise Failure("missing_config", "invalid_config", str(error), "Correct the --set.") from None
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

    def _try_plan(self) -> None:
        host = ScriptedHost("plan", self._root, self._goal, (), self._planned_by)
        answer = self._until_success(host)
        self._planned_by = "adapter"
        produced = artifacts.inside(answer.get("produced_artifacts", ()), self._root)
        if plan := artifacts.plan_among(produced, self._root):
            self._plan = plan
        else:
            fix = f"Produce a {artifacts.PLAN_NAME}."
            self._advise("It leaves no plan file, so the goal becomes one step.", fix)

    def _try_run(self) -> None:
        """Call `run` as often as Boundline would: what it leaves open is verified, and may be rejected."""
        host = ScriptedHost("run", self._root, self._goal, self._plan.steps, self._planned_by)
        self._until_success(host)
        if host.current and self._is_leased("run"):
            fix = "Go on until `next` gives no step. A rejected one comes again, with its `findings`."
            self._advise(f"Its run succeeded while step {host.current['number']} had not passed.", fix)
        while not host.verify_rest():
            self._until_success(host)

    def _until_success(self, host: ScriptedHost) -> Message:
        """Do the stage, and start it again if the script interrupts it. Raise unless it succeeds."""
        try:
            try:
                answer = self._execute(host)
            except Interruption:
                answer = self._execute(host)
            self._check_artifacts(answer)
            if answer["status"] != "succeeded":
                raise _no_success(host, answer)
        except Failure as failure:
            if not host.story:
                raise
            cause = f"after {some(host.story)}, {failure}"
            raise Failure(failure.failure_class, failure.note, cause, failure.fix) from None
        self._said = gist(f"succeeded: {answer['summary']}", 300)
        if host.story:
            self._said += f" (After {some(host.story)}.)"
        return answer

    def _execute(self, host: ScriptedHost) -> Message:
        host.calls += 1
        services, folder = self._connection.services, f"{artifacts.FOLDER}/{host.stage}-{host.calls}"
        task = Task(goal=self._goal, findings=host.findings)
        request = self._request(artifacts.give_context(folder, host.stage, task, host.steps, services))
        request |= {"stage_key": host.stage, "stage_attempt": host.calls}
        serve = serving(host.answer, len(host.steps) + 1) if self._is_leased(host.stage) else None
        return self._connection.call("execute-stage", request, scratch=self._root / folder, serve=serve)

    def _finish(self) -> None:
        services, folder = self._connection.services, f"{artifacts.FOLDER}/finish"
        steps = [(step, "passed") for step in self._plan.steps]
        context = artifacts.give_context(folder, "finish", Task(goal=self._goal), steps, services)
        answer = self._connection.call("finish", self._request(context), scratch=self._root / folder)
        artifacts.inside(answer.get("produced_artifacts", ()), self._root)
        self._said = gist(f"{answer['status']}: {answer['summary']}", 300)
        if answer["status"] != "succeeded":
            fix = "Succeed after `plan` and `run` have, or no session completes."
            raise Failure("adapter_runtime", answer["status"], self._said.rstrip("."), fix)

    def _request(self, context: list[str]) -> Message:
        return {
            "run_id": self._run_id,
            "workspace_ref": str(self._root),
            "adapter_id": self._manifest["adapter_id"],
            "config_values": self._values,
            "context_artifacts": context,
        }

    def _is_leased(self, stage: str) -> bool:
        return stage in self._manifest.get("leased_stages", ())

    def _check_artifacts(self, answer: Message) -> None:
        named = answer.get("produced_artifacts", ())
        artifacts.inside(named, self._root)
        if "produced_artifacts" not in answer:
            self._advise("It sends no `produced_artifacts`.", "Send the list even if it is empty.")
        if odd := [path for path in named if Path(path).is_absolute() or not (self._root / path).exists()]:
            self._advise(
                f"These artifacts are absolute or missing: {some(odd)}.",
                "Name what exists, relative to the workspace.",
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
        if (advice := Result(name, "advice", fix=fix)) not in self._results:
            self._results.append(advice)

    def _has_failed(self) -> bool:
        return any(result.outcome == "failed" for result in self._results)

    def _files(self) -> dict[str, int]:
        return {path: (self._root / path).lstat().st_ctime_ns for path in list_files(self._root)[0]}


def _no_success(host: ScriptedHost, answer: Message) -> Failure:
    cause = f"its {host.stage} did not succeed: {gist(answer['summary'], 300).rstrip('.')}"
    fix = "Give it what it needs with --goal, --set or --project."
    if host.stage == "run" and host.story:
        fix = "Go on after a rejection. When started again, begin by asking what is open."
    elif host.story:
        fix = (
            "Let it be started again amid its drafts. If it needs documents of its own kind, give --project."
        )
    return Failure("adapter_runtime", answer["status"], cause, fix)
