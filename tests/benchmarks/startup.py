"""How long the reading commands take to start, as a multiple of `python -c pass`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BOUNDLINE = str(Path(sys.executable).with_name("boundline"))
TARGET, ROUNDS = 8, 41


def seconds(command, folder):
    env = {"PATH": os.environ["PATH"], "HOME": folder}
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - began


def main():
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "status": [BOUNDLINE, "status"],
        "next": [BOUNDLINE, "next"],
    }
    with tempfile.TemporaryDirectory() as folder:
        seconds([BOUNDLINE, "demo", ".", "--recorded"], folder)  # a finished session to report on
        rounds = [[seconds(command, folder) for command in commands.values()] for _ in range(ROUNDS)]
    medians = dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    bare = medians["python -c pass"]
    for name, median in medians.items():
        print(f"{name:<16} {median * 1000:>5.0f} ms  {median / bare:>4.1f}x")
    print(f"The target is {TARGET}x.")
    return max(medians.values()) > TARGET * bare


if __name__ == "__main__":
    sys.exit(main())
