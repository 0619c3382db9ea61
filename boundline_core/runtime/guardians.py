"""Calling the guardians: side by side, the quick before the slow, and each within its time."""

import collections
import contextlib
import datetime
import functools
import graphlib
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import attrs

from boundline_core.errors import BoundlineError, Diverged, Exit, some
from boundline_core.records.capabilities import Guardian
from boundline_core.records.changes import Change
from boundline_core.records.findings import Evidence, Finding
from boundline_core.runtime import recovery
from boundline_core.runtime.effects.effects import Effects
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.storage import fingerprint
from boundline_core.system import threads

T = TypeVar("T")


@attrs.frozen
class Hearing:
    findings: list[Finding]
    evidence: list[Evidence]
    guardians: list[str]  # those that ran


def take_baselines(runtime: Runtime) -> None:
    def take(guardian: Guardian) -> None:
        assert guardian.baseline
        guardian.baseline(change, _services(runtime, guardian, scope))

    if takers := [guardian for guardian in _guardians(runtime, "change") if guardian.baseline]:
        change, scope = runtime.change(runtime.checkpoint()), f"baseline@{runtime.session.seq}"
        while wave := _next_wave(takers):
            _call(runtime, "change", wave, take)
            takers = [guardian for guardian in takers if guardian not in wave]


def consult(runtime: Runtime, on: str, subject: object, scope: str) -> Hearing:
    def ask(guardian: Guardian) -> list[Finding | Evidence]:
        try:
            items = list(guardian.check(subject, _services(runtime, guardian, scope)) or ())
        except Diverged:
            fresh = f"{scope}@{runtime.session.seq}"
            items = list(guardian.check(subject, _services(runtime, guardian, fresh)) or ())
        return list(_heard(runtime, guardian, subject, items))

    guardians = waiting = _guardians(runtime, on)
    said: dict[str, list[Finding | Evidence]] = {}
    objectors: list[str] = []
    while (wave := _next_wave(waiting)) and not (objectors and wave[0].slow):
        said |= _call(runtime, on, wave, ask)
        waiting = [guardian for guardian in waiting if guardian not in wave]
        objectors = [name for name, items in said.items() if any(map(_stops, items))]
    names = [guardian.name for guardian in guardians if guardian.name in said]
    items = [item for name in names for item in said[name]]
    findings = [item for item in items if isinstance(item, Finding)]
    if waiting:
        idle = some([guardian.name for guardian in waiting], 10)
        message = f"Not run, as {some(objectors)} objected first: {idle}."
        findings.append(Finding(severity="warning", message=message, guardian="gate"))
    return Hearing(findings, [item for item in items if isinstance(item, Evidence)], names)


def _next_wave(waiting: Sequence[Guardian]) -> list[Guardian]:
    names = {guardian.name for guardian in waiting}
    ready = [guardian for guardian in waiting if names.isdisjoint(guardian.after)]
    return [guardian for guardian in ready if not guardian.slow] or ready


def _call(
    runtime: Runtime, on: str, wave: Sequence[Guardian], function: Callable[[Guardian], T]
) -> dict[str, T]:
    """A required guardian that crashes or hangs pauses the run, as a fault and not as a rejection."""
    answers = {}

    def call(guardian: Guardian) -> None:
        with (
            contextlib.nullcontext() if on == "action" else runtime.judging.take(alone=False),
            _unless_required(runtime, guardian.name),
            runtime.plugins.blame(guardian, "guardian_fault"),
        ):
            answers[guardian.name] = function(guardian)

    limit, trial = runtime.settings.guardian_timeout, runtime.session.trial
    for guardian in (_in_turn if on == "action" else _side_by_side)(wave, call, limit):
        if not trial:  # it may hang in one of its own
            recovery.end_trial(runtime)
        with _unless_required(runtime, guardian.name):
            raise BoundlineError(
                f"The guardian {guardian.name} gave no answer in {limit:g} s.",
                code="guardian_fault",
                next_command=f"boundline config set guardian_timeout {2 * limit:g}",
                exit_code=Exit.PAUSED,
            )
    return dict(answers)


