"""Calling the guardians: side by side, the quick before the slow, and each within its time."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

import attrs

from boundline_core.checkout.changes import change_to
from boundline_core.errors import BoundlineError, Diverged, Exit, some
from boundline_core.records.capabilities import Guardian, Subject
from boundline_core.records.changes import Change
from boundline_core.records.findings import Evidence, Finding, Measurement
from boundline_core.runtime import recovery, schedule
from boundline_core.runtime.effects import Effects
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.findings import Said, admit
from boundline_core.runtime.services import Services

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

T = TypeVar("T")


@attrs.frozen
class Report:
    """What the guardians have said of one subject."""

    findings: list[Finding]
    evidence: list[Evidence] = attrs.Factory(list)
    guardians: list[str] = attrs.Factory(list)  # those that ran, and had something to look at
    measurements: list[Measurement] = attrs.Factory(list)


class Guardians:
    """The guardians that are on. One that is required and fails pauses the run, and is no rejection."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._by_subject: dict[Subject, list[Guardian]] = {}
        self._deferred: set[str] = set()  # those that take their baseline only when they are asked

    def take_baselines(self, *, defer_slow: bool = False) -> None:
        """With `defer_slow`, a slow guardian takes its own in its turn, as a quick one may block first."""
        runtime = self._runtime
        takers = [guardian for guardian in self._about("change") if guardian.baseline]
        self._deferred = {guardian.name for guardian in takers if guardian.slow and defer_slow}
        waiting = [guardian for guardian in takers if guardian.name not in self._deferred]
        if not waiting:
            return
        change = change_to(runtime.checkout, runtime.checkout.snapshot())
        scope = f"baseline@{runtime.session.seq}"

        def take(guardian: Guardian) -> None:
            assert guardian.baseline
            guardian.baseline(change, self._services(guardian, scope))

        while wave := schedule.next_wave(waiting):
            self._call(wave, take)
            waiting = [guardian for guardian in waiting if guardian not in wave]

    def ask(self, on: Subject, subject: object, scope: str) -> Report:
        """Have each guardian judge a plan, an action or a change. The slow ones run only if none objects."""
        guardians = waiting = self._about(on)
        answers: dict[str, list[Said]] = {}
        objectors: list[str] = []
        while (wave := schedule.next_wave(waiting)) and not (objectors and wave[0].slow):
            if isinstance(subject, Change):
                subject = attrs.evolve(subject, evidence=tuple(_among(answers.values(), Evidence)))
            answer = functools.partial(self._answer, subject=subject, scope=scope)
            answers |= self._call(wave, answer, quick=on == "action")
            waiting = [guardian for guardian in waiting if guardian not in wave]
            objectors = [name for name, items in answers.items() if any(map(_objects, items))]

        asked = [guardian for guardian in guardians if guardian.name in answers]
        in_order = [answers[guardian.name] for guardian in asked]
        findings = _among(in_order, Finding)
        silent = [each for each in asked if all(isinstance(item, Evidence) for item in answers[each.name])]
        # One that builds on another's pass has nothing to say without it.
        held_up = [each for each in waiting if not (each.slow and each.after)]
        unconcerned = self._unconcerned([*silent, *held_up], subject, scope)
        names = [each.name for each in asked if each.name not in unconcerned]
        if idle := [each.name for each in held_up if each.name not in unconcerned]:
            message = f"Not run, as {some(objectors)} objected first: {some(idle, 10)}."
            findings.append(Finding(severity="warning", rule="held-up", message=message, guardian="gate"))
        return Report(findings, _among(in_order, Evidence), names, _among(in_order, Measurement))

    def confirm(self) -> list[Finding]:
        """Return what blocks a change that has just been written in the user's folder."""
        runtime = self._runtime
        guardians = [guardian for guardian in self._about("change") if guardian.confirm]
        if not guardians:
            return []
        assert runtime.session.verdict
        change = change_to(runtime.checkout, runtime.checkout.tree(runtime.session.verdict.tree))
        scope = f"landing@{runtime.session.seq}"

        def confirm(guardian: Guardian) -> list[Said]:
            assert guardian.confirm
            items = guardian.confirm(change, self._services(guardian, scope))
            return admit(runtime.paths.shown(list(items)), guardian.name, change, runtime.settings)

        return list(filter(_objects, _among(self._call(guardians, confirm).values(), Finding)))

    def _unconcerned(self, guardians: Sequence[Guardian], subject: object, scope: str) -> set[str]:
        """Return the names of those that say a change gives them nothing to look at."""
        guardians = [guardian for guardian in guardians if guardian.applies]
        if not (guardians and isinstance(subject, Change)):
            return set()

        def applies(guardian: Guardian) -> bool:
            assert guardian.applies
            return guardian.applies(subject, self._services(guardian, scope))

        answers = self._call(guardians, applies, quick=True)
        return {name for name, answer in answers.items() if not answer}

    def _answer(self, guardian: Guardian, subject: object, scope: str) -> list[Said]:
        def check(scope: str) -> list[Said]:
            services = self._services(guardian, scope)
            if guardian.baseline and guardian.name in self._deferred:
                guardian.baseline(subject, services)
            return list(guardian.check(subject, services) or ())

        try:
            items = check(scope)
        except Diverged:
            items = check(f"{scope}@{self._runtime.session.seq}")
        return admit(self._runtime.paths.shown(list(items)), guardian.name, subject, self._runtime.settings)

    def _call(
        self, wave: Sequence[Guardian], function: Callable[[Guardian], T], *, quick: bool = False
    ) -> dict[str, T]:
        """Return each one's answer. A `quick` function performs no effects, and is called in turn."""
        runtime, answers = self._runtime, {}

        def call(guardian: Guardian) -> None:
            with (
                contextlib.nullcontext() if quick else runtime.guardian_lock.hold(exclusive=False),
                self._unless_required(guardian.name),
                runtime.plugins.blame(guardian, "guardian_fault"),
            ):
                answers[guardian.name] = function(guardian)

        limit, was_in_trial = runtime.settings.guardian_timeout, bool(runtime.session.trial)
        run = schedule.in_turn if quick else schedule.side_by_side
        for timed_out in run(wave, call, limit):
            if not was_in_trial:  # it may hang in one of its own
                recovery.end_trial(runtime)
            with self._unless_required(timed_out.name):
                raise BoundlineError(
                    f"The guardian {timed_out.name} gave no answer in {limit:g} s.",
                    code="guardian_fault",
                    next_command=f"boundline config set guardian_timeout {2 * limit:g}",
                    exit_code=Exit.PAUSED,
                )
        return dict(answers)

    def _about(self, on: Subject) -> list[Guardian]:
        if on not in self._by_subject:
            guardians = []
            for name in self._runtime.settings.enabled("guardians"):
                with self._unless_required(name):
                    guardians.append(self._runtime.plugins.get(Guardian, name))
            self._by_subject[on] = schedule.in_order([each for each in guardians if on in each.subjects])
        return self._by_subject[on]

    def _unless_required(self, name: str) -> contextlib.AbstractContextManager[None]:
        if name in self._runtime.settings.advisory:
            return self._runtime.optional.tolerating(f"guardians.{name}")
        return contextlib.nullcontext()

    def _services(self, guardian: Guardian, scope: str) -> Services:
        runtime = self._runtime
        scope = f"{scope}/{guardian.name}.{runtime.session.round}"
        return Services(Effects(Scope(runtime, scope, guarded=False, own_tools=True)), guardian)


def _among(answers: Iterable[list[Said]], kind: type[T]) -> list[T]:
    return [item for answer in answers for item in answer if isinstance(item, kind)]


def _objects(item: Said) -> bool:
    return isinstance(item, Finding) and (item.pause or item.severity == "blocker")
