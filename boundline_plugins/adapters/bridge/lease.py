"""The host's side of the lease. An adapter may have work done and judged, but approves nothing."""

import contextlib
import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Callable

import attrs

from boundline_core.api import (
    Attempt,
    AttemptFinished,
    Attempts,
    BoundlineError,
    EffectEnded,
    EffectError,
    Finding,
    Flow,
    Outcome,
    PluginEvent,
    RestoreFinished,
    Services,
    Step,
    Task,
    WriteStarted,
    dump,
)
from boundline_plugins._shared import schemas
from boundline_plugins._shared.source.kinds import is_document
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.adapters.bridge import archives, artifacts, wire
from boundline_plugins.adapters.bridge.call_events import stage_of_effects
from boundline_plugins.adapters.bridge.documents import DocumentGuard
from boundline_plugins.adapters.bridge.ownership import earlier_owners
from boundline_plugins.adapters.bridge.wire import Message

OPS = {"plan": ("status", "draft"), "run": ("status", "draft", "next", "work", "verify")}
SPARE_REQUESTS, REQUESTS_PER_ATTEMPT = 100, 5
MOST_IDLE_STEPS = 10
CALLS_PER_DRAFT = 60  # to a model; the breaker does not watch the planning

UNCHANGED = (
    "No file was changed for this step.\n"
    "Do it now. If it is done already, or needs no change, say so and change nothing."
)


class StepSubmitted(PluginEvent, kind="judging"):
    """An attempt at one of the adapter's steps goes to the guardians."""

    step: int
    changed: tuple[str, ...]  # the paths that the step has changed


class OpenAttempt(contextlib.ExitStack):
    """The attempt under way, which may begin at one request and end at another."""

    def __init__(self, flow: Flow, services: Services, *, is_leased: bool) -> None:
        super().__init__()
        self._flow, self._services, self._is_leased = flow, services, is_leased
        self.attempt: Attempt | None = None
        self.outcome: Outcome | None = None

    def begin(self) -> Task:
        if self.attempt is None:
            self.attempt, self.outcome = self.enter_context(self._flow.attempt()), None
            self._task = self.attempt.task()
        return self._task

    def work(self) -> Outcome:
        task = self.begin()
        assert self.attempt
        if task.is_last_step and task.findings:  # only now must every check pass, whichever step fell short
            fix = "If what fails is that step's work, do it now."
            for text in idle_steps(self._flow, self._services):
                idle = Finding(severity="warning", message=text, fix=fix, guardian="adapter")
                task = attrs.evolve(task, findings=(*task.findings, idle))
        self.outcome = self._services.get(Attempts).work(task, self._flow, self.attempt)
        return self.outcome

    def end(self, outcome: Outcome) -> bool:
        """Have the attempt judged, and return whether the step has passed."""
        number = self.begin().number
        assert self.attempt
        archives.note_moves(self._flow, self._services, is_leased=self._is_leased)
        self._services.emit(StepSubmitted(summary="", step=number, changed=self._services.change().recent))
        self.attempt.finish(outcome)
        self.attempt = self.outcome = None
        self.close()
        return self._flow.steps[number - 1][1] == "passed"

    def deserves_retry(self) -> bool:
        """Return whether this is a step's first attempt, has changed nothing, and leaves room for another."""
        task = self.begin()
        assert self.attempt and task.step
        if task.attempt > 1 or self.attempt.is_last:
            return False
        may_be_documents = self._flow.paperwork.intersection(task.step.files)  # which `recent` leaves out
        return not (may_be_documents or self._services.change().recent)

    def end_all(self, said: Outcome) -> None:
        """Verify each open step, up to the first that does not pass."""
        passed = True
        while passed and self._flow.has_open_steps:
            passed = self.end(self.outcome or said)


def _changed_by_step(services: Services) -> dict[int, tuple[str, ...]]:
    return {submitted.step: submitted.changed for submitted in services.events_of(StepSubmitted)}


def idle_steps(flow: Flow, services: Services) -> list[str]:
    """Return a sentence for each of the first few steps that the worker passed without changing a file."""
    if not earlier_owners("run", services)[-1].needs_worker:  # one call does every step
        return []
    changed, sentences = _changed_by_step(services), []
    for number, (step, outcome) in enumerate(flow.steps, 1):
        if outcome == "passed" and changed.get(number) == ():
            sentences.append(f"Step {number} changed no file, and may be the cause: {gist(step.intent, 200)}")
    return sentences[:MOST_IDLE_STEPS]


def serving(answer: Callable[[Message], Message], most_attempts: int) -> Callable[[str], str]:
    """Return `answer` as a function from a line to a line. What it refuses becomes an error envelope."""
    most, numbers = SPARE_REQUESTS + REQUESTS_PER_ATTEMPT * most_attempts, itertools.count(1)

    def serve(line: str) -> str:
        if next(numbers) > most:
            cause = f"it made over {most:,} requests on its lease"
            raise wire.protocol_error("lease_overused", cause, "Stop once `next` gives no step.")
        try:
            return json.dumps({"success": True, "data": answer(_request_in(line))})
        except EffectError as refusal:
            return json.dumps({"success": False, "error": {"code": refusal.code, "message": str(refusal)}})

    return serve


