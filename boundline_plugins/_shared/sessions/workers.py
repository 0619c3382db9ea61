"""Which worker and model did each part of a session, from its events."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from boundline_core.api import (
    AttemptStarted,
    EffectStarted,
    Event,
    RequestStarted,
    RunStarted,
    StageRouted,
    UsageReported,
)

METERED_WORKERS = ("model", "rewrite")  # all that they spend passes through the core
_AGENTS = ("claude", "codex", "gemini", "opencode")  # their argument is a model of their own
_WITHOUT_MODEL = ("command", "acp", "host")


class WorkerSetup(NamedTuple):
    """A worker, less any command line, and its model. A session that never ran has neither."""

    worker: str | None = None
    model: str | None = None

    def __str__(self) -> str:
        return ":".join(filter(None, self))


def setup_at_each(events: Sequence[Event]) -> list[WorkerSetup]:
    """Return the setup that each event counts for.

    A run in which nobody worked counts for the next setup that did work, or else for the last one.
    """
    starts = RunStarted.among(events)
    if not starts:
        return [WorkerSetup()] * len(events)
    labels, agent_models = model_caveats(events), _agent_models(events)
    setups: list[WorkerSetup] = []
    latest_worked = None
    for run in _split_runs(events):
        setup = _working_setup(run, labels, agent_models)
        if setup:
            latest_worked = setup
            setups += [setup] * (run[-1].seq - len(setups))  # with the idle runs before it
    last = latest_worked or _configured_setup(starts[-1], labels, agent_models)
    return setups + [last] * (len(events) - len(setups))


def model_caveats(events: Sequence[Event]) -> dict[str, str]:
    """Return the label of each model that its provider says is no live one."""
    labels = {request.model: request.label for request in RequestStarted.among(events)}
    return {model: label for model, label in labels.items() if label != model}


def standalone_adapter(event: Event) -> str | None:
    """Return the adapter that claims the stage `run` in this event, if it needs no worker for it."""
    if not isinstance(event, StageRouted):
        return None
    owner = event.owners[0]
    if owner.stage == "run" and owner.claim == "claimed" and not owner.needs_worker:
        return owner.adapter
    return None


def _split_runs(events: Sequence[Event]) -> list[list[Event]]:
    """Return the events of each run, from its `RunStarted` up to the next."""
    runs: list[list[Event]] = []
    for event in events:
        if isinstance(event, RunStarted):
            runs.append([])
        if runs:
            runs[-1].append(event)
    return runs


def _working_setup(
    run: Sequence[Event], labels: Mapping[str, str], agent_models: Mapping[str, str]
) -> WorkerSetup | None:
    """Return who worked in this run, or None if nobody did."""
    for event in run:
        if adapter := standalone_adapter(event):
            return WorkerSetup(f"{adapter} (adapter)")
    if any(map(_is_work, run)):
        return _configured_setup(RunStarted.among(run)[0], labels, agent_models)
    return None


def _is_work(event: Event) -> bool:
    return isinstance(event, AttemptStarted) or (isinstance(event, EffectStarted) and event.by_worker)


def _configured_setup(
    started: RunStarted, labels: Mapping[str, str], agent_models: Mapping[str, str]
) -> WorkerSetup:
    worker, _, argument = started.worker.partition(":")
    if worker in _AGENTS:
        return WorkerSetup(worker, argument or agent_models.get(worker))
    if (
        worker in METERED_WORKERS and not started.model
    ):  # only the default, in a session that was only planned
        return WorkerSetup()
    if worker in _WITHOUT_MODEL or started.model is None:
        return WorkerSetup(worker)
    return WorkerSetup(worker, labels.get(started.model, started.model))


def _agent_models(events: Sequence[Event]) -> dict[str, str]:
    """Return the model that each agent said it used as a worker, and not as a reviewer."""
    request_keys = {request.key for request in RequestStarted.among(events)}
    models = {}
    for report in UsageReported.among(events):
        agent, colon, model = report.model.partition(":")
        if colon and report.key not in request_keys:
            models[agent] = model
    return models
