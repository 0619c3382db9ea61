"""The command line that runs one test, the way the check ran it."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boundline_core.api import Invocation

_ASSIGNMENTS = re.compile(r"""(\w+=([^\s'"`();&|]|'[^']*'|"[^"]*")*[ \t]+(?![;&|]))*""")


def command_for(test: str, path: str | None, start: Mapping[str, Any], invocation: Invocation) -> str:
    """To be run in the workspace. `start` is the probe's account of the runner's process."""
    cwd, root = Path(start["cwd"]), invocation.root

    def local(place: str | Path) -> str:
        for folder in filter(None, (root, invocation.copy_of)):
            if Path(place).is_relative_to(folder):
                return os.path.relpath(root / Path(place).relative_to(folder), cwd)
        return str(place)

    search = [local(folder) for folder in start["path"]]
    if start["arguments"][1] == "pytest":
        file, separator, name = test.partition("::")
        test = os.path.relpath(Path(start["base"], file), cwd) + separator + name
    elif path is None and "." in test:
        return invocation.check.line  # a doctest, which unittest cannot load by name
    elif path and (top := _import_root(test, root / path)) != cwd:
        search.insert(0, local(top))

    python = _interpreter(local(start["python"]), invocation.check.command)
    assignments = _ASSIGNMENTS.match(invocation.check.command)
    written = assignments[0] if assignments else ""
    variables = {"PYTHONPATH": os.pathsep.join(search), "DJANGO_SETTINGS_MODULE": start["settings"]}
    needed = {name: value for name, value in variables.items() if value and value != os.environ.get(name)}
    command = (
        re.sub(rf"\b({'|'.join(variables)})=[^\s'\"]*\s+", "", written)
        + "".join(f"{name}={shlex.quote(value)} " for name, value in needed.items())
        + shlex.join([*python, *start["arguments"], test])
    )
    return command if cwd == root else f"(cd {shlex.quote(os.path.relpath(cwd, root))} && {command})"


def _interpreter(python: str, check: str) -> list[str]:
    """Return the words that start it. They suit an environment outside the project, and also its copy."""
    path = Path(python)
    if path.is_absolute() and re.search(r"\bpoetry run\b", check):
        return ["poetry", "run", "python"]
    if path.is_absolute() and Path(shutil.which(path.name) or "").parts[-3:] == path.parts[-3:]:
        return [path.name]
    return [python]


def _import_root(test: str, file: Path) -> Path:
    """The folder that a dotted id starts from."""
    module, names = file.parent if file.stem == "__init__" else file.with_suffix(""), test.split(".")
    depths = (n for n in range(len(names), 0, -1) if module.parts[-n:] == tuple(names[:n]))
    return module.parents[next(depths, 1) - 1]