def _request_in(line: str) -> Message:
    try:
        return dict(schemas.parse_json(line, wire.schema("lease-request")))
    except ValueError as error:
        raise EffectError(f"That is no request: {error}.", code="bad_request") from None


class Host:
    """Answers the requests of one call."""

    def __init__(
        self, stage: str, flow: Flow, services: Services, open_attempt: OpenAttempt, guard: DocumentGuard
    ) -> None:
        self._flow, self._services, self._open_attempt, self._guard = flow, services, open_attempt, guard
        self._drafts = Counter[str]()
        self._ops = OPS[stage]
        self.serve = serving(self._answer, services.settings.max_attempts)

    def _answer(self, request: Message) -> Message:
        match request["op"]:
            case op if op not in self._ops:
                raise EffectError(f"This stage offers only {', '.join(self._ops)}.", code="bad_request")
            case "status":
                return self._status()
            case "next":
                return self._next()
            case "work" | "verify" if not self._flow.has_open_steps:
                raise EffectError("Every step has passed.", code="no_open_step")
            case "work":
                return self._work()
            case "verify":
                return self._verify(retry_if_unchanged=request.get("retry_if_unchanged", False))
            case "draft" if self._open_attempt.attempt:
                raise EffectError("An attempt is under way. Ask to `verify` it first.", code="bad_request")
        return self._draft(request)

    def _status(self) -> Message:
        services, problem = self._services, None
        changed = _changed_by_step(services)
        planners = [owner.source for owner in earlier_owners("plan", services)]
        try:
            self._flow.require_worker()
        except BoundlineError as error:
            problem = {"message": str(error), "next_command": error.next_command}
        steps = artifacts.described(self._flow.steps)
        return {
            "steps": [step | {"changed": changed.get(step["number"], [])} for step in steps],
            "planned_by": planners[-1] if planners else "built_in",
            "worker_problem": problem,
            "wrote_since_pass": self._wrote_since_pass(),
        }

    def _wrote_since_pass(self) -> bool:
        """Return whether the adapter has changed a file since the latest step passed, as to keep notes."""
        events = self._services.events_after(0)
        adapter_effects = stage_of_effects(events)
        for event in reversed(events):
            match event:
                case AttemptFinished(outcome="passed") | RestoreFinished():
                    break
                case EffectEnded() | WriteStarted() if event.key in adapter_effects and event.edits:
                    return True
        return False

    def _next(self) -> Message:
        if not self._flow.has_open_steps:
            return {"step": None}
        task = self._open_attempt.begin()
        step = {"number": task.number, **dump(task.step)}
        feedback = [Finding(message=text, guardian="operator") for text in task.feedback]
        return {"step": step, "attempt": task.attempt, "findings": dump([*task.findings, *feedback])}

    def _work(self) -> Message:
        if self._open_attempt.outcome:
            raise EffectError("The worker has made this attempt. Ask to `verify` it.", code="bad_request")
        self._require_worker()
        step = self._open_attempt.begin().step
        assert step
        with self._guard.protecting(self._flow.paperwork - set(step.files)):
            return dict(dump(self._open_attempt.work()))

    def _verify(self, *, retry_if_unchanged: bool) -> Message:
        open_attempt = self._open_attempt
        task, outcome = open_attempt.begin(), open_attempt.outcome or Outcome()
        assert task.step
        if retry_if_unchanged and outcome.status == "finished" and open_attempt.deserves_retry():
            outcome = Outcome(status="failed", summary=UNCHANGED)
        passed = open_attempt.end(outcome)
        return {
            "step": task.number,
            "id": task.step.id,
            "passed": passed,
            "changed": self._services.events_of(StepSubmitted)[-1].changed,
        }

    def _draft(self, request: Message) -> Message:
        flow, root = self._flow, self._services.root
        files = tuple(artifacts.inside(request.get("files", ()), root))
        documents = tuple(artifacts.inside(request.get("documents", ()), root))
        self._require_worker()
        flow.note_paperwork(filter(is_document, files))
        step = Step(intent=request["instructions"], files=files, documents=documents)
        name = hashlib.sha256(ascii(step).encode()).hexdigest()[:12]  # so that a restart finds it again
        self._drafts[name] += 1
        services = self._services.branch(f"draft-{name}-{self._drafts[name]}")
        services.record("drafting", f"The worker drafts {', '.join(files)}.")
        task = flow.aside(step, services)
        limit = services.limited(calls=CALLS_PER_DRAFT, tokens=services.settings.max_tokens)
        with (
            self._guard.protecting(set(documents) - set(files)),
            limit,
            services.calling(flow.worker) as theirs,
        ):
            try:
                outcome = flow.worker.work(task, theirs)
            except EffectError as error:
                outcome = Outcome(status="failed", summary=str(error))
        return dict(dump(outcome))

    def _require_worker(self) -> None:
        try:
            self._flow.require_worker()
        except BoundlineError as error:
            raise EffectError(str(error), code="no_worker") from None
