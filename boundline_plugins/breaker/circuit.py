"""What the breaker knows. It follows from the journal, so it is the same after a resume."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from boundline_core.api import Event, Message, Request, Services, load
from boundline_plugins.breaker import signs
from boundline_plugins.breaker.signs import Failure

_IDLE = "The latest replies have brought nothing new."
_AFRESH = ("goal.revised", "plan.adopted", "restore.finished")


class Circuit:
    """Progress is fewer failures, new information or new content. How alike two edits look plays no part."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._seq = self._attempt = self._version = 0
        self._who: object = None
        self._elsewhere = self._working = self._has_tools = False
        self._old_failures: set[str] = set()
        self._excused = services.settings.allow_old_failures
        self._steps = 0
        self.state, self.cause, self.opened, self.has_rerun, self.trial = "closed", "", "", False, ""
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._idle = 0.0
        self._in_turn = self._wrote = self._failure_opened_it = False
        self._contents: set[tuple[str, str | None]] = set()
        self._heard: set[int] = set()
        self._in_view: set[int] = set()  # of what was heard, what the conversation still holds
        self._failures: Counter[int] = Counter()
        self._sightings: dict[int, tuple[int, int, str]] = {}
        self._fewest: dict[str, int] = {}
        self._warned: set[object] = set()
        self.state, self.trial = "closed" if self.state == "closed" else "half_open", "won"

    # Its judgement

    def stuck(self, idle: float, failures: int) -> str | None:
        return self._recurrence(failures) or (_IDLE if self._idle >= idle else None)

    def warning(self, idle: float, failures: int) -> str | None:
        """As `stuck`, but each thing is said once."""
        for news in (_IDLE * (self._idle >= idle), self._recurrence(max(failures, 2))):
            if news and news not in self._warned:
                self._warned.add(news)
                return news
        return None

    def _recurrence(self, limit: int) -> str | None:
        sign, times = max(self._failures.items(), key=lambda item: item[1], default=(0, 0))
        return (
            f"The same failure has come {times} times: {self._sightings[sign][2]}."
            if times >= limit
            else None
        )

    # Following the journal

    def follow(self, request: Request | None = None) -> None:
        """Take in the new events, and the tool results in a request that is yet to be recorded."""
        for event in self._services.events_after(self._seq):
            self._seq = event.seq
            if event.source == "core":
                self._course(event)
                if event.kind.startswith("effect.") and self._working and not self._elsewhere:
                    self._effect(event)
            elif (event.source, event.kind) == ("services.checks", "result") and not self._elsewhere:
                self._check(event.data)
            elif event.source == "guardians.breaker":
                self._turned(event)
        if request:
            self._end_turn(request.messages)

    def _turned(self, event: Event) -> None:
        data = event.data
        self.state, self.trial = data["state"], ""
        if self.state == "open":
            self.cause, self.opened, self.has_rerun, self._in_turn = data["cause"], event.time, False, False
        elif self.state == "half_open":
            self._failure_opened_it = max(self._failures.values(), default=0) > data["failures"]
            self._idle = min(self._idle, data["idle"])
            self._failures = Counter({sign: min(n, data["failures"]) for sign, n in self._failures.items()})

    def _course(self, event: Event) -> None:
        kind, data = event.kind, event.data
        if kind == "run.started":
            who, self._who, self.has_rerun = self._who, (data["worker"], data["model"]), True
            if who != self._who:
                self._start_afresh()
        elif kind.startswith("trial."):
            self._elsewhere = kind == "trial.started"
        elif kind.startswith("baseline."):
            self._working = False
        elif kind in ("attempt.started", "attempt.resumed"):
            self._attempt += kind == "attempt.started"
            self._working = True
            self._excused = self._services.settings.allow_old_failures or data["step"] < self._steps
        elif kind == "approval.answered" and data["approved"]:  # a person has seen what is going on
            self._idle = 0
        elif kind in _AFRESH or data.get("outcome") == "passed":
            self._steps = len(data["plan"]["steps"]) if kind == "plan.adopted" else self._steps
            self._start_afresh()
        elif kind == "attempt.finished" and data["outcome"] in ("rejected", "failed"):
            self._end_turn(())
            if blockers := [each for each in data["findings"] if each["severity"] == "blocker"]:
                self._fewer("blockers", len(blockers))
                self._failed(signs.of_findings(blockers))
            self.trial = self.trial or "lost"

    def _effect(self, event: Event) -> None:
        data = event.data
        if data["effect"] == "ask":
            if event.kind == "effect.started":
                self._end_turn(load(data["messages"], tuple[Message, ...]) if self._in_turn else ())
                self._in_view = self._in_view if data["continues"] else set()
                self._has_tools = bool(data["tools"])
            self._in_turn = event.kind == "effect.finished" and "result" in data and self._has_tools
        elif event.kind == "effect.finished" and not data["key"].startswith("services."):
            for path, edit in data.get("edits", {}).items():
                before, after = ((path, (edit[side] or {}).get("digest")) for side in ("before", "after"))
                self._wrote |= after not in self._contents and after != before
                self._contents |= {before, after}
                self._version += 1
            result = data.get("result") if data["effect"] == "run" and self._in_turn else None
            if result and result["exit_code"] and result["output"].strip():
                self._failed(
                    signs.of_output(event.summary.removeprefix("$ ").partition(" (exit")[0], result["output"])
                )

    def _check(self, data: Mapping[str, Any]) -> None:
        result = data["result"]
        if data["partial"]:
            return
        if not self._attempt:
            self._old_failures |= {test["id"] for test in signs.failing_tests(result)}
        if not self._working:
            return
        failing = signs.failing_tests(result)
        self._fewer(data["check"], len(failing) or int(not data["passed"]))
        if not self._version:  # nothing has been tried yet
            return
        if tests := signs.failing_tests(result, self._old_failures if self._excused else ()):
            self._failed(signs.of_tests(tests))
        elif not (data["passed"] or failing):
            self._failed(signs.of_output(result["command"], result["output"]))

    def _fewer(self, what: str, count: int) -> None:
        if count < self._fewest.setdefault(what, count):
            self._fewest[what], self._idle, self.trial = count, 0, "won"
            self._failures.clear()
            self._warned.clear()

    def _failed(self, failure: Failure) -> None:
        """A failure comes back only if there was an edit or a new attempt in between."""
        sighting = self._attempt, self._version, failure.name
        if self._sightings.get(failure.sign, ())[:2] != sighting[:2]:
            self.trial = self.trial if failure.sign in self._sightings else "won"
            self._failures[failure.sign] += 1
        self._sightings[failure.sign] = sighting

    def _end_turn(self, messages: Sequence[Message]) -> None:
        """Weigh a reply by what came of it. A new kind of refusal counts half, and reading again is free."""
        if not self._in_turn:
            return
        start = next((n for n in reversed(range(len(messages))) if messages[n].role == "assistant"), 0)
        calls = {call.id: call for message in messages[start : start + 1] for call in message.tool_calls}
        news, cost = self._wrote, 1.0
        for answer in (message for message in messages[start:] if message.tool_call_id in calls):
            call = calls[str(answer.tool_call_id)]
            sign = hash(
                (signs.steady(answer.content), None if answer.is_error else (call.name, call.arguments))
            )
            if answer.is_error:
                cost = min(cost, 1 if sign in self._heard else 0.5)
            elif not answer.content.startswith("Done: "):  # an edit counts by what it wrote
                news |= sign not in self._heard
                cost = cost if sign in self._in_view else 0
            self._heard.add(sign)
            self._in_view.add(sign)
        self._idle = 0 if news else self._idle + cost
        if news:
            self.trial = self.trial if self._failure_opened_it else "won"
            self._warned.discard(_IDLE)
        self._in_turn = self._wrote = False
