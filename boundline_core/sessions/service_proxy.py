"""One service, for a command or a program that has no session."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from boundline_core.configuration.config import Rules
from boundline_core.journal.events.base import CORE
from boundline_core.layout import Layout
from boundline_core.plugins.manager import Plugins
from boundline_core.records.capabilities import Service
from boundline_core.sessions.open import memory_runtime

T = TypeVar("T")


class _Proxy:
    """A crash in one of the service's methods is reported under its package's name, and not the caller's."""

    def __init__(self, service: object, plugin: Service, plugins: Plugins) -> None:
        self.__service, self.__plugin, self.__plugins = service, plugin, plugins

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.__service, name)
        return self.__plugins.blame(self.__plugin)(value) if callable(value) else value


@contextlib.contextmanager
def service_proxy(
    layout: Layout, rules: Rules, protocol: Callable[..., T], observers: Sequence[str]
) -> Iterator[T]:
    runtime = memory_runtime(layout, rules)
    runtime.observe(observers)
    plugin = runtime.plugins.get(Service, protocol.__name__.lower())
    try:
        yield cast(T, _Proxy(runtime.services.get(protocol), plugin, runtime.plugins))
    finally:
        runtime.writer.report_progress(CORE, "")  # nothing is under way any more
        runtime.close()
