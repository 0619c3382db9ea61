"""Finding a tool in the project's environment, and noticing an upgrade without starting it."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from boundline_core.api import Services
from boundline_plugins._shared.environments.folders import enclosing_folders
from boundline_plugins._shared.environments.poetry import poetry_environment
from boundline_plugins._shared.runners.environment import project_variables, virtualenv
from boundline_plugins.guardians.linters.tools import Tool, Unusable

_PACKAGE_LISTS = ("", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


class Program(NamedTuple):
    words: tuple[str, ...]  # that start it, given `env`
    typed: tuple[str, ...]  # what a person types for it in its folder
    env: Mapping[str, str | None]
    stamp: object  # changes with any upgrade of it or its plugins; None if that cannot be seen


def find(tool: Tool, home: str, services: Services) -> Program:
    """Find the tool for the folder `home`: the project's own, or else Boundline's or that on PATH."""
    root = services.root
    folders = _upwards(root, home)
    venv = next(filter(None, map(virtualenv, folders)), None)
    env = project_variables(venv.parent, tool.name) if venv else {}
    # This is the user's, and not the checkout's. A command's PATH is made to name its copy.
    poetrys = (
        None
        if venv
        else next(filter(None, map(poetry_environment, _upwards(services.workspace, home))), None)
    )
    python = venv or poetrys
    node_modules = [folder / "node_modules" for folder in folders]
    project_bins = [*([python / "bin"] if python else []), *(folder / ".bin" for folder in node_modules)]
    path = os.pathsep.join([*map(str, project_bins), os.environ.get("PATH", os.defpath)])
    env.update(PATH=path, PYTHONDONTWRITEBYTECODE="1")

    found = shutil.which(tool.name, path=path)
    is_in_project = found is not None and Path(found).parent in project_bins
    if tool.bundled and not is_in_project:
        return _bundled(tool, env, is_on_path=found is not None)
    if found is None:
        raise Unusable("is not installed in the project's environment")
    typed: tuple[str, ...] = (os.path.relpath(found, root / home) if is_in_project else tool.name,)
    if poetrys and Path(found).is_relative_to(poetrys):
        typed = ("poetry", "run", tool.name)
    options = tool.python_options if python else ()
    stamp = _installation_stamp(Path(found), python, node_modules)
    return Program((tool.name, *options), typed if is_in_project else (*typed, *options), env, stamp)


def _upwards(root: Path, home: str) -> list[Path]:
    """Return a folder of the workspace, and those above it in the repository."""
    inside = [root / folder for folder in (Path(home), *Path(home).parents)]
    return [*inside, *enclosing_folders(root)[1:]]


def _bundled(tool: Tool, env: Mapping[str, str | None], *, is_on_path: bool) -> Program:
    spec = importlib.util.find_spec(tool.name)
    if not (spec and spec.origin):
        raise Unusable("is not installed")
    words = (sys.executable, "-P", "-m", tool.name)
    return Program(words, (tool.name,) if is_on_path else words, env, list(_stamps(Path(spec.origin))))


def _installation_stamp(program: Path, venv: Path | None, node_modules: Iterable[Path]) -> object:
    """Stamp the program and the packages around it. A version manager's shim hides both."""
    real = program.resolve()
    if real.parent.name == "shims":
        return None
    prefix = real.parent.parent
    watched = [real, prefix / "package.json"]
    for folder in node_modules:
        watched += [folder / name for name in _PACKAGE_LISTS]
    watched += prefix.glob("lib/*/site-packages")
    if venv:
        watched += venv.glob("lib/*/site-packages")
    return list(_stamps(*watched))


def _stamps(*paths: Path) -> Iterator[tuple[int, int, int]]:
    for path in paths:
        if path.exists():
            status = path.stat()
            yield status.st_ino, status.st_size, status.st_ctime_ns
