"""The stages of the ordinary path. `run` is the step loop."""

from boundline_core.api import Flow, Services, Stage, hookimpl


def plan(flow: Flow, services: Services) -> None:
    made = flow.given_plan
    if made is None:
        task = flow.task()
        with services.calling(flow.planner) as theirs:
            made = flow.planner.plan(task, theirs)
    flow.adopt(made)


def run(flow: Flow, services: Services) -> None:
    """Until every step has passed: observe, decide and act, verify.

    A rejected attempt's findings are part of the next one's task.
    `flow.attempt` ends the run when a step has no attempts left.
    """
    while flow.has_open_steps:
        with flow.attempt() as attempt:
            task = attempt.task()
            with attempt.services.calling(flow.worker) as theirs:
                outcome = flow.worker.work(task, theirs)
            match outcome.status:
                case "finished":
                    attempt.verify(outcome.summary)
                case "gave_up":
                    attempt.give_up(outcome.summary)
                case _:
                    attempt.fail(outcome.summary)


def verify(flow: Flow, services: Services) -> None:
    if blockers := flow.verify():
        flow.send_back(blockers)


@hookimpl
def boundline_stages() -> list[Stage]:
    return [Stage(name="plan", run=plan), Stage(name="run", run=run), Stage(name="verify", run=verify)]
