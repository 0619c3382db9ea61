"""The `rewrite` worker, for models that cannot call tools.

It finds suspect Python functions from the failing tests, samples rewrites of
them, and lets the checks choose.
"""

import attrs
from attrs.validators import ge, gt

from boundline_core.api import Flag, Outcome, Services, Task, Worker, hookimpl


@attrs.frozen(kw_only=True)
class Options:
    seed: int | None = None
    samples: int = attrs.field(default=48, validator=gt(0))  # in one attempt
    batch: int = attrs.field(default=8, validator=gt(0))  # samples asked for at once
    suspects: int = attrs.field(default=3, validator=gt(0))
    temperature: float = attrs.field(default=0.8, validator=ge(0))


def work(task: Task, services: Services) -> Outcome:
    from boundline_plugins.workers.rewrite import search  # every run loads this module, for its flag

    return search.work(task, services)


@hookimpl
def boundline_workers() -> list[Worker]:
    return [Worker(name="rewrite", work=work, needs_model=True, planner="direct", options=Options)]


@hookimpl
def boundline_commands() -> list[Flag]:
    help = "Seeds the rewrite worker's samples."
    return [Flag(name="run.seed", setting="options.workers.rewrite.seed", type=int, help=help)]
