"""CMake's build folders, whose generated files name the source and the build by their absolute paths."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import Environment, EnvironmentFolder, hookimpl
from boundline_plugins._shared.environments.folders import folder_at, marked_folders, subfolders

_CACHE = "CMakeCache.txt"
_BINARIES = (".o", ".a", ".so", ".dylib", ".pch", ".gch")


def find(workspace: Path, ignored: Sequence[Path]) -> Iterator[EnvironmentFolder]:
    builds = list(marked_folders(ignored, _CACHE, depth=2))
    if (workspace / "CMakeLists.txt").exists():
        builds += [folder for folder in subfolders(workspace.parent, most=2000) if _builds(folder, workspace)]
    for build in builds:
        yield attrs.evolve(
            folder_at(build),
            relocates=lambda file: not file.endswith(_BINARIES),
            is_cache=not (build / "CMakeLists.txt").exists(),  # or else it is built among the source
        )


def _builds(folder: Path, workspace: Path) -> bool:
    try:
        lines = (folder / _CACHE).read_bytes().splitlines()
    except OSError:
        return False
    return b"CMAKE_HOME_DIRECTORY:INTERNAL=" + os.fsencode(workspace) in lines


@hookimpl
def boundline_environments() -> list[Environment]:
    return [Environment(name="cmake", find=find)]
