"""`queue run`."""

import contextlib
import os
import shlex

import click

from boundline_core.api import Line, Output, command, next_line, open_workspace, require_operator
from boundline_plugins._shared import extras
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins._shared.sessions.queued_goals import RUN, queued_goals
from boundline_plugins._shared.text.wording import count
from boundline_plugins.commands.queue.budget import Budget
from boundline_plugins.commands.queue.dispatch import Dispatcher
from boundline_plugins.commands.queue.display import Display
from boundline_plugins.commands.queue.machines import Machines, ThisMachine
from boundline_plugins.commands.queue.table import exit_code_of, queue_output

MOST_JOBS = 256
_AMOUNT = click.FloatRange(0, 1_000_000, min_open=True)


@command(
    "run",
    examples=[
        "boundline queue run --jobs 4 --max-cost 20",
        "boundline queue run --scheduler tcp://HOST:8786 --trust --push",
    ],
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, MOST_JOBS),
    help="How many goals run at once. By default, one for each core up to 4, or each thread of a cluster.",
)
@click.option("--max-cost", metavar="DOLLARS", type=_AMOUNT, help="What all goals may spend in this run.")
@click.option("--max-tokens", metavar="N", type=click.IntRange(min=1), help="The same in tokens.")
@click.option("--max-minutes", metavar="N", type=_AMOUNT, help="Pause whatever still runs after this long.")
@click.option(
    "--serial-checks", is_flag=True, help="Have the checks take turns, as for a port or a database."
)
@click.option("--trust", is_flag=True, help="Run each repository's own installers and checks.")
@click.option("--push", is_flag=True, help="Push each result's branch to its repository's origin.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the goals on the Dask cluster with this scheduler.")
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0, 1_000_000),
    default=60,
    show_default=True,
    help="How long to wait for a cluster that has no worker.",
)
def run(
    jobs: int | None,
    max_cost: float | None,
    max_tokens: int | None,
    max_minutes: float | None,
    serial_checks: bool,
    trust: bool,
    push: bool,
    scheduler: str | None,
    wait: float,
) -> Output:
    """Work through the goals. One that waits or fails holds up no other. Exit 0 means all are completed."""
    if trust or push:
        require_operator("push" if push else "trust a configuration")
    workspace = open_workspace()
    queue = Queue(workspace.root)
    if not queue.entries():
        return queue_output([])

    limits = {name: limit for name, limit in (("cost", max_cost), ("tokens", max_tokens)) if limit}
    with (
        queue.running(),
        contextlib.closing(Display(workspace)) as display,
        contextlib.closing(_machines(scheduler, jobs, wait, display)) as machines,
    ):
        dispatcher = Dispatcher(
            workspace=workspace,
            queue=queue,
            machines=machines,
            budget=Budget(limits, max_minutes),
            display=display,
            trust=trust or os.environ.get("BOUNDLINE_TRUST") == "1",
            push=push,
            serial_checks=serial_checks,
        )
        unfunded = dispatcher.work()

    goals = queued_goals(workspace)
    data, (*lines, _), _ = queue_output(goals)
    advice = data["next_command"]
    if unfunded:
        lines.append(
            Line(f"This run's budget has too little left for {count(len(unfunded), 'goal')}.", "yellow")
        )
        typed = {"--max-cost": max_cost, "--max-tokens": max_tokens, "--max-minutes": max_minutes}
        advice = " ".join([RUN, *(f"{flag} {2 * limit:.10g}" for flag, limit in typed.items() if limit)])
    if scheduler and advice.startswith(RUN) and "--scheduler" not in advice:
        advice += f" --scheduler {shlex.quote(scheduler)}"
    return Output({**data, "next_command": advice}, [*lines, next_line(advice)], exit_code_of(goals))


def _machines(scheduler: str | None, jobs: int | None, patience: float, display: Display) -> Machines:
    if not scheduler:
        return ThisMachine(jobs or min(os.cpu_count() or 1, 4))
    extras.require("dask", "A scheduler")
    from boundline_plugins.commands.queue.cluster import Cluster

    return Cluster(scheduler, jobs, patience, lambda text: display.say(text, "yellow"))
