"""Coding agents as workers and as reviewers: four by their presets, and any that speaks ACP."""

from functools import partial

from boundline_core.api import Worker, hookimpl
from boundline_plugins.workers.agents import acp_worker, logins, presets, reviewer, worker
from boundline_plugins.workers.agents.dialects import DIALECTS


@hookimpl
def boundline_workers() -> list[Worker]:
    preset_workers = [
        Worker(
            name=name,
            work=partial(worker.work, name),
            ready=partial(presets.ready, name),
            ask=partial(reviewer.ask, name),
            secret_variables=logins.secret_variables,
            options=presets.Options,
            writes_tests=True,
        )
        for name in DIALECTS
    ]
    acp = Worker(
        name="acp",
        work=acp_worker.work,
        ready=acp_worker.ready,
        secret_variables=logins.secret_variables,
        options=presets.Limits,
        writes_tests=True,
    )
    return [*preset_workers, acp]
