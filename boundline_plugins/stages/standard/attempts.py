"""The `attempts` service: the worker's part of one attempt, in a race or under a reasoning profile."""

from collections.abc import Iterator

import attrs

from boundline_core.api import Attempt, Flow, Opinion, Outcome, Patch, Racer, ReasoningProfile, Task
from boundline_plugins._shared.review import profiles, risk
from boundline_plugins.stages.standard import exam, old_failures
from boundline_plugins.stages.standard.race import race
from boundline_plugins.stages.standard.tries import KeptInPlace, make_tries, try_in_place


class WorkerAttempts:
    def work(self, task: Task, flow: Flow, attempt: Attempt) -> Outcome:
        services = attempt.services
        if not services.settings.examiner:
            return _work(task, flow, attempt)
        exam.take_back(flow, services)
        told = exam.told(task, services)
        outcome = _work(told, flow, attempt)
        if not task.is_last_step:
            return outcome
        exam.put_in_place(flow, services)
        return exam.hear_appeal(outcome, told, flow, attempt)


def _work(task: Task, flow: Flow, attempt: Attempt) -> Outcome:
    services = attempt.services
    if old_failures.are_now_tolerated(services):
        return exam.beside_examiner(flow, services, lambda: Outcome(summary="The work stands as it was."))
    if attempt.is_raced:
        return race(task, flow, attempt)
    profile = profiles.selected(services)
    if profile and profile.choose_patch and not services.settings.race:
        return _choose_patch(profile, task, flow, attempt)

    def work() -> Outcome:
        with services.calling(flow.worker) as theirs:
            return flow.worker.work(task, theirs)

    return exam.beside_examiner(flow, services, work)


def _choose_patch(profile: ReasoningProfile, task: Task, flow: Flow, attempt: Attempt) -> Outcome:
    services, settings = attempt.services, attempt.services.settings

    def objection(patch: Patch | None = None) -> Opinion | None:
        files = patch.files if patch else ()
        paths = {*task.changed, *(file.path for file in files)}
        return profiles.inactivity(paths, risk.of_paths(paths, services, files), services)

    def tries(has_room: profiles.Room) -> Iterator[Patch]:
        """Make them all at once, unless only the first can tell whether the others are wanted."""
        numbers = range(1, settings.reasoning.candidates + 1)
        racers = [Racer(worker=settings.worker, task=attrs.evolve(task, candidate=each)) for each in numbers]
        if services.remember("the profile is active", bool, lambda _: not objection()):
            yield from make_tries(racers, flow, attempt)
        else:
            yield from make_tries(racers[:1], flow, attempt)
            yield from make_tries(racers[1:], flow, attempt) if has_room(2) else ()

    def tries_in_turn(has_room: profiles.Room) -> Iterator[Patch]:
        for number in range(1, settings.reasoning.candidates + 1):
            if number == 1 or has_room(number):
                yield try_in_place(attrs.evolve(task, candidate=number), flow, attempt)

    assert profile.choose_patch
    make = tries_in_turn if flow.worker.in_place else tries
    patch: Patch | None
    try:
        patch, opinion = profiles.choose(profile, profile.choose_patch, make, objection, services)
    except KeptInPlace as kept:
        patch = kept.patch
        summary = f"Candidate {patch.number} could not be taken back, so it is kept: {patch.stays}"
        unconfirmed = Opinion(outcome="unconfirmed", summary=summary, independence="degraded")
        opinion = profiles.warranted(unconfirmed, services)
    assert patch
    attempt.keep(patch, opinion)
    return patch.outcome
