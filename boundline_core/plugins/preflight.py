"""Whether a run could start: everything that can be known without running anything."""

import contextlib
import functools
import graphlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from boundline_core.configuration.config import Rules
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.plugins.manager import Plugins
from boundline_core.records import convert
from boundline_core.records.capabilities import (
    Capability,
    Guardian,
    Planner,
    Provider,
    Service,
    Stage,
    Worker,
)
from boundline_core.records.settings import Role, Settings

_FIX_SETTINGS = "boundline config show"


class Model(NamedTuple):
    """Who answers for `PROVIDER:NAME`, or for a coding agent's `AGENT[:NAME]`."""

    plugin: Provider | Worker
    provider: Provider  # the plugin itself, or the agent in a provider's shape
    name: str

    @property
    def is_agent(self) -> bool:
        """An agent is billed by what it reports, and not as a request."""
        return self.plugin is not self.provider


def chosen_model(plugins: Plugins, rules: Rules, root: Path, spec: str | None) -> Model:
    if spec is None:
        raise _no_model(agents_found(plugins, rules, root))
    head, _, name = spec.partition(":")
    is_provider = name and head in plugins.names(Provider.kind)
    if not is_provider and head in plugins.names(Worker.kind) and (agent := plugins.get(Worker, head)).ask:
        ready = functools.partial(_worker_ready, plugins, rules, agent)
        return Model(agent, Provider(name=head, ask=agent.ask, ready=ready, free=True), name)
    if not name:
        raise BoundlineError(
            f"The model {spec!r} is not of the form PROVIDER:NAME.",
            code="model_invalid",
            next_command=f"boundline run --model openai:{head or 'NAME'}",
        )
    provider = plugins.get(Provider, head)
    return Model(provider, provider, name)


def agents_found(plugins: Plugins, rules: Rules, root: Path) -> list[str]:
    """The coding agents on this machine, by their names as workers."""
    found = []
    for name in plugins.names(Worker.kind):
        with contextlib.suppress(BoundlineError):
            if (worker := plugins.get(Worker, name)).ask:
                _worker_ready(plugins, rules, worker, "", root)
                found.append(name)
    return found


def _no_model(agents: Sequence[str]) -> BoundlineError:
    message = (
        "No model is configured. Name one with --model, or once for every workspace with "
        "`boundline config set --scope global model openai:NAME`. Or name another worker: a coding agent, "
        'with --worker NAME; any program, with --worker "command:CMD"; or yourself, with --worker host.'
    )
    commands = [f"boundline run --worker {name}" for name in agents]
    if commands:
        message += "\nA coding agent needs no model, and this machine has:\n  " + "\n  ".join(commands)
    next_command = commands[0] if commands else "boundline config set --scope global model openai:NAME"
    return BoundlineError(message, code="model_missing", next_command=next_command)


def _worker_ready(plugins: Plugins, rules: Rules, worker: Worker, argument: str, root: Path) -> None:
    if worker.ready:
        with plugins.blame(worker):
            worker.ready(argument, root, options_of(worker, rules))


def chosen_worker(plugins: Plugins, settings: Settings) -> Worker:
    return plugins.get(Worker, settings.worker.partition(":")[0])


def chosen_planner(plugins: Plugins, settings: Settings) -> Planner:
    worker = chosen_worker(plugins, settings)
    needs_model = worker.needs_model and not settings.adapter.name  # an adapter may do the work
    by_default = "model" if settings.model_for("planning") or needs_model else "direct"
    return plugins.get(Planner, settings.planner or worker.planner or by_default)


def in_order(guardians: Sequence[Guardian]) -> list[Guardian]:
    """By name, each behind those in its `after`."""
    named = {guardian.name: guardian for guardian in guardians}
    sorter = graphlib.TopologicalSorter({name: named.keys() & set(named[name].after) for name in named})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise BoundlineError(
            f"These guardians each ask to run after the next: {', '.join(error.args[1])}.",
            code="plugin_broken",
            next_command="boundline plugins",
        ) from None
    ordered = []
    while ready := sorted(sorter.get_ready()):
        ordered += [named[name] for name in ready]
        sorter.done(*ready)
    return ordered


