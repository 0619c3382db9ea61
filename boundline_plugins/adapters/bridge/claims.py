"""A stage that an adapter has claimed: the call, what its answer leads to, and the hook."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import attrs

from boundline_core.api import (
    AttemptFinished,
    BoundlineError,
    EffectEnded,
    Exit,
    Flow,
    Outcome,
    Owner,
    Plan,
    PluginEvent,
    Services,
    StateChanged,
    Step,
    Task,
    ValueRemembered,
    dump,
)
from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge import archives, artifacts, questions
from boundline_plugins.adapters.bridge.call_events import stage_of_effects
from boundline_plugins.adapters.bridge.documents import DocumentGuard
from boundline_plugins.adapters.bridge.handoffs import Handoffs
from boundline_plugins.adapters.bridge.lease import Host, OpenAttempt, idle_steps
from boundline_plugins.adapters.bridge.ownership import BLOCKED, Offer, abridged, stop_in
from boundline_plugins.adapters.bridge.wire import Failure, Message

MOST_DOCUMENTS = 20


class HookEmitted(PluginEvent, kind="hook"):
    """The adapter has been told that its stage is over."""

    request: Message  # of `emit-hook`
    answer: Message  # the adapter's, or else why there is none


class Claim:
    def __init__(self, owner: Owner, offer: Offer, flow: Flow, services: Services) -> None:
        self._owner, self._offer, self._flow, self._services = owner, offer, flow, services
        self._is_leased = owner.needs_worker
        self._guard = DocumentGuard(offer.connection.services)
        self._guard.revert_edits()  # what an interruption has left
        self._handoffs = Handoffs(services)
        self._run_id = self._handoffs.run_id
        self._handoffs.restore()

    def plan(self) -> None:
        flow = self._flow
        if (self._services.root / artifacts.FEATURE_POINTER).parent.is_dir():
            flow.note_paperwork([artifacts.FEATURE_POINTER])
        task, open_attempt = flow.task(), self._new_attempt()
        with self._without_fallback(open_attempt):
            answer = self._execute(task, open_attempt)
            produced = answer["produced_artifacts"]
            plan = artifacts.plan_among(produced, self._services.root)
        if plan is None:  # as from an adapter that knows only V1
            documents = tuple(filter(is_document, produced))[:MOST_DOCUMENTS]
            plan = Plan(steps=(Step(intent=gist(task.goal, 200), documents=documents),))
        flow.adopt(plan)
        self._complete(answer)

    def run(self) -> None:
        """Do the stage `run`. One call may do every step, and is made again if the guardians reject one."""
        flow, answer = self._flow, None
        with flow.on_failure(self._fail):
            while flow.has_open_steps or (self._is_leased and answer is None):
                with self._new_attempt() as open_attempt, self._without_fallback(open_attempt):
                    answer = self._execute(
                        flow.task() if self._is_leased else open_attempt.begin(), open_attempt
                    )
                    open_attempt.end_all(Outcome(summary=answer["summary"]))
        self._complete(answer or {"summary": "Every step has passed."})
        self._send_hook("stage_completed")
        archives.note_moves(flow, self._services, is_leased=self._is_leased)  # after the last verdict

    def _new_attempt(self) -> OpenAttempt:
        return OpenAttempt(self._flow, self._services, is_leased=self._is_leased)

    def _execute(self, task: Task, open_attempt: OpenAttempt) -> Message:
        """Call `execute-stage`, and return the answer if it has succeeded.

        After a rejection or a block the call is a new one. Otherwise a resumed run replays it.
        """
        flow, stage = self._flow, self._owner.stage
        services = self._services.branch(f"call-{self._count_retries()}")
        title = f"The request to the adapter, for the stage {stage}"
        made = self._count_requests()
        number = services.remember(title, Message, lambda _: self._request(made + 1))["stage_attempt"]
        folder = self._folder_of(number)
        artifacts.give_context(folder, stage, task, flow.steps, services, *questions.pending(services))
        request = self._request(number) | {"config_values": self._offer.values}
        serve = Host(stage, flow, services, open_attempt, self._guard).serve if self._is_leased else None
        try:
            answer = self._offer.connection.call(
                "execute-stage",
                request,
                services=services,
                scratch=services.root / folder,
                serve=serve,
                on_exit=self._handoffs.keep,
            )
        except Failure as failure:
            if failure.note != "cut_short" or stage == "plan":
                raise
            return {"summary": "It was cut short, so the files are judged as they are."}
        finally:  # also when the run stops amid the call
            self._handoffs.keep()
        answer["produced_artifacts"] = artifacts.inside(answer.get("produced_artifacts", ()), services.root)
        if stage == "plan":
            flow.note_paperwork(self._planning_documents(answer["produced_artifacts"]))
        if answer["status"] != "succeeded":
            raise self._stopped(answer, open_attempt)
        return answer

    def _planning_documents(self, produced: list[str]) -> set[str]:
        """Return the documents that `plan` names, and whatever but code its calls have created."""
        found = set(filter(is_document, produced))
        stages = stage_of_effects(self._services.events_after(0))
        for event in self._services.events_of(EffectEnded):
            if stages.get(event.key) == "plan":
                created = [path for path, edit in event.edits.items() if not edit.before]
                found.update(path for path in created if not (is_code(path) or path.endswith("/")))
        return found

    def _folder_of(self, number: int) -> str:
        return f"{self._handoffs.folder}/{self._owner.stage}-{number}"

    def _request(self, number: int) -> Message:
        """Return the request of one call as it is traced, with its secret values hidden."""
        return {
            "run_id": self._run_id,
            "stage_key": self._owner.stage,
            "stage_attempt": number,
            "workspace_ref": str(self._services.root),
            "adapter_id": self._offer.adapter_id,
            "config_values": self._offer.fields.for_the_trace(self._offer.values),
            "context_artifacts": artifacts.context_in(self._folder_of(number)),
        }

    def _count_requests(self) -> int:
        """Return how many requests for this stage `_execute` has remembered in the session."""
        made = 0
        for remembered in self._services.events_of(ValueRemembered):
            match remembered.result:
                case {"run_id": self._run_id, "stage_key": self._owner.stage}:
                    made += 1
        return made

    def _count_retries(self) -> int:
        """Return how many attempts have not passed, plus how often the adapter was blocked."""
        rejections = sum(attempt.outcome != "passed" for attempt in self._services.events_of(AttemptFinished))
        blocks = sum(change.reason == BLOCKED for change in self._services.events_of(StateChanged))
        return rejections + blocks

    # Endings

    def _complete(self, answer: Message) -> None:
        why = gist(answer["summary"], 600) or "It has succeeded."
        self._assign(claim="completed", why=why, warnings=self._warnings(answer))

    def _stopped(self, answer: Message, open_attempt: OpenAttempt) -> BoundlineError:
        why, next_command = stop_in(answer)
        ending = {"why": why, "warnings": self._warnings(answer), "next_command": next_command}
        if answer["status"] == "failed":
            return self._failed(
                open_attempt, failure_class=answer.get("failure_class") or "adapter_runtime", **ending
            )
        if asked := answer.get("questions"):
            why += questions.ask(asked, self._services)
            ending["next_command"] = questions.ANSWER
        owner = self._assign(**ending)
        return BoundlineError(
            f"The adapter {owner.adapter} is blocked in the stage {owner.stage}. {why}",
            code=BLOCKED,
            next_command=str(owner.next_command),
            exit_code=Exit.WAITING,
        )

    @contextlib.contextmanager
    def _without_fallback(self, open_attempt: OpenAttempt) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            cause = str(failure)
            raise self._failed(
                open_attempt,
                failure_class=failure.failure_class,
                note=failure.note,
                why=f"{cause[0].upper()}{cause[1:]}.",
                next_command=self._offer.remedy(failure),
            ) from None

    def _failed(self, open_attempt: OpenAttempt, **ending: Any) -> BoundlineError:
        owner = self._assign(claim="failed_after_claim", **ending)
        codes = some([code for code in (owner.failure_class, owner.note) if code])
        message = f"The adapter {owner.adapter} failed in the stage {owner.stage} ({codes}). {owner.why}"
        if open_attempt.attempt:
            open_attempt.attempt.fail(message)
        return BoundlineError(
            message,
            code=str(owner.failure_class),
            next_command=str(owner.next_command),
            exit_code=Exit.REJECTED,
        )

    def _fail(self, error: BoundlineError) -> None:
        if self._owner.claim != "failed_after_claim":
            self._assign(
                claim="failed_after_claim",
                note=error.code,
                why=str(error),
                next_command=error.next_command,
                warnings=(*self._owner.warnings, *idle_steps(self._flow, self._services)),
            )
        self._send_hook("stage_failed")

    def _assign(self, **changes: Any) -> Owner:
        self._owner = attrs.evolve(self._owner, **changes)
        self._flow.assign(self._owner)
        return self._owner

    def _warnings(self, answer: Message) -> tuple[str, ...]:
        findings = [*answer.get("planning_findings", ()), *answer.get("remaining_blocking_findings", ())]
        warnings = [*self._owner.warnings, *(each["summary"] for each in findings)]
        return abridged(list(dict.fromkeys(warnings)))

    def _send_hook(self, hook: str) -> None:
        """Send a hook, if the adapter subscribes to it. Its result is recorded, and changes no outcome."""
        if not self._offer.declares("declared_hook_subscriptions", hook):
            return
        services, name = self._services.branch(hook), self._owner.adapter
        payload = {"version": 1, "owner": dump(self._owner), "steps": artifacts.described(self._flow.steps)}
        payload_ref = f"{self._handoffs.folder}/{hook}.json"
        artifacts.put(payload_ref, json.dumps(payload, indent=2), services)
        self._handoffs.keep()
        request = {
            "run_id": self._run_id,
            "hook_key": hook,
            "stage_key": self._owner.stage,
            "stage_claimed": True,
            "workspace_ref": str(services.root),
            "payload_ref": payload_ref,
        }
        try:
            answer = self._offer.connection.call("emit-hook", request, services=services)
        except Failure as failure:
            answer = {"status": "failed", "summary": f"{failure} ({failure.failure_class})."}
        summary = ""
        if answer["status"] in ("warning", "failed"):
            summary = f"{name}, hook {hook}, {answer['status']}: {gist(answer['summary'], 200)}"
        services.emit(HookEmitted(summary=summary, request=request, answer=answer))
