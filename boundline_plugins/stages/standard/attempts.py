"""The `attempts` service: the worker's part of one attempt, under any reasoning profile."""

import attrs

from boundline_core.api import Attempt, Flow, Opinion, Outcome, Patch, ReasoningProfile, Services, Task
from boundline_plugins._shared.review import profiles, risk
from boundline_plugins.stages.standard import exam, old_failures


class _KeptInPlace(BaseException):
    """Ends the choosing, from inside the profile's own loop."""


class WorkerAttempts:
    def work(self, task: Task, flow: Flow, attempt: Attempt) -> Outcome:
        services = attempt.services
        if not services.settings.examiner:
            return _work(task, flow, attempt)
        exam.take_back(flow, services)
        told = exam.told(task, services)
        outcome = exam.beside_examiner(flow, services, lambda: _work(told, flow, attempt))
        if task.plan and task.number < len(task.plan.steps):
            return outcome
        exam.put_in_place(flow, services)
        return exam.hear_appeal(outcome, told, flow, attempt)


def _work(task: Task, flow: Flow, attempt: Attempt) -> Outcome:
    if old_failures.are_now_tolerated(attempt.services):
        return Outcome(summary="The work stands as it was.")
    profile = profiles.selected(attempt.services)
    if profile and profile.choose_patch:
        return _choose_patch(profile, task, flow, attempt)
    with attempt.services.calling(flow.worker) as theirs:
        return flow.worker.work(task, theirs)


def _choose_patch(profile: ReasoningProfile, task: Task, flow: Flow, attempt: Attempt) -> Outcome:
    def make(number: int) -> Patch:
        def draft(services: Services) -> Outcome:
            with services.calling(flow.worker) as theirs, profiles.until_the_limit():
                return flow.worker.work(attrs.evolve(task, candidate=number), theirs)
            return Outcome(status="failed", summary=f"{profiles.OUT_OF_ROOM}.")

        patch = attempt.draft(number, draft)
        if patch.stays:
            raise _KeptInPlace(patch)
        return patch

    def objection(first: Patch) -> Opinion | None:
        paths = {*task.changed, *(file.path for file in first.files)}
        found = risk.of_paths(paths, attempt.services, first.files)
        return profiles.inactivity(paths, found, attempt.services)

    assert profile.choose_patch
    try:
        patch, opinion = profiles.choose(profile, profile.choose_patch, make, objection, attempt.services)
    except _KeptInPlace as kept:
        (patch,) = kept.args
        summary = f"Candidate {patch.number} could not be taken back, so it is kept: {patch.stays}"
        unconfirmed = Opinion(outcome="unconfirmed", summary=summary, independence="degraded")
        opinion = profiles.warranted(unconfirmed, attempt.services)
    assert patch
    attempt.keep(patch, opinion)
    return patch.outcome