def options_of(plugin: Capability, rules: Rules) -> Any:
    given = rules.settings.options.get(plugin.kind, {}).get(plugin.name, {})
    key = f"options.{plugin.label}"
    if plugin.options is not None:
        return convert.parse(
            given, plugin.options, origin=rules.origin(key), key=key, next_command=_FIX_SETTINGS
        )
    if given:
        message = f"{rules.origin(key)}: {key} is set, but that plugin has no options."
        raise BoundlineError(message, code="input_invalid", next_command=_FIX_SETTINGS)
    return None


def misnamed(plugins: Plugins, rules: Rules, root: Path) -> Iterator[BoundlineError]:
    """Required plugins that are unknown, contested, broken or wrongly configured."""
    settings = rules.settings

    def load(kind: type[Capability], name: str) -> None:
        options_of(plugins.get(kind, name), rules)

    def load_model(model: str) -> None:
        options_of((chosen := chosen_model(plugins, rules, root, model)).plugin, rules)
        if chosen.is_agent and model in (settings.model, settings.routes.planning):
            message = f"{model} is a coding agent, and no model. It can do the work, or review it."
            is_flag = "flag" in (rules.origin("model"), rules.origin("routes.planning"))
            advice = f"boundline run --worker {model}" if is_flag else _FIX_SETTINGS
            raise BoundlineError(message, code="model_invalid", next_command=advice)

    wanted: list[tuple[type[Capability], str]] = [
        (Worker, settings.worker.partition(":")[0]),
        *((Stage, name) for name in rules.workflow.stages),
        *((Guardian, name) for name in settings.enabled("guardians") if name not in settings.advisory),
        (Service, "checkpoints"),
        (Service, "secrets"),
    ]
    if settings.planner:
        wanted.append((Planner, settings.planner))
    if settings.sandbox:
        wanted.append((Service, "sandbox"))
    if settings.adapter.name:
        wanted.append((Service, "bridge"))
    for kind, name in wanted:
        yield from _refusal(functools.partial(load, kind, name))
    for model in filter(None, dict.fromkeys(map(settings.model_for, get_args(Role)))):
        yield from _refusal(functools.partial(load_model, model))
    for kind_name, names in settings.options.items():
        for name in names:
            yield from _refusal(functools.partial(plugins.find, kind_name, name))
    labels = [f"{plugin.kind}.{plugin.name}" for plugin in plugins.installed]
    for label in (label for label in settings.disable if label not in labels):
        namesakes = [each for each in labels if each.endswith(f".{label.rpartition('.')[2]}")]
        alike = [each for each in labels if each.partition(".")[0] == label.partition(".")[0]]
        hint = f" Did you mean {namesakes[0]!r}?" if namesakes else did_you_mean(label, alike)
        message = f"`disable` takes KIND.NAME, and no installed plugin is {label!r}.{hint}"
        yield BoundlineError(message, code="plugin_unknown", next_command="boundline plugins")


def unready(
    plugins: Plugins, rules: Rules, root: Path, *, planning: bool, working: bool
) -> Iterator[BoundlineError]:
    """What the planner and the worker lack. Call this only if nothing is misnamed."""

    def ready(plugin: Provider | Service, argument: str) -> None:
        if plugin.ready:
            with plugins.blame(plugin):
                plugin.ready(argument, root)

    def model(spec: str | None) -> None:
        _, provider, name = chosen_model(plugins, rules, root, spec)
        ready(provider, name)

    settings = rules.settings
    worker = chosen_worker(plugins, settings)
    needed = []
    if planning and chosen_planner(plugins, settings).needs_model:
        needed.append(settings.model_for("planning"))
    if working and worker.needs_model:
        needed.append(settings.model)
    for spec in dict.fromkeys(needed):
        yield from _refusal(functools.partial(model, spec))
    if settings.sandbox:
        yield from _refusal(lambda: ready(plugins.get(Service, "sandbox"), ""))
    if working:
        yield from _refusal(
            lambda: _worker_ready(plugins, rules, worker, settings.worker.partition(":")[2], root)
        )


def _refusal(attempt: Callable[[], object]) -> Iterator[BoundlineError]:
    try:
        attempt()
    except BoundlineError as error:
        yield error
