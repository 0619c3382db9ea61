"""Which plugins are installed, by their entry points alone. `--help` needs this, so it imports little."""

import functools
import importlib.metadata
import sys
from collections import ChainMap
from typing import NamedTuple

_PREFIX = "boundline."


class Installed(NamedTuple):
    """An entry point: a plugin that is available, whether or not it is on or even works."""

    kind: str
    name: str
    package: str
    version: str
    module: str

    def __str__(self) -> str:
        return f"{self.kind}.{self.name} (from {self.package})"


def installed() -> tuple[Installed, ...]:
    return _on(tuple(sys.path))


def names(kind: str) -> list[str]:
    return list(dict.fromkeys(plugin.name for plugin in installed() if plugin.kind == kind))


@functools.cache
def _on(path: tuple[str, ...]) -> tuple[Installed, ...]:
    """As with imports, the first copy of a package on the path hides any other."""
    packages = ChainMap(*map(_packages_in, path))
    return tuple(sorted(plugin for found in packages.values() for plugin in found))


@functools.cache
def _packages_in(folder: str) -> dict[str, list[Installed]]:
    packages = {}
    for distribution in importlib.metadata.distributions(path=[folder]):
        if points := [point for point in distribution.entry_points if point.group.startswith(_PREFIX)]:
            metadata = distribution.metadata
            name, version = metadata["Name"], metadata["Version"]
            packages[name] = [
                Installed(p.group.removeprefix(_PREFIX), p.name, name, version, p.module) for p in points
            ]
    return packages
