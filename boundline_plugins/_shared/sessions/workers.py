"""Which worker and model did each part of a session, from its events."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from boundline_core.api import (
    AttemptStarted,
    CombinationStarted,
    EffectStarted,
    Event,
    NestedEvent,
    RaceDecided,
    RequestStarted,
    RunStarted,
    StageRouted,
    UsageReported,
    unnested,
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


_LEAD = WorkerSetup("the lead of a race")  # stands for it until it is known who that is


class Side(NamedTuple):
    """Work beside the session's own, with a journal inside the session's."""

    kind: Literal["racer", "examiner", "try"]  # the last is one of several by the session's own worker
    worker: str  # as the operator gave it
    setup: WorkerSetup = WorkerSetup()
    number: int = 0  # of a racer

    @property
    def rival(self) -> WorkerSetup:
        """Who this is among racers, where only its command line tells one program from another."""
        return WorkerSetup(self.worker) if self.setup.worker in _WITHOUT_MODEL else self.setup


def setup_at_each(events: Sequence[Event]) -> list[WorkerSetup]:
    """Return the setup that each event counts for.

    A run in which nobody worked counts for the next setup that did work, or else for the last one.
    A race counts for its lead, and a session that only lands others for nobody.
    """
    starts = RunStarted.among(events)
    if not starts or CombinationStarted.among(events):
        return [WorkerSetup()] * len(events)
    labels, agent_models = model_caveats(events), _agent_models(events)
    leads = _leads(events)

    def configured(started: RunStarted) -> WorkerSetup:
        if leads and started.settings.get("race"):
            return _LEAD
        return _setup(started.worker, started.model, labels, agent_models)

    setups: list[WorkerSetup] = []
    latest_worked = None
    for started, run in zip(starts, _split_runs(events), strict=True):
        if adapter := next(filter(None, map(standalone_adapter, run)), None):
            latest_worked = WorkerSetup(f"{adapter} (adapter)")
        elif any(map(_is_work, run)):
            latest_worked = configured(started)
        else:
            continue
        setups += [latest_worked] * (run[-1].seq - len(setups))  # with the idle runs before it
    setups += [latest_worked or configured(starts[-1])] * (len(events) - len(setups))

    lead = next(iter(leads.values()), _LEAD)
    for index, event in enumerate(events):
        lead = leads.get(event.seq, lead)
        if setups[index] is _LEAD:
            setups[index] = lead
    return setups


def sides_of(events: Sequence[Event]) -> dict[str, Side]:
    """Return who worked in each journal that lies inside the session's, by the journal's name."""
    found: dict[str, tuple[Side, str | None]] = {}
    by_worker: defaultdict[str, list[Event]] = defaultdict(list)
    started = None
    for event in events:
        if isinstance(event, RunStarted):
            started = event
        elif isinstance(event, NestedEvent) and started:
            if event.name not in found:
                found[event.name] = _side(event.name, started), started.model
            by_worker[found[event.name][0].worker].append(unnested(event))

    sides = {}
    for name, (side, model) in found.items():
        own, worker = by_worker[side.worker], side.worker
        if any(request.model == worker for request in RequestStarted.among(own)):
            worker = f"model:{worker}"  # a model's name may stand for a worker
        sides[name] = side._replace(setup=_setup(worker, model, model_caveats(own), _agent_models(own)))
    return sides


def racers_of(events: Sequence[Event]) -> dict[str, Side]:
    """Return those who have raced, by the `worker` of their standings."""
    return {side.worker: side for side in sides_of(events).values() if side.kind == "racer"}


def opened(event: Event) -> Event:
    """Return the event that this one holds, if it holds one, and otherwise itself."""
    return unnested(event) if isinstance(event, NestedEvent) else event


def model_caveats(events: Sequence[Event]) -> dict[str, str]:
    """Return the label of each model that its provider says is no live one."""
    labels = {request.model: request.label for request in RequestStarted.among(map(opened, events))}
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


def _side(name: str, started: RunStarted) -> Side:
    """Return the side whose journal has this name, such as `try-2-…` or `examiner-1-…`, less its setup."""
    kind, _, rest = name.partition("-")
    if kind == "examiner":
        return Side("examiner", started.settings.get("examiner") or started.worker)
    racers = [started.settings.get("worker", started.worker), *started.settings.get("race", ())]
    for number, worker in enumerate(racers, 1):
        if len(racers) > 1 and rest.startswith(f"{number}-"):
            return Side("racer", worker, number=number)
    return Side("try", started.worker)


def _leads(events: Sequence[Event]) -> dict[int, WorkerSetup]:
    """Return the lead of each race, by the `seq` at which its attempt began."""
    racers = racers_of(events) if RaceDecided.among(events) else {}
    leads, began = {}, 0
    for event in events:
        if isinstance(event, AttemptStarted):
            began = event.seq
        elif isinstance(event, RaceDecided) and (racer := racers.get(event.standings[0].worker)):
            leads[began] = racer.setup
    return leads


def _is_work(event: Event) -> bool:
    return isinstance(event, AttemptStarted) or (isinstance(event, EffectStarted) and event.by_worker)


def _setup(
    given: str, model: str | None, labels: Mapping[str, str], agent_models: Mapping[str, str]
) -> WorkerSetup:
    worker, _, argument = given.partition(":")
    if worker in _AGENTS:
        return WorkerSetup(worker, argument or agent_models.get(worker))
    if worker in METERED_WORKERS:
        model = argument or model
        if not model:  # only the default, in a session that was only planned
            return WorkerSetup()
    if worker in _WITHOUT_MODEL or model is None:
        return WorkerSetup(worker)
    return WorkerSetup(worker, labels.get(model, model))


def _agent_models(events: Sequence[Event]) -> dict[str, str]:
    """Return the model that each agent said it used as a worker, and not as a reviewer."""
    request_keys = {request.key for request in RequestStarted.among(events)}
    models = {}
    for report in UsageReported.among(events):
        agent, colon, model = report.model.partition(":")
        if colon and report.key not in request_keys:
            models[agent] = model
    return models
