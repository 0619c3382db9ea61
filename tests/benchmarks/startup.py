"""How long the reading commands take to start, as a multiple of `python -c pass`."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from policies import extend_policy

from boundline_core.testing import Project

BOUNDLINE = str(Path(sys.executable).with_name("boundline"))
TARGETS, ROUNDS = {"status": 8, "status with a policy": 8, "next": 8, "--help": 14}, 41


def seconds(command, project):
    began = time.perf_counter()
    subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)
    return time.perf_counter() - began


def finished(folder):
    """Return a project with a finished session to report on."""
    project = Project(Path(folder))
    shutil.rmtree(project.root / ".git")  # the demo wants an empty folder
    seconds([BOUNDLINE, "demo", ".", "--recorded"], project)
    return project


def main():
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        plain, governed = finished(one), finished(other)
        extend_policy(governed)
        commands = {name: ([BOUNDLINE, name], plain) for name in TARGETS}
        commands["status with a policy"] = [BOUNDLINE, "status"], governed
        commands["bare"] = [sys.executable, "-c", "pass"], plain
        rounds = [[seconds(*command) for command in commands.values()] for _ in range(ROUNDS)]
    medians = dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    ratios = {name: medians[name] / medians["bare"] for name in TARGETS}
    for name, ratio in ratios.items():
        print(f"{name:<20} {medians[name] * 1000:>5.0f} ms  {ratio:>4.1f}x (target {TARGETS[name]})")
    return any(ratio > TARGETS[name] for name, ratio in ratios.items())


if __name__ == "__main__":
    sys.exit(main())
