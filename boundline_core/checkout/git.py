"""The one way to run git."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL, PIPE

from boundline_core.system.secrets.redactor import Redactor


def _idle() -> None:
    """The default for `meanwhile`, which is other work to do while git is busy."""


def run_git(
    folder: Path, *arguments: str, meanwhile: Callable[[], None] = _idle
) -> subprocess.CompletedProcess[bytes]:
    env = Redactor().child_environment()
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    with subprocess.Popen(command, cwd=folder, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as git:
        meanwhile()
        output = git.communicate()
    return subprocess.CompletedProcess(command, git.returncode, *output)
