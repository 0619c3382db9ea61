"""Telling observers of each event."""

from collections.abc import Callable, Iterable

from boundline_core.errors import describe
from boundline_core.journal.events.base import Event
from boundline_core.plugins.manager import Plugins
from boundline_core.plugins.optional import OptionalPlugins


class Observers:
    """One that raises is dropped for the rest of the command."""

    def __init__(self, plugins: Plugins, optional: OptionalPlugins) -> None:
        self._plugins, self._optional = plugins, optional
        self._hooks: dict[str, Callable[..., None]] = {}

    def attach(self, names: Iterable[str]) -> None:
        for name in names:
            with self._optional.tolerating(f"observers.{name}"):
                self._hooks[name] = self._plugins.observer(name)

    def notify(self, event: Event) -> None:
        failures = {}
        for name, hook in self._hooks.items():
            try:
                hook(event=event)
            except Exception as error:
                failures[name] = describe(error)
        self._hooks = {name: hook for name, hook in self._hooks.items() if name not in failures}
        for name, cause in failures.items():
            self._optional.skip(f"observers.{name}", cause)
