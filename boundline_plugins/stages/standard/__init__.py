"""The stages of the ordinary path. `run` is the step loop, and `reason` hears the reasoning profile."""

from collections.abc import Iterator

import attrs

from boundline_core.api import (
    Attempts,
    BoundlineError,
    Exit,
    Flow,
    Opinion,
    Outcome,
    Plan,
    ReasoningProfile,
    Service,
    Services,
    Stage,
    Task,
    hookimpl,
)
from boundline_plugins._shared.review import profiles, risk
from boundline_plugins.stages.standard import exam, old_failures
from boundline_plugins.stages.standard.attempts import WorkerAttempts
from boundline_plugins.stages.standard.proof_request import ask_for_proof


def plan(flow: Flow, services: Services) -> None:
    if flow.given_plan:
        flow.adopt(flow.given_plan)
        return
    task, profile = flow.task(), profiles.selected(services)
    if profile and profile.choose_plan and flow.planner.needs_model:
        flow.adopt(*_choose_plan(profile, task, flow, services))
        return
    with services.calling(flow.planner) as theirs:
        made = flow.planner.plan(task, theirs)
    flow.adopt(made)


def _choose_plan(
    profile: ReasoningProfile, task: Task, flow: Flow, services: Services
) -> tuple[Plan, Opinion]:
    def make(number: int) -> Plan | None:
        try:
            with (
                services.branch(f"plan-{number}").calling(flow.planner) as theirs,
                profiles.until_the_limit(),
            ):
                return flow.planner.plan(attrs.evolve(task, candidate=number), theirs)
        except BoundlineError as error:
            if number == 1 or error.code != "plan_invalid":
                raise
        return None

    def tries(has_room: profiles.Room) -> Iterator[Plan]:
        for number in range(1, services.settings.reasoning.candidates + 1):
            if number > 1 and not has_room(number):
                return
            if made := make(number):
                yield made

    def objection(first: Plan) -> Opinion | None:
        paths = {path for step in first.steps for path in step.files}
        return profiles.inactivity(paths, risk.of_paths(paths, services), services)

    assert profile.choose_plan
    made, opinion = profiles.choose(profile, profile.choose_plan, tries, objection, services)
    if made is None:
        raise BoundlineError(
            f"{profile.name} has no plan to choose. {profiles.OUT_OF_ROOM} before the first.",
            code="plan_invalid",
            next_command="boundline config show",
            exit_code=Exit.REJECTED,
        )
    return made, opinion


def run(flow: Flow, services: Services) -> None:
    """Until every step has passed: observe, decide and act, verify.

    A rejected attempt's findings are part of the next one's task.
    `flow.attempt` ends the run when a step has no attempts left.
    """
    with flow.on_failure(lambda error: old_failures.explain(error, services)):
        while flow.has_open_steps:
            old_failures.require_progress(services)
            with flow.attempt() as attempt:
                exam.take_back(flow, attempt.services)  # before the task's context is gathered
                outcome = services.get(Attempts).work(attempt.task(), flow, attempt)
                if outcome.status == "finished" and flow.worker.writes_tests and not attempt.judge():
                    ask_for_proof(flow, attempt)
                attempt.finish(outcome)


def verify(flow: Flow, services: Services) -> None:
    is_adapters = bool(services.settings.adapter.name)  # whose own work has no attempts to hold the exam
    if is_adapters:
        exam.beside_examiner(flow, services, Outcome)
        exam.put_in_place(flow, services)
    if blockers := flow.verify():
        flow.send_back(blockers)
        if is_adapters:
            exam.take_back(flow, services)


def reason(flow: Flow, services: Services) -> None:
    profile = profiles.selected(services)
    if not (profile and profile.review):
        return
    if blockers := flow.verify():
        flow.send_back(blockers)
        return
    change = services.change()
    paths = [file.path for file in change.files]
    inactive = profiles.inactivity(paths, risk.of_change(change.files, services), services)
    flow.weigh(profile.name, inactive or profiles.review(profile, change, flow.verdict, services))


@hookimpl
def boundline_stages() -> list[Stage]:
    return [
        Stage(name="plan", run=plan),
        Stage(name="run", run=run),
        Stage(name="verify", run=verify),
        Stage(name="reason", run=reason, ready=profiles.require_ready),
    ]


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="attempts", build=lambda services: WorkerAttempts())]
