"""Putting a question to git, where there may be no repository, or no git."""

import subprocess
from pathlib import Path

from boundline_core.api import Redactor


def git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """What it prints, or None if it fails."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    env = Redactor().child_environment()
    try:
        return subprocess.run(command, cwd=root, env=env, input=stdin, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
