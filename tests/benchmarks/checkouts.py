"""What a checkout and a landing cost on Django with an environment, and on ten times as many files."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from releases import download
from scale import DJANGO, report, seconds

from boundline_core.testing import Project

ENVIRONMENT_FILES, LANDED_FILES, FIRST_ROUNDS, REUSED_ROUNDS = 25_000, 10, 3, 5
#: The command line, which notes how long it takes to make its checkout and to land.
TIMED = """
import json, sys, time
from boundline_core.checkout.checkout import Checkout
from boundline_core.cli import main
from boundline_core.sessions import runs
from boundline_core.workflow.landing import Landing

def timed(name, function):
    def timing(*arguments, **options):
        began = time.perf_counter()
        result = function(*arguments, **options)
        print(json.dumps([name, time.perf_counter() - began]), file=notes, flush=True)
        return result
    return timing

notes = open(sys.argv[1], "w")
runs.sync, Landing.attempt = timed("checkout", runs.sync), timed("landing", Landing.attempt)
Checkout.update_copy = timed("copying", Checkout.update_copy)
sys.exit(main(sys.argv[2:]))
"""


def make_project(folder, source, copies):
    """The environment is a real one, filled with copies of Django's package under other names."""
    folder.mkdir()
    project = Project(folder)
    for number in range(copies):
        shutil.copytree(source, project.root / f"django{number}", symlinks=True)
    venv.create(project.root / ".venv", symlinks=True)
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    files = sorted(file for file in (source / "django").rglob("*") if file.is_file())
    files = [file for file in files if "locale" not in file.parts]  # no real one has a folder for each file
    for number, file in zip(range(ENVIRONMENT_FILES * copies), itertools.cycle(files)):
        target = packages / f"package{number // len(files)}" / file.relative_to(source / "django")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    project.write({".gitignore": ".venv/\n", ".boundline/config.toml": 'disable = ["context_sources.code"]'})
    project.git("config", "gc.auto", "0")
    project.commit()
    return project


def settle(project):
    """Leave no writes waiting, and no file so new that its timestamps are not trusted."""
    os.sync()
    time.sleep(2)
    project.git("status")


def copy_seconds(project):
    """Time `cp -a` of the files that a checkout copies, so without git's objects."""
    (target := project.home / "copy").mkdir()
    files = [file for file in project.root.iterdir() if file.name not in (".git", ".boundline")]
    settle(project)
    taken = seconds(lambda: subprocess.run(["cp", "-a", *files, target], check=True))
    return taken, target


def run(project):
    """Land an edit to ten files. Return the seconds of each part, and of `git status`."""
    word, files = os.urandom(4).hex(), sorted(project.root.glob("django0/django/*/__init__.py"))
    edited = [str(file.relative_to(project.root)) for file in files[:LANDED_FILES]]
    worker = f"--worker=command:for file in {' '.join(edited)}; do echo '# {word}' >> $file; done"
    flags = worker, f"--check=git grep -q {word} django0/django", "--planner=direct"
    settle(project)
    git = statistics.median(seconds(lambda: project.git("status", "--porcelain")) for _ in range(5))
    command = [sys.executable, "-P", "-c", TIMED, project.home / "notes", "run", "Add a word", *flags]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(map(json.loads, (project.home / "notes").read_text().splitlines())) | {"git": git}


def put_aside(project, *folders):
    """Move these away. Deleting them now would slow down the next copy."""
    for folder in folders:
        if folder.exists():
            folder.rename(project.home / f"aside-{os.urandom(4).hex()}")


def measure(project, first_rounds):
    """Return the median seconds of each thing that is timed."""
    rounds = {"cp": [], "first": [], "copying": []}
    for _ in range(first_rounds):
        state = [path for path in project.root.glob(".boundline/*") if path.name != "config.toml"]
        put_aside(project, project.home / ".cache", *state)
        taken, copy = copy_seconds(project)
        put_aside(project, copy)
        rounds["cp"].append(taken)
        first = run(project)
        rounds["first"].append(first["checkout"])
        rounds["copying"].append(first["copying"])
    later = [run(project) for _ in range(REUSED_ROUNDS)]
    rounds |= {name: [each[name] for each in later] for name in ("checkout", "landing", "git")}
    return {name: statistics.median(values) for name, values in rounds.items()}


def report_all(one, ten):
    print(f"cp -a takes {one['cp']:.2f} s and {ten['cp']:.1f} s; git status takes {one['git'] * 1000:.0f} ms")
    print(f"Without the workspace's first checkpoint, the first checkout takes {one['copying']:.2f} s")
    met = [
        report("the first checkout / cp -a", one["first"] / one["cp"], 1.5, f"{one['first']:.2f} s"),
        report("a reused checkout / cp -a", one["checkout"] / one["cp"], 0.2, f"{one['checkout']:.2f} s"),
        report("landing ten files / git status", one["landing"] / one["git"], 3, f"{one['landing']:.3f} s"),
    ]
    for key, what in (
        ("first", "the first checkout"),
        ("checkout", "a reused checkout"),
        ("landing", "landing"),
    ):
        met.append(report(f"{what}, ten times the files / one", ten[key] / one[key], 12, f"{ten[key]:.2f} s"))
    return not all(met)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        source = download(*DJANGO, folder)
        one = measure(make_project(folder / "one", source, 1), FIRST_ROUNDS)
        ten = measure(make_project(folder / "ten", source, 10), 1)
        return report_all(one, ten)  # before the clean-up, which takes minutes


if __name__ == "__main__":
    sys.exit(main())
