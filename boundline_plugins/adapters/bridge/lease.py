"""The host's side of the lease. An adapter may have work done and judged, but approves nothing."""

import contextlib
import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Callable

from boundline_core.api import (
    Attempt,
    Attempts,
    BoundlineError,
    EffectError,
    Flow,
    Outcome,
    Services,
    Step,
    Task,
    dump,
)
from boundline_plugins._shared import schemas
from boundline_plugins._shared.source.kinds import is_document
from boundline_plugins.adapters.bridge import archives, artifacts, wire
from boundline_plugins.adapters.bridge.documents import Keeper
from boundline_plugins.adapters.bridge.ownership import earlier_owners
from boundline_plugins.adapters.bridge.wire import Message

OPS = {"plan": ("status", "draft"), "run": ("status", "next", "work", "verify")}
SPARE_REQUESTS, REQUESTS_PER_ATTEMPT = 100, 5
CALLS_PER_DRAFT = 60  # to a model; the breaker does not watch the planning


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
        self.outcome = self._services.get(Attempts).work(task, self._flow, self.attempt)
        return self.outcome

    def end(self, outcome: Outcome) -> bool:
        """Whether the step has passed."""
        number = self.begin().number
        assert self.attempt
        archives.note_moves(self._flow, self._services, is_leased=self._is_leased)
        self._services.record("judging", "", step=number, changed=self._services.change().recent)
        self.attempt.finish(outcome)
        self.attempt = self.outcome = None
        self.close()
        return self._flow.steps[number - 1][1] == "passed"

    def end_all(self, said: Outcome) -> None:
        """Verify each open step, up to the first that does not pass."""
        passed = True
        while passed and self._flow.has_open_steps:
            passed = self.end(self.outcome or said)


def serving(answer: Callable[[Message], Message], most_attempts: int) -> Callable[[str], str]:
    """From a line to a line. What `answer` refuses goes back as an error envelope."""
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
        self, stage: str, flow: Flow, services: Services, under_way: OpenAttempt, keeper: Keeper
    ) -> None:
        self._flow, self._services, self._under_way, self._keeper = flow, services, under_way, keeper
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
                return self._verify()
        return self._draft(request)

    def _status(self) -> Message:
        services, problem = self._services, None
        changed = {event.data["step"]: event.data["changed"] for event in services.events("judging")}
        planners = [owner["source"] for owner in earlier_owners("plan", services)]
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
        """Whether the adapter has changed a file since the latest step passed, as for its bookkeeping."""
        for event in reversed(self._services.events_after(0)):
            is_pass = event.kind == "attempt.finished" and event.data.get("outcome") == "passed"
            if is_pass or event.kind == "restore.finished":
                break
            if "/adapter/call-" in event.data.get("key", "") and event.data.get("edits"):
                return True
        return False

    def _next(self) -> Message:
        if not self._flow.has_open_steps:
            return {"step": None}
        task = self._under_way.begin()
        step = {"number": task.number, **dump(task.step)}
        return {"step": step, "attempt": task.attempt, "findings": dump(list(task.findings))}

    def _work(self) -> Message:
        if self._under_way.outcome:
            raise EffectError("The worker has made this attempt. Ask to `verify` it.", code="bad_request")
        self._require_worker()
        step = self._under_way.begin().step
        assert step
        with self._keeper.keeping(self._flow.paperwork - set(step.files)):
            return dict(dump(self._under_way.work()))

    def _verify(self) -> Message:
        number = self._under_way.begin().number
        passed = self._under_way.end(self._under_way.outcome or Outcome())
        return {
            "step": number,
            "passed": passed,
            "changed": self._services.events("judging")[-1].data["changed"],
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
            self._keeper.keeping(set(documents) - set(files)),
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
