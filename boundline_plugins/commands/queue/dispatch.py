"""Handing the queue's goals to an executor, and taking in their results."""

import collections
import concurrent.futures
import dataclasses
import functools
import importlib.metadata
import time
from concurrent.futures import Future
from typing import NamedTuple

import attrs

from boundline_core.api import BoundlineError, Workspace
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins._shared.sessions.queued_goals import QueuedGoal, queued_goals, read_goal
from boundline_plugins.commands.queue import sources
from boundline_plugins.commands.queue.branches import NOT_HOME
from boundline_plugins.commands.queue.budget import Budget
from boundline_plugins.commands.queue.display import Display
from boundline_plugins.commands.queue.jobs import Job, Result, failing_alone
from boundline_plugins.commands.queue.machines import Machines
from boundline_plugins.commands.queue.results import take_in

_TICK, _RESCAN = 0.25, 2  # seconds


class _Running(NamedTuple):
    goal: QueuedGoal  # as it was when it began
    job: Job


@attrs.define(kw_only=True)
class Dispatcher:
    """Each goal is tried once, and again if somebody answers it meanwhile or its share was too small."""

    workspace: Workspace
    queue: Queue
    machines: Machines
    budget: Budget
    display: Display
    trust: bool
    push: bool
    serial_checks: bool

    _pending: collections.deque[QueuedGoal] = attrs.field(init=False, factory=collections.deque)
    _running: dict[Future[Result], _Running] = attrs.field(init=False, factory=dict)
    _tried: dict[str, int] = attrs.field(init=False, factory=dict)  # each session's last event, after its try
    _held_elsewhere: bool = attrs.field(init=False, default=False)
    _scanned: float = attrs.field(init=False, default=0)

    def work(self) -> list[QueuedGoal]:
        """Go on until no goal can. Return those that the budget had nothing left for."""
        for entry in self.queue.entries():  # which a killed run may have left halfway
            take_in(entry.session, Result(), self.workspace, self.queue, push=self.push)
        try:
            while self._start_some() or self._running or self._held_elsewhere:
                self._collect()
        finally:
            self.machines.stop()
            while self._running:
                self._collect()
        return list(self._pending)

    def _start_some(self) -> bool:
        if not self._pending and (not self._running or time.monotonic() > self._scanned + _RESCAN):
            self._scan()
        if not (self._pending or self._running):
            return False
        free, waiting_for_budget = self.machines.slots() - len(self._running), []
        has_started = False
        while self._pending and free > 0:
            goal = self._pending.popleft()
            share = self.budget.share_for(goal.session, min(free, len(self._pending) + 1))
            if share is None:
                waiting_for_budget.append(goal)
            else:
                self._start(goal, share)
                free, has_started = free - 1, True
        self._pending.extendleft(reversed(waiting_for_budget))
        return has_started

    def _scan(self) -> None:
        own = {each.goal.session for each in self._running.values()}
        goals = [goal for goal in queued_goals(self.workspace) if goal.session not in own]
        self._pending += [goal for goal in goals if self._is_due(goal)]
        self._held_elsewhere = any(goal.standing == "running" for goal in goals)
        self._scanned = time.monotonic()
        self.display.show(goals)

    def _is_due(self, goal: QueuedGoal) -> bool:
        if goal.standing == "queued":
            return self._tried.get(goal.session) != goal.seq
        if goal.session in self._tried or goal.reason in NOT_HOME:
            return False
        entry = self.queue.get(goal.session)
        was_stopped_outside = entry and entry.problem and goal.reason == entry.problem["code"]
        return bool(was_stopped_outside or goal.standing == "paused" or goal.reason == "untrusted")

    def _start(self, goal: QueuedGoal, share: dict[str, float]) -> None:
        self.queue.update(
            goal.session, running=True, problem=None, **({"trusted": True} if self.trust else {})
        )
        entry = self.queue.get(goal.session)
        job = Job(
            session=goal.session,
            place=str(self.workspace.root),
            version=_version(),
            is_trusted=bool(entry and entry.trusted),
            share=share,
            seconds=self.budget.seconds_left,
            serial_checks=self.serial_checks,
        )
        future: Future[Result] = Future()
        try:
            with failing_alone():
                if goal.repository or self.machines.is_remote:
                    job = sources.for_clone(job, self.workspace)
            if entry:
                future = self.machines.submit(job)
            else:  # it has been removed meanwhile
                future.set_result(Result())
        except BoundlineError as error:
            future.set_result(Result(error))
        self._running[future] = _Running(goal, job)
        self._show(goal.session)

    def _collect(self) -> None:
        if not self._running:
            time.sleep(_TICK)
        done, _ = concurrent.futures.wait(self._running, _TICK, concurrent.futures.FIRST_COMPLETED)
        for future in [each for each in self._running if each in done or each.cancelled()]:
            goal, job = self._running.pop(future)
            result = self.machines.result_of(future)
            try:
                if with_bundle := sources.with_bundle(job, result):
                    self._running[self.machines.submit(with_bundle)] = _Running(goal, with_bundle)
                    continue
            except BoundlineError as error:
                result = Result(error)
            self._finish(goal, result)
        self.display.refresh()

    def _finish(self, before: QueuedGoal, result: Result) -> None:
        session = before.session
        take_in(session, result, self.workspace, self.queue, push=self.push)
        after = self._read(session) or before
        self._tried[session] = after.seq
        budgets = self.workspace.status(session).budget if after.standing == "paused" else {}
        if self.budget.settle(before, after, {name: each["limit"] for name, each in budgets.items()}):
            self._pending.appendleft(after)
            after = dataclasses.replace(after, standing="queued")
        self.display.show([after])

    def _read(self, session: str) -> QueuedGoal | None:
        entry = self.queue.get(session)
        return read_goal(self.workspace, self.queue, entry) if entry else None

    def _show(self, session: str) -> None:
        self.display.show(list(filter(None, [self._read(session)])))


@functools.cache
def _version() -> str:
    return importlib.metadata.version("boundline")
