"""What a queue of goals costs, through the installed CLI. Name the parts to measure, or get them all.

The workers are shell commands. The project is eight small modules with 40 pytest tests, and pytest loads
none of the plugins that happen to be installed. CPU time is that of every process started, tests included.
"""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from boundline_core.testing import Project

BOUNDLINE, BARE = str(Path(sys.executable).with_name("boundline")), [sys.executable, "-c", "pass"]
SLEEP, SIDE_BY_SIDE = 30, 1.5
SUITE_RUNS, SUITE_RUNS_WITH_MISFIT = 1, 5
#: Half of what Bernstein took for four such fixes on the machine of docs/benchmarks.md. It is not run here.
FIXES_CPU, FIXES_MB = 540, 285
FEW, MANY, GROWTH, LISTING = 20, 200, 11, 2  # linear growth is 10, and a tenth is left for noise
ROUNDS = 21
PR_SET_CHILD_SUBREAPER = 36

MODULES = [f"part{number}" for number in range(1, 9)]
SOURCE = "def size(x):\n    return x\n"
OLD_TESTS = "".join(f"\n\ndef test_{n}():\n    assert size({n}) == {n}\n" for n in range(5))
NEW_TEST = "\n\ndef test_negative():\n    assert size(-2) == 2\n"
TRIVIAL_CHECK = "grep -q '^N = ' value.py"  # with `true`, each goal would wait as unverified
COUNT_TESTS = """\
def pytest_collection_finish(session):
    with open({log!r}, "a") as log:
        print(len(session.items), file=log)
"""


def fix(module, *, with_test=True):
    """Return a shell command that corrects one line."""
    command = f"echo {shlex.quote(SOURCE.replace('return x', 'return abs(x)').strip())} > {module}.py"
    return f"{command}; printf %s {shlex.quote(NEW_TEST)} >> tests/test_{module}.py" if with_test else command


def misfit(module, other):
    """Return a fix that is right only until `other` is fixed. No line of the two conflicts."""
    source = f"import {other}\n\n\ndef size(x):\n    return x if {other}.size(x) >= 0 else -x\n"
    return f"{fix(module)}; printf %s {shlex.quote(source)} > {module}.py"


