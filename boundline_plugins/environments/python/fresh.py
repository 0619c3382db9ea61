"""Giving each Python project of a new clone a `.venv`, with the project and what its tests need."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from boundline_core.api import Install
from boundline_plugins._shared.environments.documents import read_text, read_toml, strings, table_at, value_at
from boundline_plugins._shared.environments.poetry import uses_poetry
from boundline_plugins._shared.environments.projects import is_aside, projects_to_install
from boundline_plugins._shared.runners.packages.languages import PYTHON
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.paths import reader
from boundline_plugins.environments.python import needs
from boundline_plugins.environments.python.installers import FOR_POETRY, poetry_option

_Commands = list[list[str]]

_PIP = [".venv/bin/python", "-m", "pip", "install"]
#: Each of these could lead an installer to another environment than the project's `.venv`.
_VARIABLES: Mapping[str, str | None] = {
    **FOR_POETRY,
    **dict.fromkeys(("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "UV_SYSTEM_PYTHON")),
    **dict.fromkeys(("UV_PROJECT", "UV_WORKING_DIR", "PDM_PROJECT", "PDM_PYTHON", "PIPENV_PIPFILE")),
    **dict.fromkeys(
        ("PDM_IGNORE_ACTIVE_VENV", "PDM_USE_VENV", "PDM_VENV_IN_PROJECT", "PDM_VENV_WITH_PIP"), "1"
    ),
    **dict.fromkeys(("PIPENV_IGNORE_VIRTUALENVS", "PIPENV_VENV_IN_PROJECT"), "1"),
    "PIP_USER": "0",
    "UV_PROJECT_ENVIRONMENT": ".venv",
    "POETRY_KEYRING_ENABLED": "false",  # a locked keyring would wait for a password
}


def installs(root: Path, files: Sequence[str]) -> Iterator[Install]:
    packages = Packages(files, reader(root))
    projects = list(projects_to_install(packages, PYTHON))
    top = packages.owner("", PYTHON)
    if not top.is_declared and needs.files_in(root):  # such as a `requirements-dev.txt` alone
        projects.insert(0, top)
    for project in projects:
        folder = root / project.folder
        if project.manifest.is_empty and not (packages.has_tests(project) or needs.files_in(folder)):
            continue  # its manifest only holds the settings of tools
        command = " && ".join(map(shlex.join, _commands(root, project, packages)))
        yield Install(
            folder=folder, advice=command, command=command, target=folder / ".venv", variables=_VARIABLES
        )


def _commands(root: Path, project: Package, packages: Packages) -> _Commands:
    """pytest is added wherever it is not declared, as the check may be pytest whatever the tests are."""
    folder = root / project.folder
    uv = table_at(read_toml(folder / "pyproject.toml"), "tool", "uv")
    if (folder / "uv.lock").exists() or "workspace" in uv or "sources" in uv:
        members = [root / each.folder for each in packages.members(project) if not is_aside(each)]
        return _with_uv(folder, members, is_workspace="workspace" in uv)
    if uses_poetry(folder):
        return _with_poetry(folder, project.manifest.name)
    if (folder / "pdm.lock").exists():
        return _with_pdm(folder)
    if (folder / "Pipfile").exists():
        return _with_pipenv(folder)
    used = packages.with_dependencies([project]) - {project}
    siblings = [root / each.folder for each in used if each.language is PYTHON and not is_aside(each)]
    return _with_pip(folder, sorted(filter(_is_installable, siblings)))


def _with_uv(folder: Path, members: Sequence[Path], *, is_workspace: bool) -> _Commands:
    options = ["--frozen"] if (folder / "uv.lock").exists() else []
    if is_workspace:
        options.append("--all-packages")
    wanted = []
    for groups in map(needs.groups_in, (folder, *members)):
        chosen = needs.for_tests(groups)
        options += chosen
        wanted += [each for group in ("", *chosen) for each in groups[group]]
    pytest = [] if needs.has_pytest(wanted) else [["uv", "pip", "install", "--python=.venv", "pytest"]]
    return [["uv", "sync", *dict.fromkeys(options)], *pytest]


def _with_poetry(folder: Path, name: str) -> _Commands:
    groups = needs.groups_in(folder)
    chosen = needs.for_tests(groups)
    command = ["poetry", "install", "--no-interaction", *map(poetry_option, chosen)]
    if not _has_poetry_package(folder, name):
        command.append("--no-root")
    return [command, *_pytest_unless_in(groups, chosen)]


def _has_poetry_package(folder: Path, name: str) -> bool:
    """Return whether there is a package to install. Poetry 2 fails on an application that has none."""
    document, module = read_toml(folder / "pyproject.toml"), name.replace("-", "_")
    backend = str(value_at(document, "build-system", "build-backend") or "poetry")
    places = (folder / top / f"{module}{suffix}" for top in ("", "src") for suffix in ("", ".py"))
    is_listed = bool(value_at(document, "tool", "poetry", "packages"))
    return is_listed or "poetry" not in backend or any(place.exists() for place in places)


def _with_pdm(folder: Path) -> _Commands:
    """PDM installs the groups for development unasked, and refuses one that is not locked."""
    lock = read_toml(folder / "pdm.lock")
    locked = strings(value_at(lock, "metadata", "groups"))
    names = [group.partition("=")[2] for group in needs.for_tests(needs.groups_in(folder))]
    command = ["pdm", "sync", *(f"--group={name}" for name in dict.fromkeys(names) if name in locked)]
    is_locked = '\nname = "pytest"' in read_text(folder / "pdm.lock")
    return [command] if is_locked else [command, [*_PIP, "pytest"]]


def _with_pipenv(folder: Path) -> _Commands:
    verb = ["sync"] if (folder / "Pipfile.lock").exists() else ["install", "--skip-lock"]
    pipfile = read_toml(folder / "Pipfile")
    is_declared = "pytest" in table_at(pipfile, "packages") | table_at(pipfile, "dev-packages")
    return [["pipenv", *verb, "--dev"], *([] if is_declared else [[*_PIP, "pytest"]])]


def _with_pip(folder: Path, siblings: Sequence[Path]) -> _Commands:
    """Each file gets a call of its own, as pip wants hashes for all that it installs or for none.

    The repository's own `siblings` come first, so that pip fetches no namesake from an index.
    """
    files = needs.files_in(folder)
    groups = needs.groups_in(folder) | files
    chosen = list(dict.fromkeys([*needs.for_running(files), *needs.for_tests(groups)]))
    arguments = []
    extras = [group for group in chosen if group.startswith("--extra=")]
    if _is_installable(folder):
        names = ",".join(extra.removeprefix("--extra=") for extra in extras)
        arguments += ["-e", f".[{names}]" if names else "."]
    else:
        arguments += [each.name + each.wanted for group in ("", *extras) for each in groups[group]]
    if not needs.has_pytest(each for group in chosen for each in groups[group]):
        added = needs.of_task_runners(folder)
        arguments += [each.name + each.wanted for each in added]
        groups[""] += added

    commands = [["python3", "-m", "venv", ".venv"]]
    if options := [group for group in chosen if group.startswith("--group=")]:
        commands.append([*_PIP, "pip>=25.1"])  # the first that knows dependency groups
    if paths := [os.path.relpath(each, folder) for each in siblings]:
        commands.append([*_PIP, *(f"--editable={'' if path[:2] == '..' else './'}{path}" for path in paths)])
    commands += [[*_PIP, "-r", group] for group in chosen if group in files]
    if arguments or options:
        commands.append([*_PIP, *arguments, *options])
    return [*commands, *_pytest_unless_in(groups, chosen)]


def _is_installable(folder: Path) -> bool:
    """Return False for an application that only lists what it needs, on which a build would fail."""
    document = read_toml(folder / "pyproject.toml")
    is_laid_out = (folder / "src").is_dir() or bool(value_at(document, "tool", "setuptools"))
    is_built = "build-system" in document or ("project" in document and is_laid_out)
    return is_built or "setup(" in read_text(folder / "setup.py")


def _pytest_unless_in(groups: needs.Groups, chosen: Sequence[str]) -> _Commands:
    wanted = (each for group in ("", *chosen) for each in groups[group])
    return [] if needs.has_pytest(wanted) else [[*_PIP, "pytest"]]
