"""Which plugins are installed, by their entry points alone. `--help` needs this, so it imports little."""

import functools
import os
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import NamedTuple

_PREFIX = "boundline."
_ENTRY_POINT = re.compile(r"(?P<name>[^#=][^=]*?)\s*=\s*(?P<module>[\w.]+)")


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
    for read in _metadata_in(folder):
        if points := list(_entry_points(read("entry_points.txt") or "")):
            metadata = read("METADATA") or read("PKG-INFO") or ""
            package, version = _header(metadata, "Name"), _header(metadata, "Version")
            packages[package] = [
                Installed(kind, name, package, version, module) for kind, name, module in points
            ]
    return packages


def _metadata_in(folder: str) -> list[Callable[[str], str | None]]:
    """Return a function for each package in `folder` that reads one of its metadata files.

    `importlib.metadata` would add half to a command's start-up, so it reads only archives and eggs.
    """
    if os.path.isfile(folder) or folder.lower().endswith(".egg"):  # noqa: PTH113
        import importlib.metadata

        return [package.read_text for package in importlib.metadata.distributions(path=[folder])]
    try:
        names = os.listdir(folder or ".")  # noqa: PTH208
    except OSError:
        return []
    found = [name for name in names if name.lower().endswith((".dist-info", ".egg-info"))]
    return [functools.partial(_read, folder, name) for name in found]


def _read(*path: str) -> str | None:
    try:
        with open(os.path.join(*path), "rb") as file:  # noqa: PTH118, PTH123
            return file.read().decode(errors="replace")
    except OSError:
        return None


def _entry_points(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, the name and the module of each of Boundline's in an `entry_points.txt`."""
    group = ""
    for line in map(str.strip, text.splitlines() if _PREFIX in text else ()):
        if line.startswith("[") and line.endswith("]"):
            group = line.strip("[]")
        elif group.startswith(_PREFIX) and (point := _ENTRY_POINT.match(line)):
            yield group.removeprefix(_PREFIX), point["name"], point["module"]


def _header(metadata: str, name: str) -> str:
    found = re.search(rf"(?im)^{name}:(.*)", metadata)
    return found[1].strip() if found else ""
