"""Stands in for `sitecustomize`, so it runs before anything of the project's."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

from . import ORDERS, watch


def start() -> None:
    theirs = [folder for folder in sys.path if not Path(folder, __package__).exists()]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", theirs)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
    if watch.is_child():
        _start_in_child()
        return
    from . import in_unittest, trials

    if ORDERS["original"]:
        _prefer_the_copy()
    watch.install()
    trials.prepare()
    in_unittest.report_runs()


def _start_in_child() -> None:
    """Watch in a process that a test has started. It is not the suite, and must not report as it."""
    watch.install()
    watch.follow_children()
    if "allowed" in watch.state:
        from . import fence

        fence.put_up()


def _prefer_the_copy() -> None:
    """Point editable installs of the workspace at its copy, here and in the processes that tests start.

    An environment of the project's own is copied. This is for the others, such as the system's Python.
    """
    moved = [_in_copy(folder) for folder in sys.path]
    folders = [folder for folder in moved if folder not in sys.path]
    sys.path[:] = moved
    for name, finder in sys.modules.copy().items():
        if name.startswith("__editable__"):  # setuptools maps packages one by one
            for package, place in finder.MAPPING.items():
                finder.MAPPING[package] = _in_copy(place)
                if finder.MAPPING[package] != place:
                    folders.append(str(Path(finder.MAPPING[package]).parent))
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([os.environ.get("PYTHONPATH", ""), *folders]))


def _in_copy(place: str) -> str:
    path, original = Path(place).resolve(), Path(ORDERS["original"])
    holders = {path, *path.parents}
    if original not in holders or holders & {Path(sys.prefix).resolve(), Path(ORDERS["root"])}:
        return place
    return str(ORDERS["root"] / path.relative_to(original))
