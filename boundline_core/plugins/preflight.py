"""Whether a run could start: everything that can be known without running anything."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

from boundline_core.configuration.config import Rules
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.plugins.manager import Plugins
from boundline_core.plugins.selection import (
    SHOW_SETTINGS,
    chosen_model,
    chosen_planner,
    chosen_worker,
    options_of,
    require_worker_ready,
)
from boundline_core.records.capabilities import (
    Capability,
    Guardian,
    Planner,
    Provider,
    Service,
    Stage,
    Worker,
)
from boundline_core.records.settings import Role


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
            advice = f"boundline run --worker {model}" if is_flag else SHOW_SETTINGS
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
            lambda: require_worker_ready(plugins, rules, worker, settings.worker.partition(":")[2], root)
        )


def _refusal(attempt: Callable[[], object]) -> Iterator[BoundlineError]:
    try:
        attempt()
    except BoundlineError as error:
        yield error
