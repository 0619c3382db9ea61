"""What a fix with a new test costs, in plain runs of a suite that takes over 10 s.

Two faults that its tests miss are planted in more-itertools. In each round a worker that takes no time
fixes one and then the other. CPU time includes all child processes.
"""

import argparse
import json
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from releases import download

from boundline_core.testing import Project

RELEASE, PYTEST = ("more-itertools", "11.2.1"), "pytest==9.2.0"
CHECK = ".venv/bin/python -m pytest -q"
FIRST, NEXT, WAIT = "A fix with a new test", "The same, after a passing run", "The wait after the worker"
TARGETS = {FIRST: 2.3, NEXT: 1.3, WAIT: 1.3}
COUNT_STARTS = """\
def pytest_sessionstart():
    with open({log!r}, "a") as log:
        log.write(".")
"""


class Fix(NamedTuple):
    goal: str
    source: str
    right: str
    wrong: str
    tests: str
    neighbour: str  # the new test goes above this line
    test: str


FIXES = [
    Fix(
        goal="first() refuses None as its default",
        source="more_itertools/more.py",
        right="        return item\n    if default is _marker:\n",
        wrong="        return item\n    if default is _marker or default is None:\n",
        tests="tests/test_more.py",
        neighbour="    def test_default(self):\n        self.assertEqual(mi.first([], 'boo'), 'boo')\n",
        test="    def test_default_none(self):\n        self.assertIsNone(mi.first([], None))\n\n",
    ),
    Fix(
        goal="nth() gives the default for an item that is None",
        source="more_itertools/recipes.py",
        right="    return next(islice(iterable, n, None), default)\n",
        wrong="    item = next(islice(iterable, n, None), None)\n"
        "    return default if item is None else item\n",
        tests="tests/test_recipes.py",
        neighbour="    def test_negative_item_raises(self):\n",
        test="    def test_none_item(self):\n        self.assertIsNone(mi.nth([1, None], 1, 'zebra'))\n\n",
    ),
]


class Seconds(NamedTuple):
    cpu: float
    elapsed: float

    def __sub__(self, other):
        return Seconds(self.cpu - other.cpu, self.elapsed - other.elapsed)


def clocks():
    """Read the CPU time of every process that we have started, ended or not, and the time."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = usage.ru_utime + usage.ru_stime
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            cpu += sum(child.cpu_times()[:4])
    return Seconds(cpu, time.perf_counter())


def shell(project, command):
    done = subprocess.run(
        command, shell=True, cwd=project.root, env=project.env, capture_output=True, text=True
    )
    assert not done.returncode, done.stdout + done.stderr


def replace(project, name, old, new):
    text = project.read(name)
    assert text.count(old) == 1, f"{name} should hold {old!r} once"
    project.write({name: text.replace(old, new)})


def faulty_project(folder, release):
    """Return a committed copy with both faults, its own .venv and warm bytecode, after `init`."""
    folder.mkdir()
    project = Project(folder)
    shutil.copytree(release, project.root, dirs_exist_ok=True)
    for fix in FIXES:
        replace(project, fix.source, fix.right, fix.wrong)
    project.write({"conftest.py": COUNT_STARTS.format(log=str(project.home / "starts"))})
    (project.root / ".git/info/exclude").write_text(".venv/\n__pycache__/\n")
    environment = project.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    pip = [sys.executable, "-m", "pip", f"--python={environment}", "install", "--quiet"]
    subprocess.run([*pip, PYTEST, f"--editable={project.root}"], check=True)
    shell(project, f"{CHECK} --collect-only")
    assert project.boundline("init", f"--check={CHECK}").exit_code == 0
    project.commit()
    return project


def plain_run(project):
    began = clocks()
    shell(project, CHECK)
    return clocks() - began


def fixing_run(project, fix):
    """Have a worker make the fix. Return the cost of the whole run, and of the part after the worker."""
    patch, finished = project.home / "fix.patch", project.home / "finished"
    replace(project, fix.source, fix.wrong, fix.right)
    replace(project, fix.tests, fix.neighbour, fix.test + fix.neighbour)
    project.git("diff", f"--output={patch}")
    project.git("restore", ".")
    shell(project, f"{CHECK} --collect-only")
    finished.unlink(missing_ok=True)
    worker = f"git apply {shlex.quote(str(patch))} && touch {shlex.quote(str(finished))}"

    began = clocks()
    with project.start("run", fix.goal, f"--worker=command:{worker}", "--attempts=1", "--json") as run:
        while run.poll() is None and not finished.exists():
            time.sleep(0.02)
        worked = clocks()
        stdout, stderr = run.communicate()
    ended = clocks()
    assert json.loads(stdout).get("proof") == "proven", stdout + stderr
    project.commit()
    return ended - began, ended - worked


def one_round(project):
    """A shared machine's speed drifts, so a plain run is the mean of those before, between and after."""
    plains = [plain_run(project)]
    first, wait = fixing_run(project, FIXES[0])
    plains.append(plain_run(project))
    second, _ = fixing_run(project, FIXES[1])
    plains.append(plain_run(project))
    return Seconds(*map(statistics.mean, zip(*plains, strict=True))), {FIRST: first, NEXT: second, WAIT: wait}


def hook(project, event, **fields):
    """Send an event as Claude Code does. Return the hook's decision, and how many checks it started."""
    log = project.home / "starts"
    log.write_text("")
    message = {"session_id": "one", "cwd": str(project.root), "hook_event_name": event, **fields}
    answer = project.boundline("integrate", "claude", "--hook", stdin=json.dumps(message), timeout=600)
    return json.loads(answer.stdout or "{}").get("decision"), len(log.read_text())


def checks_started_by_second_stop(project):
    """Break a test in a turn, and stop twice. A turn that passes would be over at the first stop."""
    fix = FIXES[-1]
    hook(project, "UserPromptSubmit")
    replace(project, fix.source, fix.right, fix.wrong)
    decision, started = hook(project, "Stop", stop_hook_active=False)
    assert decision == "block" and started, "The first stop should run the check, and be refused."
    decision, started = hook(project, "Stop", stop_hook_active=True)
    assert decision == "block", "The second stop should be refused too."
    return started


def report(rounds):
    """Print the medians, and return whether every target is met."""
    plain = statistics.median(plain.cpu for plain, _ in rounds)
    print(f"A plain run takes {plain:.1f} s of CPU. Medians of {len(rounds)}, in plain runs:")
    print(f"{'':<32}{'CPU':<22}{'Target':<8}Elapsed")
    met = True
    for name, target in TARGETS.items():
        ratios = sorted(costs[name].cpu / plain.cpu for plain, costs in rounds)
        elapsed = statistics.median(costs[name].elapsed / plain.elapsed for plain, costs in rounds)
        cpu = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"{name:<32}{cpu:<22}{target:<8}{elapsed:.2f}", flush=True)
        met &= statistics.median(ratios) <= target
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        release = download(*RELEASE, folder)
        rounds = []
        for number in range(arguments.rounds):
            project = faulty_project(folder / f"round{number}", release)
            rounds.append(one_round(project))
        met = report(rounds)
        started = checks_started_by_second_stop(project)
    print(f"Checks that a second Stop hook on unchanged files starts: {started}. The target is 0.")
    return not met or started > 0


if __name__ == "__main__":
    sys.exit(main())
