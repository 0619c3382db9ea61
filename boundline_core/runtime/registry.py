"""The services that plugins supply, each built on first use."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast

from boundline_core.records.capabilities import Capability, Service
from boundline_core.runtime.effects import Effects
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.services import Services

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

T = TypeVar("T")


class ServiceRegistry:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._built: dict[object, Any] = {}

    def get(self, protocol: Callable[..., T]) -> T:
        """Return the service whose name is that of `protocol`, in lower case."""
        runtime = self._runtime
        with runtime.writer.lock:
            if protocol not in self._built:
                plugin = runtime.plugins.get(Service, protocol.__name__.lower())
                with self.for_plugin(plugin, f"{plugin.label}@{runtime.session.seq}") as services:
                    self._built[protocol] = plugin.build(services)
            return cast(T, self._built[protocol])

    def provide(self, protocol: Callable[..., object], service: object) -> None:
        """Have `service` stand in for the plugin."""
        self._built[protocol] = service

    @contextlib.contextmanager
    def for_plugin(self, plugin: Capability, scope: str) -> Iterator[Services]:
        """Yield services for a plugin whose effects skip action guardians, and blame it for a crash."""
        with self._runtime.plugins.blame(plugin):
            yield Services(Effects(Scope(self._runtime, scope, guarded=False)), plugin)

    def close(self) -> None:
        for service in self._built.values():
            if hasattr(service, "close"):
                service.close()
