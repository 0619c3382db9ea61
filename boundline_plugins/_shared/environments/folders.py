"""Finding the folders that a tool has made."""

# ruff: noqa: PTH110, PTH112, PTH113 - pathlib raises in a folder that is another user's

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from boundline_core.api import EnvironmentFolder

Copies = Mapping[Path, EnvironmentFolder]  # a checkout's environments, each with the one that it copies

_NEVER_SEARCHED = ("node_modules", "__pycache__", "site-packages")
_MOST_ENTRIES = 50  # a folder with more than this holds data, and no environments


def folder_at(path: Path) -> EnvironmentFolder:
    """Return the folder that `path` leads to, with the other names that it goes by."""
    real, names = path.resolve(), [path]
    if path.is_symlink():  # the link itself is copied, and must then lead to the folder's copy
        names = [Path(os.path.normpath(path.parent / path.readlink()))]
    return EnvironmentFolder(path=real, aliases=tuple(name for name in names if name != real))


def marked_folders(ignored: Iterable[Path], *markers: str, depth: int) -> Iterator[Path]:
    """Yield the folders that hold one of the `markers`, down to `depth` levels inside the ignored ones."""
    for path in ignored:
        if path.name in markers:  # git lists its contents if a folder has ignore rules of its own
            yield path.parent
        elif os.path.isdir(path):
            yield from _search(path, markers, depth)


def _search(folder: Path, markers: tuple[str, ...], depth: int) -> Iterator[Path]:
    if any(os.path.exists(folder / marker) for marker in markers):
        yield folder
    elif depth and folder.name not in _NEVER_SEARCHED and not folder.is_symlink():
        for inner in subfolders(folder, most=_MOST_ENTRIES):
            yield from _search(inner, markers, depth - 1)


def subfolders(folder: Path, most: int) -> list[Path]:
    """Return the folders in a folder, or none if it cannot be read or has more than `most` entries."""
    found = []
    try:
        with os.scandir(folder) as entries:
            for number, entry in enumerate(entries):
                if number >= most:
                    return []
                if entry.is_dir():
                    found.append(Path(entry))
    except OSError:
        return []
    return sorted(found)


def enclosing_folders(workspace: Path) -> list[Path]:
    """Return the workspace, and the folders above it in its repository."""
    folders = [workspace, *workspace.parents]
    for count, folder in enumerate(folders, start=1):
        if os.path.exists(folder / ".git"):
            return folders[:count]
    return [workspace]


def projects_with(name: str, workspace: Path) -> list[Path]:
    """Return the folders that hold a file of this name: around the workspace, and two levels inside it."""
    folders, level = enclosing_folders(workspace), [workspace]
    for _ in range(2):
        inner = [folder for outer in level for folder in subfolders(outer, most=1000)]
        level = [folder for folder in inner if folder.name[0] != "." and folder.name not in _NEVER_SEARCHED]
        folders += level
    return [folder for folder in folders if os.path.isfile(folder / name)]


def nearest_with(names: Sequence[str], folder: Path, root: Path) -> Path | None:
    """Return the nearest file with one of these names, in `folder` or above it in `root`'s repository."""
    inside = [each for each in (folder, *folder.parents) if root in each.parents]
    files = (each / name for each in (*inside, *enclosing_folders(root)) for name in names)
    return next(filter(os.path.exists, files), None)
