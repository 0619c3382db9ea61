"""Loading plugins: each is imported only when it is asked for, and its faults are reported under its name."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from boundline_core.errors import BoundlineError, EffectError, Exit, describe, did_you_mean, pausing_when_full
from boundline_core.plugins import discovery
from boundline_core.plugins.discovery import Installed
from boundline_core.plugins.hooks import HookError, hook_of, plugin_lock
from boundline_core.records.commands import Capability
from boundline_core.system.tracebacks import log_traceback

C = TypeVar("C", bound=Capability)


class Plugins:
    def __init__(self, prefer: Mapping[str, Mapping[str, str]] | None = None) -> None:
        self._prefer = prefer or {}
        self._records: dict[tuple[str, str], list[Any]] = {}
        self._found: dict[tuple[type, str], Any] = {}

    @property
    def installed(self) -> tuple[Installed, ...]:
        """Every entry point in Boundline's groups. Nothing is imported."""
        return discovery.installed()

    def names(self, kind: str) -> list[str]:
        return discovery.names(kind)

    def get(self, kind: type[C], name: str) -> C:
        """The record called `name`. The error says if it is unknown, contested or broken."""
        record = self._found.get((kind, name)) or self.load(self.find(kind.kind, name))
        if not isinstance(record, kind):
            raise _broken(self.find(kind.kind, name), f"it is not a {kind.__name__}")
        self._found[kind, name] = record
        return record

    def observer(self, name: str) -> Callable[..., None]:
        observe: Callable[..., None] = self.load(self.find("observers", name))
        return observe

    def find(self, kind: str, name: str) -> Installed:
        rivals = [plugin for plugin in self.installed if (plugin.kind, plugin.name) == (kind, name)]
        if not rivals:
            raise BoundlineError(
                f"No installed plugin provides the {kind.removesuffix('s').replace('_', ' ')} {name!r}."
                + did_you_mean(name, self.names(kind))
                + f" If a package provides it, install that where Boundline is, in {sys.prefix}.",
                code="plugin_unknown",
                next_command="boundline plugins",
            )
        preferred = self._prefer.get(kind, {}).get(name)
        chosen = [plugin for plugin in rivals if preferred in (None, plugin.package)]
        if len(chosen) == 1:
            return chosen[0]
        packages = " and ".join(plugin.package for plugin in rivals)
        newcomer = max(rivals, key=lambda plugin: plugin.package != "boundline")
        raise BoundlineError(
            f"{kind}.{name} is provided by {packages}"
            + (f", not by the preferred {preferred}." if preferred else ". Say which to prefer."),
            code="plugin_clash",
            next_command=f"boundline config set prefer.{kind}.{name} {newcomer.package}",
        )

    def load(self, plugin: Installed) -> Any:
        """Import a plugin and return its record, or an observer's hook."""
        try:
            # A banner must not end up in JSON. Stdout is redirected for every thread at once.
            with plugin_lock, contextlib.redirect_stdout(sys.stderr):
                if plugin.kind == "observers":
                    return hook_of(plugin.module, "boundline_event")
                key = plugin.module, plugin.kind
                if key not in self._records:
                    self._records[key] = list(hook_of(plugin.module, f"boundline_{plugin.kind}")())
                records = {record.name: record for record in self._records[key]}
        except HookError as error:
            raise _broken(plugin, str(error)) from error
        except (Exception, SystemExit) as error:
            raise _broken(plugin, describe(error)) from error
        if plugin.name not in records:
            raise _broken(plugin, f"{plugin.module} describes nothing named {plugin.name!r}")
        return records[plugin.name]

    @contextlib.contextmanager
    def blame(self, record: Capability, code: str = "plugin_fault") -> Iterator[None]:
        """Turn a crash in a plugin's code into a pause that names it."""
        try:
            with pausing_when_full():
                yield
        except BoundlineError:
            raise
        except EffectError as error:  # a refusal that the plugin has no answer to
            advice = (
                "boundline run --model PROVIDER:NAME" if error.code == "context_overflow" else "boundline run"
            )
            raise BoundlineError(
                str(error), code=error.code, next_command=advice, exit_code=Exit.PAUSED
            ) from error
        except (Exception, SystemExit) as error:
            plugin = self.find(record.kind, record.name)
            our_bug = plugin.package == "boundline" and not isinstance(error, OSError)
            raise BoundlineError(
                f"The plugin {plugin} failed: {describe(error)}. The traceback is in {log_traceback(error)}.",
                code=code,
                next_command="boundline run",
                exit_code=Exit.BUG if our_bug else Exit.PAUSED,
            ) from error


def _broken(plugin: Installed, cause: str) -> BoundlineError:
    return BoundlineError(
        f"The plugin {plugin} is broken: {cause}.", code="plugin_broken", next_command="boundline plugins"
    )
