"""Finding cargo's `target` folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import EnvironmentFolder
from boundline_plugins._shared.environments.documents import read_toml, value_at
from boundline_plugins._shared.environments.folders import folder_at, marked_folders, projects_with

#: Each variable that moves cargo's output, and its key in the table `build`.
_PLACES = {"CARGO_TARGET_DIR": "target-dir", "CARGO_BUILD_BUILD_DIR": "build-dir"}


def find(workspace: Path, ignored: Sequence[Path]) -> Iterator[EnvironmentFolder]:
    projects = projects_with("Cargo.toml", workspace)
    targets = {project / "target" for project in projects if (project / "Cargo.lock").exists()}
    targets.update(marked_folders(ignored, ".rustc_info.json", depth=0))
    # Where the output of all projects goes to one folder, a checkout's would pass for the user's.
    own = min(targets, default=workspace / "target")
    moved = [variable for variable in _PLACES if projects and _is_outside(variable, workspace)]
    for target in sorted(targets | {own} if moved else targets):
        yield attrs.evolve(
            folder_at(target),
            relocates=lambda file: file.endswith((".d", "/output", "/root-output")),
            is_cache=True,
            variables=dict.fromkeys(moved, str(own)),
        )


def _is_outside(variable: str, workspace: Path) -> bool:
    """Return whether a variable, or else cargo's settings, send its output out of the workspace."""
    place = os.environ.get(variable) or os.environ.get(variable.replace("CARGO_T", "CARGO_BUILD_T"))
    if place:
        return not (workspace / place).resolve().is_relative_to(workspace)
    homes = [folder / ".cargo" for folder in (workspace, *workspace.parents)]
    for home in (*homes, Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")):
        for name in ("config", "config.toml"):
            if place := value_at(read_toml(home / name), "build", _PLACES[variable]):
                is_inside = (home.parent / str(place)).resolve().is_relative_to(workspace)
                return Path(str(place)).is_absolute() or not is_inside
    return False
