"""Whether the selected plugins could start a run: all that can be known without running anything."""

from collections.abc import Callable, Iterator
from typing import get_args

from boundline_core.configuration.config import Rules
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.plugins.selection import SHOW_SETTINGS, Selection
from boundline_core.records.capabilities import Capability, Guardian, Planner, Service, Stage, Worker
from boundline_core.records.settings import Role


def misconfigured(selection: Selection) -> Iterator[BoundlineError]:
    """Yield an error for each required plugin that is unknown, contested, broken or wrongly configured."""
    plugins, settings = selection.plugins, selection.settings
    for kind, name in _required(selection.rules):
        try:
            selection.options(plugins.get(kind, name))
        except BoundlineError as error:
            yield error
    for model in dict.fromkeys(map(settings.model_for, get_args(Role))):
        if model:
            yield from _errors_of(_check_model, selection, model)
    for spec in settings.race:
        yield from _errors_of(lambda each: selection.for_worker(each).worker(), spec)
    for kind_name, names in settings.options.items():
        for name in names:
            yield from _errors_of(plugins.find, kind_name, name)
    labels = [f"{plugin.kind}.{plugin.name}" for plugin in plugins.installed]
    for label in settings.disable:
        if label not in labels:
            yield _unknown_label(label, labels)
    if settings.adapter.required and not settings.adapter.name:
        message = "`adapter.required` is set, but no adapter is selected."
        yield BoundlineError(message, code="no_adapter_selected", next_command="boundline adapter list")


def unready(selection: Selection, *, planning: bool, working: bool) -> Iterator[BoundlineError]:
    """Yield what the planner and the worker lack. Call this only if nothing is misconfigured."""
    settings, worker = selection.settings, selection.worker()
    models = []
    if planning and selection.planner().needs_model:
        models.append(settings.model_for("planning"))
    if working and worker.needs_model:
        models.append(settings.model)
    for spec in dict.fromkeys(models):
        yield from _errors_of(_require_model, selection, spec)
    if settings.sandbox:
        yield from _errors_of(lambda: selection.require_ready(selection.plugins.get(Service, "sandbox"), ""))
    if working:
        yield from _errors_of(selection.require_ready, worker, selection.worker_argument)
    if working and settings.examiner:
        yield from _errors_of(_require_beside, selection, settings.examiner, "examiner", "be an examiner")
    for spec in (settings.worker, *settings.race) if working and settings.race else ():
        yield from _errors_of(_require_beside, selection, spec, "race", "race")


def _require_beside(selection: Selection, spec: str, setting: str, role: str) -> None:
    """Raise unless this worker could start in a checkout of its own."""
    theirs = selection.for_worker(spec)
    worker = theirs.worker()
    if worker.in_place:
        message = f"The worker {worker.name} cannot {role}, as that needs a checkout of its own."
        raise BoundlineError(
            message, code=f"{setting}_invalid", next_command=f"boundline run --{setting} model"
        )
    if worker.needs_model:
        _require_model(theirs, theirs.settings.model)
    theirs.require_ready(worker, theirs.worker_argument)


def _required(rules: Rules) -> Iterator[tuple[type[Capability], str]]:
    settings = rules.settings
    yield Worker, settings.worker.partition(":")[0]
    for name in rules.workflow.stages:
        yield Stage, name
    for name in settings.enabled("guardians"):
        if name not in settings.advisory:
            yield Guardian, name
    yield Service, "checkpoints"
    yield Service, "secrets"
    if settings.planner:
        yield Planner, settings.planner
    if settings.sandbox:
        yield Service, "sandbox"
    if settings.adapter.name:
        yield Service, "bridge"


def _check_model(selection: Selection, spec: str) -> None:
    model, rules, settings = selection.model(spec), selection.rules, selection.settings
    selection.options(model.plugin)
    if model.is_agent and spec in (settings.model, settings.routes.planning):
        message = f"{spec} is a coding agent, and no model. It can do the work, or review it."
        is_flag = "flag" in (rules.origin("model"), rules.origin("routes.planning"))
        advice = f"boundline run --worker {spec}" if is_flag else SHOW_SETTINGS
        raise BoundlineError(message, code="model_invalid", next_command=advice)


def _require_model(selection: Selection, spec: str | None) -> None:
    model = selection.model(spec)
    selection.require_ready(model.plugin, model.name)


def _unknown_label(label: str, labels: list[str]) -> BoundlineError:
    namesakes = [each for each in labels if each.endswith(f".{label.rpartition('.')[2]}")]
    same_kind = [each for each in labels if each.partition(".")[0] == label.partition(".")[0]]
    hint = f" Did you mean {namesakes[0]!r}?" if namesakes else did_you_mean(label, same_kind)
    message = f"`disable` takes KIND.NAME, and no installed plugin is {label!r}.{hint}"
    return BoundlineError(message, code="plugin_unknown", next_command="boundline plugins")


def _errors_of(check: Callable[..., object], *arguments: object) -> Iterator[BoundlineError]:
    try:
        check(*arguments)
    except BoundlineError as error:
        yield error
