"""Installing with uv, Poetry or pip, whichever the project uses.

None of them is asked for an exact environment, as that would remove what the user has added to theirs.
"""

import contextlib
import os
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.api import Install, PackageChange
from boundline_plugins._shared.environments.documents import read_toml, value_at
from boundline_plugins._shared.environments.folders import Copies, nearest_with
from boundline_plugins._shared.environments.poetry import uses_poetry
from boundline_plugins._shared.runners.environment import OVERLAY
from boundline_plugins.environments.python.discovery import active_environments
from boundline_plugins.environments.python.manifests import Requirement, normalised, requirements

#: Without these, Poetry would install in whichever environment is active, even if that is no copy.
FOR_POETRY = {
    "VIRTUAL_ENV": None,
    "CONDA_PREFIX": None,
    "POETRY_VIRTUALENVS_CREATE": "true",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
}
# Poetry 1 needs `--no-update` to keep the other versions, and Poetry 2 refuses it.
_POETRY_LOCK = "{ poetry check --lock -q || poetry lock --no-update 2>/dev/null || poetry lock; }"


def installs(root: Path, changes: Sequence[PackageChange], copies: Copies) -> Iterator[Install]:
    by_file = defaultdict(list)
    for change in changes:
        by_file[_lock_or_manifest(root / change.path, root)].append(change)
    for file, own in by_file.items():
        project = Project(file, root, own, copies)
        if project.is_in_use():
            yield {"uv.lock": _with_uv, "poetry.lock": _with_poetry}.get(file.name, _with_pip)(project)


def _lock_or_manifest(file: Path, root: Path) -> Path:
    if file.name != "pyproject.toml":
        return file
    if uses_poetry(file.parent):
        return file.with_name("poetry.lock")
    return nearest_with(["uv.lock"], file.parent, root) or file


class Project:
    """A lock file, or a manifest that has none, and the environment that it is for."""

    def __init__(self, file: Path, root: Path, changes: Sequence[PackageChange], copies: Copies) -> None:
        self.file, self.root, self.changes, self.copies = file, root, changes, copies
        self.folder = file.parent.parent if file.parent.name == "requirements" else file.parent
        self.manifest = file.with_name("pyproject.toml") if file.suffix == ".lock" else file
        self.environment = _environment_of(self.folder, root, copies)
        self.requirements: list[Requirement] = []
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            self.requirements = requirements(self.manifest.name, self.manifest.read_bytes())

        folders = self.environment.glob("lib/*/site-packages/*.dist-info") if self.environment else ()
        self.installed = {normalised(folder.name.partition("-")[0]) for folder in folders}

    def is_in_use(self) -> bool:
        """Return False for a project that the user has not installed, such as the docs' or a fixture."""
        if not self.manifest.is_file():
            return False
        has_own_environment = self.environment is not None and self.environment.parent == self.folder
        is_main = self.root.is_relative_to(self.folder) or has_own_environment
        return is_main or self._are_installed(self.requirements)

    def groups(self) -> list[str]:
        """Return the extras and groups that the user has installed."""
        groups = defaultdict(list)
        for requirement in self.requirements:
            groups[requirement.group].append(requirement)
        return [group for group, members in groups.items() if group and self._are_installed(members)]

    def removed(self) -> list[str]:
        """Return the packages to uninstall. The installer puts back any that is still needed."""
        names = {change.name for change in self.changes if change.new is None}
        return sorted(name for name in names if name[0].isalnum())

    def _are_installed(self, wanted: Sequence[Requirement]) -> bool:
        """Return whether the environment has more than half of those that were required before."""
        added = {change.name for change in self.changes if change.old is None}
        names = {each.name for each in wanted if ";" not in each.wanted} - added
        return len(names & self.installed) * 2 > len(names)


def _environment_of(folder: Path, root: Path, copies: Copies) -> Path | None:
    """Return the environment that the checks of a project use, if the checkout has it."""
    marker = nearest_with([".venv/pyvenv.cfg", "venv/pyvenv.cfg"], folder, root)
    if marker:
        return marker.parent
    active = [path.resolve() for path in active_environments()]
    for copy, users in copies.items():
        if "VIRTUAL_ENV" in users.variables or users.path in active:
            return copy
    return None


def _with_uv(project: Project) -> Install:
    options = project.groups()
    if value_at(read_toml(project.manifest), "tool", "uv", "workspace"):
        options.append("--all-packages")
    chosen = os.environ.get("UV_PROJECT_ENVIRONMENT")
    environment = project.environment or project.folder / ".venv"
    for copy, users in project.copies.items():
        if chosen and (copy == project.root / chosen or users.path == Path(chosen).resolve()):
            environment = copy
    command = shlex.join(["uv", "sync", "--inexact", *options])
    if project.environment and (removed := project.removed()):
        command = (
            f"{shlex.join(['uv', 'pip', 'uninstall', f'--python={environment}', *removed])} && {command}"
        )
    return Install(
        folder=project.folder,
        advice=shlex.join(["uv", "sync", *options]),
        command=command,
        target=environment,
        variables={"UV_PROJECT_ENVIRONMENT": str(environment), "UV_LINK_MODE": "copy"},
    )


def _with_poetry(project: Project) -> Install:
    advice = shlex.join(["poetry", "install", *map(poetry_option, project.groups())])
    command = f"{_POETRY_LOCK} && {advice} --no-interaction"
    if project.environment and (removed := project.removed()):
        command = f"{_pip(project.environment, 'uninstall', removed)} && {command}"
    return Install(
        folder=project.folder,
        advice=advice,
        command=command,
        target=project.environment or project.folder / ".venv",
        variables=FOR_POETRY,
    )


def poetry_option(group: str) -> str:
    return group.replace("--extra=", "--extras=").replace("--group=", "--with=")


def _with_pip(project: Project) -> Install:
    """With no environment that is the project's own, the packages go into a folder on PYTHONPATH."""
    changed = {change.name for change in project.changes}
    is_constraints = project.file.name.startswith("constraints")
    if is_constraints:
        changed &= project.installed
    if is_constraints or project.file.suffix != ".txt":
        wanted = [each.name + each.wanted for each in project.requirements if each.name in changed]
    else:
        wanted = ["-r", str(project.file.relative_to(project.folder))]

    environment, overlay = project.environment, project.root / OVERLAY
    if environment:
        command = _pip(environment, "install", wanted)
    else:
        command = _pip(None, "install", ["--upgrade", f"--target={overlay}", *wanted])
    installer = ["uv", "pip"] if command.startswith("uv ") else ["pip"]
    return Install(
        folder=project.folder,
        advice=shlex.join([*installer, "install", *wanted]) if wanted else "",
        command=command if wanted else "",
        target=environment or overlay,
    )


def _pip(environment: Path | None, verb: str, arguments: Sequence[str]) -> str:
    """Return a pip command for an environment, or for the Python on the PATH. Either may have no pip."""
    python = str(environment / "bin/python") if environment else shutil.which("python") or "python3"
    if any(Path(python).parent.parent.glob("lib/*/site-packages/pip")):
        pip = [python, "-m", "pip"]
    elif shutil.which("uv"):
        return shlex.join(["uv", "pip", verb, f"--python={python}", *arguments])
    else:
        pip = ["pip3", f"--python={python}"]
    return shlex.join([*pip, verb, *(["--yes"] if verb == "uninstall" else []), *arguments])
