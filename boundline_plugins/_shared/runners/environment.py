"""The project's own environment."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from boundline_core.api import BoundlineError, Check
from boundline_plugins._shared.environments.folders import enclosing_folders
from boundline_plugins._shared.environments.membership import uv_workspace
from boundline_plugins._shared.environments.poetry import uses_poetry
from boundline_plugins._shared.guardians.rule_files import edit_command

CANNOT_START = (126, 127)  # the shell's exit statuses for "not executable" and "not found"
#: In a checkout of a project with no environment of its own: the packages that are installed for it.
OVERLAY = ".venv/overlay"
NO_FOLDER = "There is no folder "  # how the output of a check begins whose `cwd` is missing
_CONFIG = ".boundline/config.toml"


def virtualenv(root: Path) -> Path | None:
    return next((root / name for name in (".venv", "venv") if (root / name / "bin/python").exists()), None)


def nearest_virtualenv(folder: Path, root: Path) -> Path | None:
    """Return the folder's own environment, or else the one that it shares with the folders above it.

    They go up to `root`, and on to the top of its repository.
    """
    inside = [each for each in (folder, *folder.parents) if root in each.parents]
    for each in (*inside, *enclosing_folders(root)):
        if venv := virtualenv(each):
            return venv
        if (each / "uv.lock").exists() or uses_poetry(each):  # a project that has its own, or none yet
            workspace = uv_workspace(each)
            return workspace and virtualenv(workspace)
    return None


def project_variables(root: Path, command: str, cwd: str = "") -> dict[str, str | None]:
    """The changes that make `command` run in the project's environment, and not in Boundline's.

    That is the nearest one to the folder `cwd`.
    """
    if venv := nearest_virtualenv(root / cwd, root):
        return {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"}
    if (root / OVERLAY).is_dir():
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(root / OVERLAY), os.getenv("PYTHONPATH")]))}
    if re.search(r"\b(poetry|uv) run\b", command):  # these would adopt an inherited environment
        return {"VIRTUAL_ENV": None}
    return {}


def require_inside(root: Path, checks: Iterable[Check]) -> None:
    """Raise if a link leads a check's `cwd` out of the tree, where it would judge other files."""
    for check in checks:
        if not Path(os.path.realpath(root / check.cwd)).is_relative_to(root.resolve()):
            raise bad_cwd(check.line, "is a link out of the workspace")


def bad_cwd(line: str, problem: str) -> BoundlineError:
    return BoundlineError(
        f"The check `{line}` cannot start: its `cwd` {problem}. Correct that under `checks` in {_CONFIG}.",
        code="check_cannot_start",
        next_command=edit_command(_CONFIG),
    )


def missing_program(root: Path, command: str, cwd: str = "") -> str | None:
    """The program that `command` begins with, if it is plainly not there."""
    try:
        words = [word for word in shlex.split(command) if not re.match(r"\w+=", word)]
    except ValueError:
        return None
    if not words or not re.fullmatch(r"[\w./ +-]+", words[0]):
        return None
    program = str(root / cwd / words[0]) if "/" in words[0] else words[0]
    if shutil.which(program, path=project_variables(root, command, cwd).get("PATH")):
        return None
    kind = subprocess.run(["bash", "-c", 'type -t -- "$0"', program], env={}, capture_output=True).stdout
    return None if kind.strip() in (b"builtin", b"keyword") else words[0]
