"""The breaker's state. It follows from the journal, so it is the same after a resume."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from boundline_core.api import CheckResult, Event, Message, Request, Services, load
from boundline_plugins.guardians.breaker import signatures
from boundline_plugins.guardians.breaker.failures import Failures
from boundline_plugins.guardians.breaker.signatures import Failure
from boundline_plugins.guardians.breaker.turns import Edits, Turns

OPINIONS = ("review", "adjudication")  # the roles of requests that are no part of the work
_IDLE = "The latest replies have brought nothing new."
_WENT_BACK = "The work has gone back to a patch that has failed already."
_AFRESH = ("goal.revised", "plan.adopted", "restore.finished")


@attrs.define
class Tally:
    """One step's work. Progress is fewer failures, new information or new content."""

    turns: Turns = attrs.Factory(Turns)
    edits: Edits = attrs.Factory(Edits)
    failures: Failures = attrs.Factory(Failures)
    warned: set[str] = attrs.Factory(set)

    def stuck(self, repeats: int, failures: int) -> str | None:
        """A failure gets one chance less when the replies around it only go over old ground."""
        toils = self.turns.toil > repeats
        if recurrence := self._recurrence(failures - 1 if toils else failures):
            return recurrence
        if toils and self.edits.went_back:
            return _WENT_BACK
        return _IDLE if self.turns.idle >= repeats else None

    def warning(self, repeats: int, failures: int) -> str | None:
        """Halfway to `stuck`. Each thing is said once."""
        omens = (
            _IDLE if self.turns.idle >= repeats / 2 else None,
            _WENT_BACK if self.edits.went_back else None,
            self._recurrence(failures // 2),
        )
        news = [omen for omen in omens if omen and omen not in self.warned]
        self.warned.update(news)
        return " ".join(news) or None

    def _recurrence(self, limit: int) -> str | None:
        times, name = self.failures.worst
        if times < max(limit, 2):
            return None
        return f"The same failure keeps coming back, {times} times by now: {name}."


@attrs.define
class _Course:
    """Where in the session the events are."""

    seq: int = 0
    who: object = None
    steps: int = 0
    step: int = 0
    attempts: int = 0
    is_working: bool = False
    is_elsewhere: bool = False  # on a tree that is only being tried
    awaits_answers: bool = False  # to a reply's calls
    started: Mapping[str, Any] = attrs.Factory(dict)  # the latest effect
    aside: set[str] = attrs.Factory(set)  # the keys of effects that are not the worker's
    old_failures: set[str] = attrs.Factory(set)


class Circuit:
    def __init__(self, services: Services) -> None:
        self._services, self._at = services, _Course()
        self.tally = Tally()
        self.state: Literal["closed", "open", "half_open"] = "closed"
        self.opening: Event | None = None
        self.has_rerun = False  # since it opened
        self.trial: Literal["won", "lost"] | None = None

    def follow(self, request: Request | None = None) -> None:
        """Take in the new events, and the tool results in a request that is yet to be recorded."""
        at = self._at
        for event in self._services.events_after(at.seq):
            at.seq = event.seq
            if event.source == "guardians.breaker":
                self._turned(event)
            elif event.source == "core" and not event.kind.startswith("effect."):
                self._course(event)
            elif event.source == "core" and at.is_working and not at.is_elsewhere:
                self._effect(event)
            elif (event.source, event.kind) == ("services.checks", "result") and not at.is_elsewhere:
                self._check(event.data)
        if request:
            self._end_turn(request.messages)

    def _turned(self, event: Event) -> None:
        data, tally = event.data, self.tally
        self.state, self.trial = data["state"], None
        if self.state == "open":
            self.opening, self.has_rerun, self._at.awaits_answers = event, False, False
        elif self.state == "half_open":  # a little more of the same opens it again
            tally.turns.idle, tally.turns.toil = min(tally.turns.idle, data["idle"]), 0
            tally.failures.forgive_down_to(data["failures"])

    def _course(self, event: Event) -> None:
        kind, data, at = event.kind, event.data, self._at
        if kind == "run.started":
            at.is_working, self.has_rerun = False, True
            who = data["worker"], data["model"]
            if who != at.who:
                at.who = who
                self._start_afresh()
        elif kind.startswith("trial."):
            at.is_elsewhere = kind == "trial.started"
        elif kind in ("attempt.started", "attempt.resumed"):
            if kind == "attempt.started":
                at.attempts += 1
            at.step, at.is_working = data["step"], True
        elif kind == "approval.answered" and data["approved"]:  # a person has seen what is going on
            self.tally.turns.idle = self.tally.turns.toil = 0
        elif kind in _AFRESH or data.get("outcome") == "passed":
            if kind == "plan.adopted":
                at.steps = len(data["plan"]["steps"])
            self._start_afresh()
        elif kind == "attempt.finished" and data["outcome"] in ("rejected", "failed"):
            self._end_turn(())
            if blockers := [each for each in data["findings"] if each["severity"] == "blocker"]:
                self._count("blockers", len(blockers))
                self._failed(signatures.of_findings(blockers), by_attempt=True)
            self.trial = self.trial or "lost"

    def _start_afresh(self) -> None:
        self.tally, self._at.awaits_answers = Tally(), False
        self.trial = "won"
        if self.state == "open":
            self.state = "half_open"

    def _effect(self, event: Event) -> None:
        data, at = event.data, self._at
        if data.get("role") in OPINIONS or data["key"] in at.aside:
            at.aside.add(data["key"])
        elif data.get("moved"):  # each candidate begins anew, and may well repeat the one before
            self.tally, at.awaits_answers = Tally(failures=self.tally.failures), False
            at.aside.add(data["key"])
        elif event.kind == "effect.started":
            at.started = data
            if data["effect"] == "ask" and at.awaits_answers:
                self._end_turn(load(data["messages"], tuple[Message, ...]))
            if data["effect"] == "ask" and not data["continues"]:
                self.tally.turns.lose_sight()
        elif event.kind == "effect.finished" and "result" in data and not data["key"].startswith("services."):
            self.tally.edits.add(data.get("edits", {}))
            if data["effect"] == "ask":
                at.awaits_answers = bool(at.started.get("tools"))
            elif data["effect"] == "run" and at.started.get("on_resume") == "ask":
                result = data["result"]
                if result["exit_code"] and result["output"].strip():
                    self._failed(signatures.of_output(at.started["command"], result["output"]))

    def _check(self, data: Mapping[str, Any]) -> None:
        at = self._at
        if data["partial"] or (at.attempts and not at.is_working):
            return
        result = load(data["result"], CheckResult)
        failing = [test for test in result.tests if test.failing]
        self._count(data["check"], len(failing) or int(not result.passed))
        if not at.attempts:
            at.old_failures |= {test.id for test in failing}
        elif self.tally.edits.count and not result.passed:
            excused = self._services.settings.allow_old_failures or at.step < at.steps
            if owed := [test for test in failing if not (excused and test.id in at.old_failures)]:
                self._failed(*signatures.of_tests(owed))
            elif not failing:
                self._failed(signatures.of_output(result.command, result.output))

    def _count(self, what: str, failures: int) -> None:
        if self.tally.failures.are_fewer(what, failures):
            self.tally.turns.idle = self.tally.turns.toil = 0
            self.tally.warned.clear()
            self.trial = "won"

    def _failed(self, *failures: Failure, by_attempt: bool = False) -> None:
        """A failure comes back only if there was an edit or a new attempt in between."""
        edits, moment = self.tally.edits, (self._at.attempts, self.tally.edits.count)
        edits.fail()
        for failure in failures:
            if self.tally.failures.add(failure, moment, 0 if by_attempt else len(edits.now)):
                self.trial = "won"

    def _end_turn(self, messages: Sequence[Message]) -> None:
        if self._at.awaits_answers and self.tally.turns.weigh(messages, self.tally.edits):
            self.tally.warned.discard(_IDLE)
            if self.opening and self.opening.data["cause"] == _IDLE:
                self.trial = "won"
        self._at.awaits_answers = False
