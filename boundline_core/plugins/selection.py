"""Which worker, planner and model the settings select, and with which options."""

import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from boundline_core.configuration.config import Rules
from boundline_core.errors import BoundlineError
from boundline_core.plugins.manager import Plugins
from boundline_core.records import convert
from boundline_core.records.capabilities import Capability, Planner, Provider, Worker
from boundline_core.records.settings import Settings

SHOW_SETTINGS = "boundline config show"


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
        ready = functools.partial(require_worker_ready, plugins, rules, agent)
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
                require_worker_ready(plugins, rules, worker, "", root)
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


def require_worker_ready(plugins: Plugins, rules: Rules, worker: Worker, argument: str, root: Path) -> None:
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


def options_of(plugin: Capability, rules: Rules) -> Any:
    given = rules.settings.options.get(plugin.kind, {}).get(plugin.name, {})
    key = f"options.{plugin.label}"
    if plugin.options is not None:
        return convert.parse(
            given, plugin.options, origin=rules.origin(key), key=key, next_command=SHOW_SETTINGS
        )
    if given:
        message = f"{rules.origin(key)}: {key} is set, but that plugin has no options."
        raise BoundlineError(message, code="input_invalid", next_command=SHOW_SETTINGS)
    return None
