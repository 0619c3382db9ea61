"""How often the real small model gets to `proven`: the demo over many seeds, and ten other bugs."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from bugs import BUGS
from support import HUB_ENV

MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
SEEDS = range(1, 21)
NEEDED = 19


def measure(label, folder, *arguments):
    """Run Boundline, print one row, and return whether it ended proven and the seconds that it took."""
    env = {**HUB_ENV, "PATH": os.environ["PATH"], "HOME": str(folder.parent)}
    command = [sys.executable, "-m", "boundline_core", *arguments, "--workspace", str(folder), "--json"]
    began = time.monotonic()
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    seconds, status = time.monotonic() - began, json.loads(done.stdout)
    candidates = len(re.findall(r"Candidate \d+: ", done.stderr))
    verdict = status.get("proof") or status.get("reason") or status["error"]["message"]
    print(f"{label:<20} {verdict:<20} {candidates:>3} candidates {seconds:>5.0f} s", flush=True)
    return status.get("proof") == "proven", seconds


def summarise(title, rows):
    solved = sum(proven for proven, _ in rows)
    print(f"{title}: {solved} of {len(rows)} proven; median {statistics.median(s for _, s in rows):.0f} s\n")
    return solved


def demo(scratch):
    rows = [measure(f"seed {seed}", scratch / f"demo{seed}", "demo", "--seed", str(seed)) for seed in SEEDS]
    return summarise("The demo", rows)


def other_bugs(scratch):
    rows = []
    for name, (source, claims) in BUGS.items():
        folder = scratch / name
        folder.mkdir()
        (folder / "subject.py").write_text(source)
        tests = "".join(f"\n\ndef test_{n}():\n    assert {claim}\n" for n, claim in enumerate(claims))
        (folder / "test_subject.py").write_text(f"from subject import *\n{tests}")
        flags = [
            "--worker",
            "rewrite",
            "--model",
            MODEL,
            "--seed",
            "1",
            "--check",
            f"{sys.executable} -m pytest",
        ]
        rows.append(measure(name, folder, "run", "Make the failing tests pass.", *flags))
    summarise("Other bugs", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        solved = demo(Path(scratch))
        other_bugs(Path(scratch))
    sys.exit(solved < NEEDED)
