"""A whole run on sqlparse, around a worker that takes no time, beside its checks."""

import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from releases import download

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import PYTEST, events

from boundline_core.testing import Project

TARGET, ROUNDS = 1.5, 7
FILE, RIGHT, WRONG = "sqlparse/utils.py", "val = val[1:-1]", "val = val[1:]"
GOAL = "A quoted name keeps its closing quote"


def seconds(project, *command, status=0):
    began = time.perf_counter()
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return time.perf_counter() - began


def broken(folder, release):
    """A fresh clone each time: with no bytecode, no checkpoint and no index."""
    folder.mkdir()
    project = Project(folder)
    shutil.copytree(release, project.root, dirs_exist_ok=True)
    (project.home / "fixed").write_text(text := project.read(FILE))
    project.write({FILE: text.replace(RIGHT, WRONG)})
    project.commit()
    return project


def whole_run(project):
    """Its seconds, those from each check's start to its end, and the tests that fail without the fix."""
    flags = [f"--worker=command:cp ~/fixed {FILE}", f"--check={PYTEST}", "--require=proven"]
    taken = seconds(project, "boundline", "run", GOAL, *flags)
    marks = [each["time"] for each in events(project) if each["summary"].startswith(f"$ {PYTEST}")]
    times = [datetime.fromisoformat(mark).timestamp() for mark in marks]
    assert len(times) == 2 * 4, "by_hand() must run what the run ran"
    failing = project.boundline("status", "--json").json["proven_by"]
    return taken, sum(times[1::2]) - sum(times[::2]), failing


def by_hand(project, failing):
    """What that run ran: the suite, the suite after the fix, and the failing tests twice without it."""
    pytest = shlex.split(PYTEST)
    before = sum(seconds(project, *pytest, *tests, status=1) for tests in ([], failing, failing))
    shutil.copy(project.home / "fixed", project.root / FILE)
    return before + seconds(project, *pytest)


def main():
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        release = download("sqlparse", "0.6.1", Path(folder))
        for number in range(ROUNDS):
            run, checks, failing = whole_run(broken(Path(folder, f"run{number}"), release))
            rounds.append((run, checks, by_hand(broken(Path(folder, f"hand{number}"), release), failing)))
    runs, *others = zip(*rounds, strict=True)
    print(f"A whole run takes {statistics.median(runs):.2f} s. The target for the first ratio is {TARGET}.")
    medians = []
    for name, times in zip(("The checks that it ran", "The same by hand"), others, strict=True):
        ratios = sorted(run / checks for run, checks in zip(runs, times, strict=True))
        medians.append(statistics.median(ratios))
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"{name:<24}{statistics.median(times):>6.2f} s  {medians[-1]:.2f}x ({spread})")
    return medians[0] > TARGET


if __name__ == "__main__":
    sys.exit(main())
