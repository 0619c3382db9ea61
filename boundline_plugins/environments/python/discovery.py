"""Telling which Python environments are the project's."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import EnvironmentFolder
from boundline_plugins._shared.environments.folders import folder_at, marked_folders, projects_with
from boundline_plugins._shared.environments.poetry import poetry_environment, uses_poetry

_NAMES = (".venv", "venv")
_MARKERS = ("pyvenv.cfg", "conda-meta")
_EDITABLE = r"[^/]*(\.pth|\.egg-link|editable[^/]*\.py)"  # the files by which an editable install works
#: Poetry writes absolute paths in `RECORD`, and the next install deletes the files that it names.
_METADATA = r"[^/]+\.dist-info/(direct_url\.json|RECORD)"
_NAMES_A_PATH = re.compile(rf"pyvenv\.cfg|bin/[^/]+|lib[^/]*/[^/]+/site-packages/({_EDITABLE}|{_METADATA})")
#: By default uv makes hard links into its cache, which the user's own environment shares.
_VARIABLES = {"UV_LINK_MODE": "copy"}


def find(workspace: Path, ignored: Sequence[Path]) -> Iterator[EnvironmentFolder]:
    projects = projects_with("pyproject.toml", workspace)
    links = [workspace / name for name in _NAMES if (workspace / name).is_symlink()]  # which git may track
    own = [_environment(path) for path in marked_folders([*ignored, *links], *_MARKERS, depth=2)]
    if projects and (chosen := os.environ.get("UV_PROJECT_ENVIRONMENT")):
        own.append(_environment(workspace / chosen))
    poetry = [project for project in projects if uses_poetry(project)]
    outside = {project: poetry_environment(project) for project in poetry if not (project / ".venv").is_dir()}

    has_own = any(outside.values()) or any((workspace / name).is_dir() for name in _NAMES)
    active = [path for path in active_environments() if _is_the_projects(path, workspace, has_own=has_own)]
    found = {folder.path: folder for folder in [*own, *map(_environment, active)]}
    for project, path in outside.items():
        folder = _for_poetry(project, path or next(iter(active), None), is_alone=len(poetry) == 1)
        found[folder.path] = folder
    yield from found.values()


def _environment(path: Path, **variables: str) -> EnvironmentFolder:
    return attrs.evolve(
        folder_at(path),
        relocates=lambda file: bool(_NAMES_A_PATH.fullmatch(file)),
        variables=_VARIABLES | variables,
    )


def _for_poetry(project: Path, environment: Path | None, *, is_alone: bool) -> EnvironmentFolder:
    """Poetry chooses an environment by the project's path, so it would make a new one for each checkout."""
    folder = _environment(environment or project / ".venv", POETRY_VIRTUALENVS_IN_PROJECT="true")
    if environment is None:
        return folder
    if is_alone:
        named = {"VIRTUAL_ENV": str(folder.path), "CONDA_DEFAULT_ENV": ""}  # in `base`, Poetry adopts none
        return attrs.evolve(folder, variables={**folder.variables, **named})
    return attrs.evolve(folder, linked_at=project / ".venv")


def active_environments() -> list[Path]:
    """Return the environments that are activated, or whose Python comes first on the PATH."""
    paths = [Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name))]
    paths += [Path(python).parent.parent for name in ("python", "python3") if (python := shutil.which(name))]
    found = []
    for path in dict.fromkeys(paths):
        is_conda_itself = (path / "condabin").exists()  # it holds every other environment
        if path.is_absolute() and any((path / name).exists() for name in _MARKERS) and not is_conda_itself:
            found.append(path)
    return found


def _is_the_projects(environment: Path, workspace: Path, *, has_own: bool) -> bool:
    """Return whether the project is installed in an environment, or has no other and has it activated."""
    if _leads_into(environment, workspace):
        return True
    if has_own or environment.resolve() == Path(sys.prefix).resolve():
        return False
    is_activated = str(environment) in (os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"))
    patterns = ("pyproject.toml", "requirements*", "*.py", "*/*.py")
    return is_activated and any(any(workspace.glob(pattern)) for pattern in patterns)


def _leads_into(environment: Path, workspace: Path) -> bool:
    inside = re.compile(re.escape(os.fsencode(workspace)) + rb"(?![\w.-])")
    for file in environment.glob("lib/*/site-packages/*"):
        if re.fullmatch(_EDITABLE, file.name) and file.is_file() and inside.search(file.read_bytes()):
            return True
    return False
