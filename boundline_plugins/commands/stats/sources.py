"""What the paths given to `stats` hold: workspaces, and saved results of `check`."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import attrs

from boundline_core.api import FOLDER, BoundlineError
from boundline_plugins._shared.git.names import folder_name, path_at_host
from boundline_plugins._shared.git.repository import repository


@attrs.define
class Sources:
    """Each comes once, however many of the paths lead to it."""

    workspaces: list[Path] = attrs.Factory(list)
    files: dict[Path, Path] = attrs.Factory(dict)  # each real path, with the way that the user knows it
    named: set[Path] = attrs.Factory(set)  # the files that were not merely found in a folder


def find_sources(paths: Iterable[str]) -> Sources:
    sources = Sources()
    for path in map(Path, paths):
        if os.path.isdir(path):  # noqa: PTH112 (it never raises)
            workspaces, files = _search(path)
            if not (workspaces or files):
                raise refusal(f"{path} holds no workspace, and no saved result of `check`.")
        else:
            workspaces, files = [], [path]
            sources.named.add(path)
        sources.workspaces += [each for each in workspaces if each not in sources.workspaces]
        sources.files |= {Path(os.path.realpath(file)): file for file in files}
    return sources


def _search(top: Path) -> tuple[list[Path], list[Path]]:
    """Return the workspaces at or under a folder, and the JSON files that lie in none of them."""
    workspaces, files = [], []
    for folder, subfolders, names in os.walk(top):
        if FOLDER in subfolders:
            workspaces.append(Path(folder).resolve())
            subfolders.clear()
        else:
            files += [Path(folder, name) for name in sorted(names) if name.lower().endswith(".json")]
            subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "node_modules")
    return workspaces, files


def name_of(location: str) -> str:
    """Return the name that the results of `check` give the repository at this path or URL."""
    if os.path.isdir(location):  # noqa: PTH112
        with contextlib.suppress(BoundlineError), repository(Path(location), None) as git:
            return git.name()
    return path_at_host(location) or folder_name(location)


def refusal(problem: str) -> BoundlineError:
    return BoundlineError(
        problem, code="input_invalid", next_command="boundline check --output json=result.json"
    )
