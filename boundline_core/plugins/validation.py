"""Refusing a new setting that the next run would refuse.

A plugin that is not installed may still be named, since settings are often written first. A name that is
nearly that of an installed one is taken for a typo.
"""

import contextlib
import difflib
from collections.abc import Iterator
from typing import Any

from boundline_core import hookspecs
from boundline_core.configuration.layers import Table, merge, nest
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.plugins.manager import Plugins
from boundline_core.records import convert
from boundline_core.records.capabilities import Capability, Provider, Worker
from boundline_core.records.settings import ON_BY_DEFAULT, Settings

_ORIGIN, _SHOW = "Nothing was set", "boundline config show"


def validate_setting(key: str, value: Any, current: Settings) -> None:
    """Raise `BoundlineError` if no run could use `key = value`. Faults that `current` has are let be."""
    new = convert.parse(nest(key, value), Settings, origin=_ORIGIN, next_command=_SHOW)
    plugins = Plugins(current.prefer)
    problems = [*_kind_problems(new), *_model_problems(new, plugins), *_misspellings(new, plugins)]
    for kind, tables in new.options.items():
        for name, given in tables.items():
            with contextlib.suppress(BoundlineError):  # `boundline plugins` reports one that cannot be loaded
                plugin = plugins.load(plugins.find(kind, name)) if kind != "adapters" else None
                if isinstance(plugin, Capability):
                    problems += _option_problems(plugin, dict(given), current)
    if problems:
        raise BoundlineError(f"{_ORIGIN}: {' '.join(problems)}", code="input_invalid", next_command=_SHOW)


def _kind_problems(new: Settings) -> Iterator[str]:
    """Kinds of plugin that do not exist, so that no installation could help."""
    hooks = [name.removeprefix("boundline_") for name in vars(hookspecs) if name.startswith("boundline_")]
    kinds = {*hooks, "observers", "adapters"} - {"event"}
    disabled = [label.partition(".")[0] for label in new.disable]
    for setting, named in {"options": new.options, "prefer": new.prefer, "disable": disabled}.items():
        for kind in named:
            if kind not in kinds:
                hint = did_you_mean(kind, kinds)
                yield f"`{setting}` takes KIND.NAME, and {kind!r} is no kind of plugin.{hint}"


def _misspellings(new: Settings, plugins: Plugins) -> Iterator[str]:
    for kind, name in _named_plugins(new):
        known = plugins.names(kind)
        if kind == Provider.kind:  # a coding agent may stand for a model
            known += plugins.names(Worker.kind)
        if name not in known and (close := difflib.get_close_matches(name.lower(), known, 1, cutoff=0.8)):
            yield f"none of the installed {kind} is {name!r}. Did you mean {close[0]!r}?"


def _named_plugins(new: Settings) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each plugin that these settings mention."""
    yield "workers", new.worker.partition(":")[0]
    yield "planners", new.planner or ""
    for model in _models(new):
        if ":" in model:
            yield "providers", model.partition(":")[0]
    for kind in ON_BY_DEFAULT:
        for name in getattr(new, kind):
            yield kind, name
    for name in (*new.advisory, *new.unwaivable):
        yield "guardians", name
    for kind, tables in new.options.items():
        for name in tables:
            yield kind, name
    for label in new.disable:
        kind, _, name = label.partition(".")
        yield kind, name


def _models(new: Settings) -> list[str]:
    seated = [each.model for each in (*new.review.reviewers, *new.review.reserves)]
    routed = new.routes.planning, new.routes.review, new.routes.adjudication
    return [model for model in (new.model, *routed, *seated) if model is not None]


def _model_problems(new: Settings, plugins: Plugins) -> Iterator[str]:
    """Models that are not named PROVIDER:NAME. A coding agent may stand only for one that reviews."""
    working = [new.model, new.routes.planning]
    for model in _models(new):
        head, _, name = model.partition(":")
        is_provider = name and head in plugins.names(Provider.kind)
        is_agent = not is_provider and head in plugins.names(Worker.kind)
        if is_agent and model in working:
            yield f"{model} is a worker, and no model. Give it as `worker`."
        elif not (is_agent or (head and name)):
            yield f"the model {model!r} is not of the form PROVIDER:NAME, such as openai:{head or 'NAME'}."


def _option_problems(plugin: Capability, given: Table, current: Settings) -> list[str]:
    """What is wrong with a plugin's options with `given`, and was not without it."""
    key = f"options.{plugin.label}"
    if plugin.options is None:
        return [f"{plugin.label} has no options."] if given else []
    stored = dict(current.options.get(plugin.kind, {}).get(plugin.name, {}))
    others = {name: value for name, value in stored.items() if name not in given}
    known = convert.problems(others, plugin.options, key)
    found = convert.problems(merge(stored, given), plugin.options, key)
    return [problem for problem in found if problem not in known]
