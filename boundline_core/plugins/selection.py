"""Which worker, planner and model the settings select, and with which options."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs

from boundline_core.configuration.config import Rules
from boundline_core.errors import BoundlineError
from boundline_core.layout import Layout
from boundline_core.plugins.manager import Plugins
from boundline_core.records import convert
from boundline_core.records.capabilities import Capability, Planner, Provider, Service, Worker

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


class Selection:
    """The plugins that one set of rules selects. Each method raises `BoundlineError` if it has none."""

    def __init__(self, layout: Layout, rules: Rules) -> None:
        self.layout, self.rules, self.settings = layout, rules, rules.settings
        self.plugins = Plugins(rules.settings.prefer)

    @property
    def worker_argument(self) -> str:
        return self.settings.worker.partition(":")[2]

    def worker(self) -> Worker:
        return self.plugins.get(Worker, self.settings.worker.partition(":")[0])

    def for_worker(self, spec: str, **others: Any) -> "Selection":
        """Return the selection with another worker, for which a model's name may stand."""
        name, _, argument = spec.partition(":")
        is_model = name in self.plugins.names(Provider.kind) and name not in self.plugins.names(Worker.kind)
        if argument and is_model:
            name, argument, spec = "model", spec, f"model:{spec}"
        model = argument if argument and self.plugins.get(Worker, name).needs_model else self.settings.model
        settings = attrs.evolve(self.settings, worker=spec, model=model, race=(), **others)
        return Selection(self.layout, attrs.evolve(self.rules, settings=settings))

    def examiner(self) -> "Selection":
        """Return the selection in which the examiner is the worker."""
        return self.for_worker(str(self.settings.examiner), examiner=self.settings.worker, require="checked")

    def works_in_place(self) -> bool:
        return self.settings.in_place or self.worker().in_place

    def planner(self) -> Planner:
        settings, worker = self.settings, self.worker()
        needs_model = worker.needs_model and not settings.adapter.name  # an adapter may do the work
        by_default = "model" if settings.model_for("planning") or needs_model else "direct"
        if settings.race and not settings.routes.planning:  # each racer gets the whole goal
            by_default = "direct"
        return self.plugins.get(Planner, settings.planner or worker.planner or by_default)

    def model(self, spec: str | None) -> Model:
        if spec is None:
            raise _no_model(self.available_agents())
        head, _, name = spec.partition(":")
        is_provider = name and head in self.plugins.names(Provider.kind)
        if not is_provider and head in self.plugins.names(Worker.kind):
            agent = self.plugins.get(Worker, head)
            if agent.ask:
                return Model(agent, Provider(name=head, ask=agent.ask, free=True), name)
        if not name:
            raise BoundlineError(
                f"The model {spec!r} is not of the form PROVIDER:NAME.",
                code="model_invalid",
                next_command=f"boundline run --model openai:{head or 'NAME'}",
            )
        provider = self.plugins.get(Provider, head)
        return Model(provider, provider, name)

    def available_agents(self) -> list[str]:
        """Return the coding agents on this machine, by their names as workers."""
        found = []
        for name in self.plugins.names(Worker.kind):
            with contextlib.suppress(BoundlineError):
                if (worker := self.plugins.get(Worker, name)).ask:
                    self.require_ready(worker, "")
                    found.append(name)
        return found

    def require_ready(self, plugin: Worker | Provider | Service, argument: str) -> None:
        """Let a plugin say what it lacks."""
        with self.plugins.blame(plugin):
            if isinstance(plugin, Worker):
                if plugin.ready:
                    plugin.ready(argument, self.layout.home, self.options(plugin))
            elif plugin.ready:
                plugin.ready(argument, self.layout.home)

    def options(self, plugin: Capability) -> Any:
        """Return a plugin's own options, checked against its class for them."""
        given = self.settings.options.get(plugin.kind, {}).get(plugin.name, {})
        key = f"options.{plugin.label}"
        if plugin.options is not None:
            return convert.parse(
                given, plugin.options, origin=self.rules.origin(key), key=key, next_command=SHOW_SETTINGS
            )
        if given:
            message = f"{self.rules.origin(key)}: {key} is set, but that plugin has no options."
            raise BoundlineError(message, code="input_invalid", next_command=SHOW_SETTINGS)
        return None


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