@contextlib.contextmanager
def small_project(check="python -m pytest -q"):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder).resolve())
        project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        (project.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
        counter = COUNT_TESTS.format(log=str(project.home / "runs"))
        project.write({".gitignore": "__pycache__/\n.pytest_cache/\n", "conftest.py": counter})
        project.write({"shared.py": SOURCE, "value.py": "N = 0\n"})
        for module in MODULES:
            tests = f"from {module} import size\n{OLD_TESTS}"
            project.write({f"{module}.py": SOURCE, f"tests/test_{module}.py": tests})
        boundline(project, "init", f"--check={check}")
        project.commit()
        yield project


def execute(project, command):
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(command, cwd=project.root, env=project.env, **streams)


def boundline(project, *arguments, exit_code=0):
    done = execute(project, [BOUNDLINE, *arguments, "--json"])
    assert done.returncode == exit_code, done.stdout[-2000:] + done.stderr[-2000:]
    return json.loads(done.stdout)


def add(project, workers):
    for number, worker in enumerate(workers, 1):
        boundline(project, "queue", "add", f"Make change {number}", f"--worker=command:{worker}")


def work_through(project, workers, *flags):
    """Queue a goal for each worker, and complete them all. Return their sessions."""
    add(project, workers)
    return [goal["session"] for goal in boundline(project, "queue", "run", *flags)["goals"]]


def children_cpu():
    """Return the CPU seconds of all descendants so far. `main` adopts the orphans, so that they count."""
    psutil.wait_procs(psutil.Process().children(), timeout=10)
    assert not psutil.Process().children(), "A process has outlived its command."
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_of(function, *arguments):
    before = children_cpu()
    function(*arguments)
    return children_cpu() - before


def seconds_of(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def peak_memory_of(function, *arguments):
    """Return the most PSS and RSS, in MB, that all descendants hold at once, of samples 10 ms apart."""
    samples = []
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(function, *arguments)
        while not work.done():
            pss = rss = 0
            for child in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    memory = child.memory_full_info()
                    pss, rss = pss + memory.pss, rss + memory.rss
            samples.append((pss / 1e6, rss / 1e6))
            time.sleep(0.01)
        work.result()
    return map(max, zip(*samples, strict=True))


def report(text, figure, target):
    """Print a reading, and return whether it misses its target."""
    print(f"{text} (at most {target}){', missed' if figure > target else ''}", flush=True)
    return figure > target


def sleepers():
    """The elapsed time of eight goals whose workers sleep, against one, from the first `queue add` on."""
    seconds = []
    for modules in MODULES[:1], MODULES:
        with small_project() as project:
            workers = [f"sleep {SLEEP}; {fix(module)}" for module in modules]
            seconds.append(seconds_of(work_through, project, workers, "--jobs=8"))
    one, eight = seconds
    text = f"Eight sleeping workers take {eight:.1f} s, and one {one:.1f} s: {eight / one:.2f}x"
    yield report(text, eight / one, SIDE_BY_SIDE)


def landing():
    """How often `land` runs the suite. A run that selects over half of its tests counts as a whole one."""
    yield _land("Eight good results", SUITE_RUNS)
    for place, other in (2, 1), (5, 2), (8, 7):
        yield _land(f"Result {place} does not fit result {other}", SUITE_RUNS_WITH_MISFIT, place, other)
    for place in 1, 4, 8:
        yield _land(f"Result {place} does not fit a later commit", SUITE_RUNS_WITH_MISFIT, place)


def _land(title, target, place=None, other=None):
    """The result at `place` does not fit the `other`, or else what the user commits meanwhile."""
    workers = list(map(fix, MODULES))
    if place:
        workers[place - 1] = misfit(MODULES[place - 1], MODULES[other - 1] if other else "shared")
    with small_project() as project:
        sessions = work_through(project, workers)
        if place and not other:
            execute(project, ["sh", "-c", fix("shared", with_test=False)])
            project.commit()
        (log := project.home / "runs").write_text("")
        boundline(project, "land", *sessions, exit_code=3 if place else 0)
        left_out = [n for n, module in enumerate(MODULES, 1) if project.read(f"{module}.py") == SOURCE]
        assert left_out == ([place] if place else []), left_out
        runs = list(map(int, log.read_text().split()))
    short = [tests for tests in runs if tests <= len(MODULES) * OLD_TESTS.count("def ") / 2]
    whole = len(runs) - len(short)
    text = f"{title}: {len(short)} runs of up to {max(short, default=0)} tests, and {whole} of the suite"
    return report(text, whole, target)


def fixes():
    """Four one-line fixes, from the first `queue add` to the end of `land`. Memory has a run of its own."""
    usual = min(os.cpu_count(), 4)
    for jobs, with_test in dict.fromkeys([(usual, True), (4, True), (usual, False)]):
        with small_project() as project:
            bare = [cpu_of(execute, project, BARE) for _ in range(ROUNDS)]
            cpu = cpu_of(_fix_four, project, jobs, with_test)
            bare += [cpu_of(execute, project, BARE) for _ in range(ROUNDS)]
        with small_project() as project:
            pss, rss = peak_memory_of(_fix_four, project, jobs, with_test)
        unit = statistics.median(bare)
        print(f"Four fixes, {'each with a' if with_test else 'with no'} new test, and --jobs {jobs}:")
        text = f"  {cpu:.1f} s of CPU, and bare Python {unit * 1000:.1f} ms: {cpu / unit:.0f}x"
        yield report(text, cpu / unit, FIXES_CPU)
        yield report(f"  {rss:.0f} MB of RSS, and {pss:.0f} MB of PSS", pss, FIXES_MB)


def _fix_four(project, jobs, with_test):
    workers = [fix(module, with_test=with_test) for module in MODULES[:4]]
    boundline(project, "land", *work_through(project, workers, f"--jobs={jobs}"))
    assert all("abs" in project.read(f"{module}.py") for module in MODULES[:4])


def growth():
    """The CPU time of adding and running goals whose worker and check take none, and of listing them."""
    with small_project(TRIVIAL_CHECK) as project:
        before = cpu_of(work_through, project, _trivial(FEW))
    with small_project(TRIVIAL_CHECK) as project:
        boundline(project, "run", "Give status a session to show", "--worker=command:echo N = 999 > value.py")
        project.commit()
        adding = cpu_of(add, project, _trivial(MANY))
        yield _listing(project, "queued")
        many = adding + cpu_of(boundline, project, "queue", "run")
        yield _listing(project, "completed")
    with small_project(TRIVIAL_CHECK) as project:  # the machine's speed drifts
        few = (before + cpu_of(work_through, project, _trivial(FEW))) / 2
    text = f"{FEW} goals take {few:.1f} s of CPU, and {MANY} take {many:.1f} s: {many / few:.1f}x"
    yield report(text, many / few, GROWTH)


def _trivial(count):
    return [f"echo N = {number} > value.py" for number in range(1, count + 1)]


def _listing(project, standing):
    commands = [BOUNDLINE, "status"], [BOUNDLINE, "queue", "list"]
    assert f"{MANY} {standing}." in execute(project, commands[1]).stdout
    rounds = [[seconds_of(execute, project, command) for command in commands] for _ in range(ROUNDS)]
    status, listing = (1000 * statistics.median(each) for each in zip(*rounds, strict=True))
    text = f"Listing {MANY} {standing} goals takes {listing:.0f} ms, and status {status:.0f} ms"
    return report(f"{text}: {listing / status:.2f}x", listing / status, LISTING)


def main():
    parts = {part.__name__: part for part in (sleepers, landing, fixes, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"There is no part {min(unknown)!r}. Choose from {', '.join(parts)}.")
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("This needs Linux, to count the CPU time of orphans.")
    misses = [is_missed for name in chosen for is_missed in parts[name]()]
    return any(misses)


if __name__ == "__main__":
    sys.exit(main())
