"""Several tries at one attempt: made side by side, and each judged with the examiner's tests."""

from collections.abc import Sequence

import attrs

from boundline_core.api import Attempt, Edit, Flow, Outcome, Patch, Racer, Services, Task
from boundline_plugins.stages.standard import exam


class KeptInPlace(BaseException):
    """Ends the choosing, as a try could not be taken back."""

    def __init__(self, patch: Patch) -> None:
        self.patch = patch


def make_tries(racers: Sequence[Racer], flow: Flow, attempt: Attempt) -> list[Patch]:
    services = attempt.services
    made = exam.beside_examiner(flow, services, lambda: flow.side_by_side(racers, services))
    return [_judged(patch, racer, flow, attempt) for patch, racer in zip(made, racers, strict=True)]


def try_in_place(task: Task, flow: Flow, attempt: Attempt) -> Patch:
    """Make one try where the session works, for a worker that can have no checkout of its own."""

    def work(services: Services) -> Outcome:
        with services.calling(flow.worker) as theirs:
            return flow.worker.work(task, theirs)

    patch = exam.beside_examiner(flow, attempt.services, lambda: attempt.draft(task.candidate, work))
    if patch.stays:
        raise KeptInPlace(patch)
    return patch


def edits_of(patch: Patch) -> dict[str, Edit]:
    return {file.path: Edit(file.before, file.after) for file in patch.files}


def _judged(patch: Patch, racer: Racer, flow: Flow, attempt: Attempt) -> Patch:
    if patch.outcome.status != "finished":
        return patch

    def put_in_place(services: Services) -> Outcome:
        flow.apply(edits_of(patch), f"judge the work of {patch.number} {racer.name}", services)
        if racer.task.is_last_step:
            exam.put_in_place(flow, services)
        return patch.outcome

    draft = attempt.draft(patch.number, put_in_place)
    judged = attrs.evolve(draft, files=patch.files, effort=patch.effort)
    if judged.stays:
        raise KeptInPlace(judged)
    return judged
