"""Going on without a plugin that the run does not need."""

import contextlib
from collections.abc import Iterator
from typing import TypeVar

from boundline_core.errors import BoundlineError
from boundline_core.journal.events.sessions import PluginSkipped
from boundline_core.journal.writer import JournalWriter
from boundline_core.plugins.manager import Plugins
from boundline_core.records.capabilities import Capability, Environment, Runner
from boundline_core.records.settings import Settings

C = TypeVar("C", bound=Capability)


class OptionalPlugins:
    """A failing tool, runner, context source or observer is reported once, and then left out."""

    def __init__(self, plugins: Plugins, settings: Settings, writer: JournalWriter) -> None:
        self._plugins, self._settings, self._writer = plugins, settings, writer
        self.skipped: dict[str, str] = {}  # by label, why it failed

    def available(self, kind: type[C]) -> list[C]:
        """Return the plugins of a kind that are on, and have not failed."""
        names = (
            self._plugins.names(kind.kind)
            if kind in (Runner, Environment)
            else self._settings.enabled(kind.kind)
        )
        records = []
        for name in names:
            label = f"{kind.kind}.{name}"
            if label not in self.skipped and label not in self._settings.disable:
                with self.tolerating(label):
                    records.append(self._plugins.get(kind, name))
        return records

    @contextlib.contextmanager
    def tolerating(self, label: str) -> Iterator[None]:
        """Skip the plugin if it fails inside this block."""
        try:
            yield
        except BoundlineError as error:
            self.skip(label, str(error))

    def skip(self, label: str, cause: str) -> None:
        if label not in self.skipped:
            self.skipped[label] = cause
            self._writer.record(
                PluginSkipped(summary=f"Going on without {label}. {cause}", plugin=label, cause=cause)
            )
