"""Following a session's events, to keep the tally of the current step."""

from collections.abc import Sequence

import attrs

from boundline_core import api
from boundline_plugins.guardians.breaker import signatures
from boundline_plugins.guardians.breaker.signatures import Failure
from boundline_plugins.guardians.breaker.tally import IDLE, Tally

REVIEW_ROLES = ("review", "adjudication")  # their requests are no part of the work


@attrs.define
class Recent:
    """What there has been since the breaker last switched."""

    new_run: bool = False
    fresh_start: bool = False  # another step, plan, goal, worker or model, or a restore
    progress: bool = False  # fewer failures, a new one, or one that is closer to passing
    useful_reply: bool = False
    failed_attempt: bool = False


@attrs.define(kw_only=True)
class Work:
    allow_old_failures: bool
    tally: Tally = attrs.Factory(Tally)
    recent: Recent = attrs.Factory(Recent)

    _worker: tuple[str, str | None] | None = None  # with its model
    _steps: int = 0
    _step: int = 0
    _attempts: int = 0
    _is_working: bool = False  # this run has come to an attempt
    _old_failures: set[str] = attrs.Factory(set)  # the tests that failed before the first attempt

    _started: api.EffectStarted | None = None  # the worker's latest effect
    _awaits_results: bool = False  # of the calls in the last reply
    _other_keys: set[str] = attrs.Factory(set)  # of the effects that are not the worker's

    def follow(self, event: api.Event) -> None:
        match event:
            case api.EffectEvent():
                if self._is_working and not event.in_trial:
                    self._follow_effect(event)
            case api.PluginEvent():
                if not event.in_trial and (ran := api.CheckRan.view(event)) and not ran.is_control:
                    self._follow_check(ran)
            case api.RunStarted():
                self._is_working, self.recent.new_run = False, True
                if (event.worker, event.model) != self._worker:
                    self._worker = event.worker, event.model
                    self._start_afresh()
            case api.PlanAdopted():
                self._steps = len(event.plan.steps)
                self._start_afresh()
            case api.GoalRevised() | api.FeedbackGiven() | api.RestoreFinished():
                self._start_afresh()
            case api.AttemptFinished(outcome="passed"):
                self._start_afresh()
            case api.AttemptStarted():
                self._attempts += 1
                self._step, self._is_working = event.step, True
            case api.AttemptResumed():
                self._step, self._is_working = event.step, True
            case api.AttemptFinished(outcome="rejected" | "failed"):
                self._follow_failed_attempt(event)
            case api.ApprovalAnswered(approved=True):  # a person has seen what is going on
                self.tally.turns.reset_counts()

    def end_turn(self, messages: Sequence[api.Message]) -> None:
        """Count the last reply, if that is still due. `messages` end with it and its calls' results."""
        if self._awaits_results and self.tally.turns.add(messages, self.tally.edits):
            self.tally.warned.discard(IDLE)
            self.recent.useful_reply = True
        self._awaits_results = False

    def drop_turn(self) -> None:
        """Leave the last reply uncounted."""
        self._awaits_results = False

    def _start_afresh(self) -> None:
        self.tally = Tally()
        self.recent.fresh_start = True
        self.drop_turn()

    def _follow_effect(self, event: api.EffectEvent) -> None:
        if event.key in self._other_keys:
            return
        match event:
            case api.RequestStarted() if event.role in REVIEW_ROLES:
                self._other_keys.add(event.key)
            case api.WriteStarted(moved=True):  # each candidate begins anew, and may repeat the one before
                self._other_keys.add(event.key)
                self.tally = Tally(failures=self.tally.failures)
                self.drop_turn()
            case api.RequestStarted():
                self._started = event
                if self._awaits_results:
                    self.end_turn(event.messages)
                if not event.continues:
                    self.tally.turns.forget_context()
            case api.EffectStarted():
                self._started = event
            case api.EffectFinished() if not (event.by_service or isinstance(event, api.EffectRefused)):
                self._follow_result(event)

    def _follow_result(self, event: api.EffectFinished) -> None:
        self.tally.edits.add(event.edits)
        match self._started, event:
            case started, api.RequestFinished():
                self._awaits_results = isinstance(started, api.RequestStarted) and started.has_tools
            case api.ProcessStarted(on_resume="ask", command=command), api.CommandFinished(result=result):
                if result.exit_code and result.output.strip():
                    self._add_failures([signatures.of_output(command, result.output)])

    def _follow_check(self, ran: api.CheckRan) -> None:
        is_baseline = not self._attempts
        if ran.partial or not (is_baseline or self._is_working):
            return
        result = ran.result
        failing = [test for test in result.tests if test.failing]
        self._count_failures(ran.check, len(failing) or int(not result.passed))
        if is_baseline:
            self._old_failures.update(test.id for test in failing)
        elif self.tally.edits.count and not result.passed:
            if not failing:
                self._add_failures([signatures.of_output(result.command, result.output)])
            elif counted := self._not_tolerated(failing):
                self._add_failures(signatures.of_tests(counted))

    def _not_tolerated(self, failing: list[api.TestResult]) -> list[api.TestResult]:
        """Return the tests that this step must make pass. An old failure may be left to a later step."""
        if self.allow_old_failures or self._step < self._steps:
            return [test for test in failing if test.id not in self._old_failures]
        return failing

    def _follow_failed_attempt(self, attempt: api.AttemptFinished) -> None:
        self.end_turn(())
        if blockers := [finding for finding in attempt.findings if finding.severity == "blocker"]:
            self._count_failures("blockers", len(blockers))
            self._add_failures([signatures.of_findings(blockers)], of_attempt=True)
        self.recent.failed_attempt = True

    def _count_failures(self, source: str, count: int) -> None:
        if self.tally.failures.are_fewer(source, count):
            self.tally.turns.reset_counts()
            self.tally.warned.clear()
            self.recent.progress = True

    def _add_failures(self, failures: Sequence[Failure], *, of_attempt: bool = False) -> None:
        """Count failures. One has come back only if there was an edit or a new attempt in between."""
        edits = self.tally.edits
        edits.mark_failed()
        moment = self._attempts, edits.count
        files = 0 if of_attempt else len(edits.digests)
        for failure in failures:
            if self.tally.failures.add(failure, moment, files):
                self.recent.progress = True
