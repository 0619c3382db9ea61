"""The step that installs Boundline, from the action's own repository, apart from the project's packages."""

import os
import subprocess
import sys
from pathlib import Path

import runner

SOURCE = Path(__file__).resolve().parents[3]


def main() -> int:
    folder = runner.new_folder()
    python = folder / "venv/bin/python"
    pip: list[str | Path] = [python, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    _run("make an environment", [sys.executable, "-I", "-m", "venv", "venv"], folder)
    _run("install Boundline", [*pip, "--constraint", SOURCE / "constraints.txt", SOURCE], folder)
    if packages := os.environ["ACTION_PACKAGES"].strip():
        (folder / "packages.txt").write_text(packages, encoding="utf-8")
        # Without the constraints, a policy can choose its tools' versions. With SOURCE, one that depends
        # on `boundline` never gets a package of that name from an index.
        _run("install the input `packages`", [*pip, SOURCE, "--requirement", "packages.txt"], folder)
    runner.set_output("python", python)
    return 0


def _run(purpose: str, command: list[str | Path], folder: Path) -> None:
    """Run outside the checkout, so that a relative path names no file of the pull request."""
    if subprocess.run(command, cwd=folder).returncode:
        raise runner.ActionError(f"Could not {purpose}. The log above has the cause.")
