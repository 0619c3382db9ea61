"""Noticing that the tests imported something else in the place of the project's source."""

import os
import posixpath
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from boundline_core.api import Invocation
from boundline_plugins._shared.runners.reports import is_older, own_path
from boundline_plugins.runners.python.sides import is_test

_NOT_SOURCE = {"build", "dist", "node_modules", "site-packages", "target", "__pycache__"}
_MANIFESTS = {"pyproject.toml", "setup.py", "setup.cfg"}


def find_copies(modules: Collection[tuple[str, str]], invocation: Invocation) -> dict[str, str]:
    """The project's files in whose place an installed, built or original file with other bytes was loaded."""
    root, original = invocation.root, invocation.copy_of
    homes, copies, ran, ignored = _homes(root), {}, set(), {}
    names = root.name, (original or root).name
    for name, location in sorted(modules):
        top = name.partition(".")[0]
        if top not in homes and not any(each in location for each in names):  # pathlib is slow, so first
            continue
        loaded = Path(location)
        if not (top in homes or loaded.is_relative_to(root) or loaded.is_relative_to(original or root)):
            continue
        stem = name.replace(".", "/") + ("/__init__" if loaded.name.startswith("__init__.") else "")
        if own := own_path(loaded, root):
            if own in invocation.files:
                ran.add(own)
            elif _is_source(loaded, root):
                ignored[stem] = loaded
        elif loaded.suffix != ".py" or not loaded.is_file():
            continue
        elif original and (path := own_path(loaded, original)) and _is_source(loaded, original):
            if not (root / path).is_file() or (root / path).read_bytes() != loaded.read_bytes():
                copies[path] = location
        elif top not in sys.stdlib_module_names:
            for folder in homes.get(top, ()):
                file = folder / f"{stem}.py"
                if file.is_file() and file.read_bytes() != loaded.read_bytes():
                    copies[file.relative_to(root).as_posix()] = location
    copies |= _stale_builds(ignored, invocation)
    return {path: location for path, location in copies.items() if path not in ran}


def _stale_builds(ignored: Mapping[str, Path], invocation: Invocation) -> dict[str, str]:
    """Find the source of each ignored module that was loaded, wherever it lies, if that has changed since."""
    if not ignored:
        return {}
    folders = {invocation.root / folder for folder in set(map(posixpath.dirname, invocation.files))}
    # One that lies among the project's own files is local settings, and no build.
    ignored = {
        name: file for name, file in ignored.items() if file.suffix != ".py" or file.parent not in folders
    }
    stale = {}
    for path in invocation.files:
        stem, suffix = posixpath.splitext(path)
        names = stem.split("/") if suffix in (".py", ".pyx") else []
        for start in range(len(names)):
            built = ignored.get("/".join(names[start:]))
            in_package = "/".join([*names[:start], "__init__.py"]) in invocation.files
            if built and not in_package and _differs(built, path, invocation):
                stale[path] = str(built)
    return stale


def _differs(built: Path, path: str, invocation: Invocation) -> bool:
    if built.suffix == ".py" and built.is_file():
        source = invocation.root / path
        return source.is_file() and source.read_bytes() != built.read_bytes()
    binary_or_archive = next(place for place in (built, *built.parents) if place.exists())
    return is_older(binary_or_archive, path, invocation)


def _is_source(file: Path, root: Path) -> bool:
    """Not part of an interpreter that lives in the workspace."""
    return not any(folder.name.startswith("python3") for folder in file.resolve().relative_to(root).parents)


def _homes(root: Path) -> dict[str, list[Path]]:
    """For each top-level name, the project's folders from which it could be installed."""
    homes, projects = defaultdict(list), {root}
    for place, folders, files in os.walk(root):
        folder = Path(place)
        if folder != root and {"__init__.py", "pyvenv.cfg", "conda-meta"} & {*files, *folders}:
            folders.clear()
            continue
        if _MANIFESTS.intersection(files):
            projects.add(folder)
        folders[:] = [
            name for name in folders if name[0] != "." and name not in _NOT_SOURCE and not is_test(f"{name}/")
        ]
        # Far from a manifest, a lone file is more likely a script that shares a library's name.
        near = folder in projects or folder.parent in projects
        for name in [*folders, *(file[:-3] for file in files if near and file.endswith(".py"))]:
            homes[name].append(folder)
    return homes