def _side_by_side(wave: Sequence[Guardian], call: Callable[[Guardian], None], limit: float) -> list[Guardian]:
    """Return those that ran out of time."""
    ended = threads.together([functools.partial(call, guardian) for guardian in wave], limit)
    return [guardian for guardian, strand in zip(wave, ended, strict=True) if strand.stopped]


def _in_turn(wave: Sequence[Guardian], call: Callable[[Guardian], None], limit: float) -> Iterator[Guardian]:
    """As `_side_by_side`, on one thread: most action guardians take less time than a thread does to start."""
    waiting, begun = collections.deque(wave), list[Guardian]()

    def work() -> None:
        while waiting:
            threads.go_on()
            threads.restart_clock()
            begun.append(waiting.popleft())
            call(begun[-1])

    while waiting:
        if threads.together([work], limit)[0].stopped:
            yield from begun[-1:]


def _heard(
    runtime: Runtime, guardian: Guardian, subject: object, items: Sequence[object]
) -> Iterator[Finding | Evidence]:
    advisory = guardian.name in runtime.settings.advisory
    files = {file.path: file for file in subject.files} if isinstance(subject, Change) else {}

    @functools.cache
    def lines_of(path: str | None) -> dict[int | None, str]:
        return dict(files[path].added_lines()) if path in files else {}

    for item in items:
        if isinstance(item, Finding):
            key = item.key or (item.line and lines_of(item.path).get(item.line, "").strip()) or ""
            mark = fingerprint([item.rule, item.path, item.message, key])[:8]
            finding = attrs.evolve(item, guardian=guardian.name, id=f"{guardian.name}:{mark}", waiver=None)
            yield _waived(runtime, _softened(finding) if advisory else finding)
        elif not isinstance(item, Evidence):
            raise TypeError(f"a guardian yields findings, not {item!r}")
        elif not advisory:
            yield item


def _softened(finding: Finding) -> Finding:
    severity = finding.severity
    return attrs.evolve(finding, pause=False, severity=severity if severity == "observation" else "warning")


def _waived(runtime: Runtime, finding: Finding) -> Finding:
    waivers = [waiver for waiver in runtime.settings.waivers if waiver.finding == finding.id]
    if not waivers or finding.pause:
        return finding
    waiver = max(waivers, key=lambda each: each.expires)
    if waiver.expires < datetime.date.today():
        return attrs.evolve(finding, fix=f"{finding.fix} Its waiver expired on {waiver.expires}.".strip())
    return attrs.evolve(finding, severity="observation", waiver=waiver)


def _stops(item: Finding | Evidence) -> bool:
    return isinstance(item, Finding) and (item.pause or item.severity == "blocker")


def _guardians(runtime: Runtime, on: str) -> list[Guardian]:
    if on not in runtime.guardians:
        guardians = []
        for name in runtime.settings.enabled("guardians"):
            with _unless_required(runtime, name):
                guardians.append(runtime.plugins.get(Guardian, name))
        runtime.guardians[on] = _in_order([guardian for guardian in guardians if on in guardian.subjects])
    return runtime.guardians[on]


def _unless_required(runtime: Runtime, name: str) -> contextlib.AbstractContextManager[None]:
    advisory = name in runtime.settings.advisory
    return runtime.optional(f"guardians.{name}") if advisory else contextlib.nullcontext()


def _services(runtime: Runtime, guardian: Guardian, scope: str) -> Services:
    scope = f"{scope}/{guardian.name}.{runtime.session.round}"
    return Services(runtime, Effects(runtime, scope, guarded=False), guardian)


def _in_order(guardians: Sequence[Guardian]) -> list[Guardian]:
    """By name, each behind those in its `after`."""
    named = {guardian.name: guardian for guardian in guardians}
    sorter = graphlib.TopologicalSorter({name: named.keys() & set(named[name].after) for name in named})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise BoundlineError(
            f"These guardians each ask to run after the next: {', '.join(error.args[1])}.",
            code="plugin_broken",
            next_command="boundline plugins",
        ) from None
    ordered = []
    while ready := sorted(sorter.get_ready()):
        ordered += [named[name] for name in ready]
        sorter.done(*ready)
    return ordered
