"""Calling hooks through pluggy, one plugin at a time.

A broadcast would stop at the first plugin that raises, and would let one plugin wrap another's verdict.
"""

import functools
import importlib
import threading
import types
from collections.abc import Callable
from typing import Any

import pluggy

from boundline_core import hookspecs

#: Held while a plugin is loaded or called, so that none is registered between choosing one and calling it.
plugin_lock = threading.RLock()


class HookError(Exception):
    """A module does not implement a hook as it must."""


def hook_of(module: str, name: str) -> Callable[..., Any]:
    """Import a module, and return a function that calls its own implementation of the hook `name`."""
    plugin = importlib.import_module(module)
    with plugin_lock:
        _register(plugin)
        own = [each for each in getattr(_manager().hook, name).get_hookimpls() if each.plugin is plugin]
    if not own:
        raise HookError(f"{module} has no {name} marked with @hookimpl")
    if any(each.wrapper or each.hookwrapper for each in own):
        raise HookError(
            f"{module}.{name} is a hook wrapper, and no plugin may wrap another. Use a plain @hookimpl"
        )
    return functools.partial(_call, plugin, name)


def _call(plugin: types.ModuleType, name: str, **arguments: Any) -> Any:
    with plugin_lock:
        results = _caller(plugin, name)(**arguments)
    return results[0] if results else ()


@functools.cache  # until another plugin is registered
def _caller(plugin: types.ModuleType, name: str) -> pluggy.HookCaller:
    return _manager().subset_hook_caller(name, remove_plugins=_manager().get_plugins() - {plugin})


def _register(plugin: types.ModuleType) -> None:
    manager = _manager()
    if manager.is_registered(plugin):
        return
    _caller.cache_clear()
    try:
        manager.register(plugin)
        manager.check_pending()
    except pluggy.PluginValidationError:
        if manager.is_registered(plugin):
            manager.unregister(plugin)
        raise


@functools.cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("boundline")
    manager.add_hookspecs(hookspecs)
    return manager
