"""How long the reading commands take to start, as a multiple of `python -c pass`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BOUNDLINE = str(Path(sys.executable).with_name("boundline"))
TARGETS, ROUNDS = {"status": 8, "next": 8, "--help": 14}, 41


def seconds(command, folder):
    env = {"PATH": os.environ["PATH"], "HOME": folder}
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - began


def main():
    commands = {"bare": [sys.executable, "-c", "pass"], **{name: [BOUNDLINE, name] for name in TARGETS}}
    with tempfile.TemporaryDirectory() as folder:
        seconds([BOUNDLINE, "demo", ".", "--recorded"], folder)  # a finished session to report on
        rounds = [[seconds(command, folder) for command in commands.values()] for _ in range(ROUNDS)]
    medians = dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    ratios = {name: medians[name] / medians["bare"] for name in TARGETS}
    for name, ratio in ratios.items():
        print(f"{name:<8} {medians[name] * 1000:>5.0f} ms  {ratio:>4.1f}x (target {TARGETS[name]})")
    return any(ratio > TARGETS[name] for name, ratio in ratios.items())


if __name__ == "__main__":
    sys.exit(main())
