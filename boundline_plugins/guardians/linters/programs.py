"""Finding a tool in the project's environment, and telling its version without starting it."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from boundline_plugins._shared.runners.environment import project_variables, virtualenv
from boundline_plugins.guardians.linters.tools import Tool, Unusable

_PACKAGE_LISTS = ("", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


class Program(NamedTuple):
    words: tuple[str, ...]  # that start it, given `env`
    typed: tuple[str, ...]  # what a person types for it in its folder
    env: Mapping[str, str | None]
    stamp: object  # changes with any upgrade of it or its plugins; None if that cannot be seen


def find(tool: Tool, root: Path, home: str) -> Program:
    folders = [root / folder for folder in (Path(home), *Path(home).parents)]
    venv = next(filter(None, map(virtualenv, folders)), None)
    modules = [folder / "node_modules" for folder in folders]
    own = [*([venv / "bin"] if venv else []), *(folder / ".bin" for folder in modules)]
    path = os.pathsep.join([*map(str, own), os.environ.get("PATH", os.defpath)])
    env = {
        **(project_variables(venv.parent, tool.name) if venv else {}),
        "PATH": path,
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    found = shutil.which(tool.name, path=path)
    is_own = found is not None and Path(found).parent in own
    if tool.bundled and not is_own:
        if not (spec := importlib.util.find_spec(tool.name)) or not spec.origin:
            raise Unusable("is not installed")
        words = (sys.executable, "-P", "-m", tool.name)
        return Program(words, (tool.name,) if found else words, env, list(_stamps(Path(spec.origin))))
    if found is None:
        raise Unusable("is not installed in the project's environment")
    real = Path(found).resolve()
    prefixes = [real.parent.parent, venv] if venv else [real.parent.parent]
    watched = [
        real,
        real.parent.parent / "package.json",
        *(folder / name for folder in modules for name in _PACKAGE_LISTS),
        *(site for prefix in prefixes for site in prefix.glob("lib/*/site-packages")),
    ]
    stamp = None if real.parent.name == "shims" else list(_stamps(*watched))
    return Program((tool.name,), (os.path.relpath(found, root / home) if is_own else tool.name,), env, stamp)


def _stamps(*paths: Path) -> Iterator[tuple[int, int, int]]:
    for path in paths:
        if path.exists():
            status = path.stat()
            yield status.st_ino, status.st_size, status.st_ctime_ns
