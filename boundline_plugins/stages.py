"""The stages of the ordinary path. `run` is the step loop, and `reason` hears the reasoning profile."""

import attrs

from boundline_core.api import (
    Attempt,
    BoundlineError,
    Exit,
    Flow,
    Handoff,
    Outcome,
    Patch,
    Plan,
    ReasoningProfile,
    Services,
    Stage,
    Task,
    hookimpl,
)
from boundline_plugins._shared import reasoning, risk


class _Staying(BaseException):
    """Ends the choosing, from inside the profile's own loop."""


def plan(flow: Flow, services: Services) -> None:
    if flow.given_plan:
        return flow.adopt(flow.given_plan)
    task, profile = flow.task(), reasoning.selected(services)
    if profile and profile.choose_plan and flow.planner.needs_model:
        return flow.adopt(*_choose_plan(profile, task, flow, services))
    with services.calling(flow.planner) as theirs:
        made = flow.planner.plan(task, theirs)
    return flow.adopt(made)


def _choose_plan(
    profile: ReasoningProfile, task: Task, flow: Flow, services: Services
) -> tuple[Plan, Handoff]:
    def make(number: int) -> Plan | None:
        try:
            with (
                services.branch(f"plan-{number}").calling(flow.planner) as theirs,
                reasoning.until_the_limit(),
            ):
                return flow.planner.plan(attrs.evolve(task, candidate=number), theirs)
        except BoundlineError as error:
            if number == 1 or error.code != "plan_invalid":
                raise
        return None

    def objection(first: Plan) -> Handoff | None:
        paths = {path for step in first.steps for path in step.files}
        return reasoning.inactivity(paths, risk.of_paths(paths, services), services)

    assert profile.choose_plan
    made, handoff = reasoning.choose(profile, profile.choose_plan, make, objection, services)
    if made is None:
        raise BoundlineError(
            f"{profile.name} has no plan to choose. {reasoning.OUT_OF_ROOM} before the first.",
            code="plan_invalid",
            next_command="boundline config show",
            exit_code=Exit.REJECTED,
        )
    return made, handoff


def run(flow: Flow, services: Services) -> None:
    """Until every step has passed: observe, decide and act, verify.

    A rejected attempt's findings are part of the next one's task.
    `flow.attempt` ends the run when a step has no attempts left.
    """
    profile = reasoning.selected(services)
    while flow.has_open_steps:
        with flow.attempt() as attempt:
            task = attempt.task()
            if profile and profile.choose_patch:
                outcome = _choose_patch(profile, task, flow, attempt)
            else:
                with attempt.services.calling(flow.worker) as theirs:
                    outcome = flow.worker.work(task, theirs)
            match outcome.status:
                case "finished":
                    attempt.verify(outcome.summary)
                case "gave_up":
                    attempt.give_up(outcome.summary)
                case _:
                    attempt.fail(outcome.summary)


def _choose_patch(profile: ReasoningProfile, task: Task, flow: Flow, attempt: Attempt) -> Outcome:
    def make(number: int) -> Patch:
        def work(services: Services) -> Outcome:
            with services.calling(flow.worker) as theirs, reasoning.until_the_limit():
                return flow.worker.work(attrs.evolve(task, candidate=number), theirs)
            return Outcome(status="failed", summary=f"{reasoning.OUT_OF_ROOM}.")

        if (patch := attempt.draft(number, work)).stays:
            raise _Staying(patch)
        return patch

    def objection(first: Patch) -> Handoff | None:
        paths = {*task.changed, *(file.path for file in first.files)}
        return reasoning.inactivity(
            paths, risk.of_paths(paths, attempt.services, first.files), attempt.services
        )

    assert profile.choose_patch
    try:
        patch, handoff = reasoning.choose(profile, profile.choose_patch, make, objection, attempt.services)
    except _Staying as staying:
        (patch,) = staying.args
        summary = f"Candidate {patch.number} could not be taken back, so it is kept: {patch.stays}"
        unconfirmed = Handoff(outcome="unconfirmed", summary=summary, independence="degraded")
        handoff = reasoning.warranted(unconfirmed, attempt.services)
    assert patch
    attempt.keep(patch, handoff)
    return patch.outcome


def verify(flow: Flow, services: Services) -> None:
    if blockers := flow.verify():
        flow.send_back(blockers)


def reason(flow: Flow, services: Services) -> None:
    profile = reasoning.selected(services)
    if not (profile and profile.review):
        return None
    if blockers := flow.verify():
        return flow.send_back(blockers)
    change = services.change()
    paths = [file.path for file in change.files]
    inactive = reasoning.inactivity(paths, risk.of_change(change.files, services), services)
    return flow.hand_off(profile.name, inactive or reasoning.review(profile, change, flow.verdict, services))


@hookimpl
def boundline_stages() -> list[Stage]:
    return [
        Stage(name="plan", run=plan),
        Stage(name="run", run=run),
        Stage(name="verify", run=verify),
        Stage(name="reason", run=reason, ready=reasoning.require_ready),
    ]
