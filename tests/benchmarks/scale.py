"""What a step costs on Django's tree and on ten copies of it, and what a long session costs."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from releases import download
from support import CALC, EDIT, FINISH, KEY, UNITTEST, ScriptedModel, call

from boundline_core.testing import Project

DJANGO = "django", "5.2.20"
EDITS, COMMANDS, ROUNDS = 40, 11, 21
#: A tool whose command edits one file and creates another, and which reports the time since it ended.
STOPWATCH = """
import time
from boundline_core.api import Tool, hookimpl

def stopwatch(arguments, services):
    command = "echo more >> touched; echo $$ > new-$$; python -Sc 'import time; print(time.time())'"
    ended = float(services.effects.run(command, trusted=True).output)
    return str(time.time() - ended)

@hookimpl
def boundline_tools():
    return [Tool(name="stopwatch", description="", parameters={"type": "object"}, call=stopwatch)]
"""


def make_project(folder, source, copies):
    folder.mkdir()
    project = Project(folder)
    for number in range(copies):
        shutil.copytree(source, project.root / f"django{number}", symlinks=True)
    project.write({**CALC, "log.txt": "END\n", ".boundline/config.toml": 'tools = ["stopwatch"]'})
    project.install("stopwatch", STOPWATCH, "tools.stopwatch")
    project.git("config", "gc.auto", "0")
    project.commit()
    os.sync()
    time.sleep(2)  # neither git nor Boundline trusts the timestamps of a file that is brand new
    project.git("status")
    return project


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def run(project, edits, commands=0):
    """Return the seconds of each edit step and of each checkpoint, `git status` beside them, and peak MB."""
    stamps, gits = [], []

    def timed(reply):
        return lambda handler: stamps.append(time.perf_counter()) or handler.answer(reply)

    def beside_git(handler):
        gits.append(seconds(lambda: project.git("status", "--porcelain")))
        handler.answer(call("stopwatch", round=len(gits)))

    with ScriptedModel() as model:
        project.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{model.server_port}/v1", OPENAI_API_KEY=KEY)
        appends = (call("edit_file", path="log.txt", old="END", new=f"line {n}\nEND") for n in range(edits))
        model.replies = [*map(timed, appends), *[beside_git] * commands, EDIT, FINISH]
        flags = "--model=openai:scripted", "--planner=direct", f"--check={UNITTEST} test_calc"
        with project.start("run", "Fix double()", *flags) as process:
            log = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, log
        model.shutdown()
    told = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    steps = [later - earlier for earlier, later in pairwise(stamps)]
    return steps, [float(each) for each in told[edits:-1]], gits, usage.ru_maxrss * 1024 / 1e6


def journal_bytes(project):
    return sum(file.stat().st_size for file in project.root.glob(".boundline/traces/**/*.json"))


def report(name, value, target, detail=""):
    print(f"{name:<52} {value:>7.2f}  (at most {target}){'' if value <= target else '  MISSED'}  {detail}")
    return value <= target


def by_size(folder, source):
    steps = {}
    for copies in (1, 10):
        project = make_project(folder / f"copies{copies}", source, copies)
        *times, peak = run(project, EDITS, COMMANDS)
        steps[copies], checkpoint, git = map(statistics.median, times)
        print(f"{len(project.git('ls-files').splitlines()):,} files; git status takes {git * 1000:.0f} ms")
        yield report(
            "  an edit step / git status", steps[copies] / git, 0.5, f"{steps[copies] * 1000:.0f} ms"
        )
        yield report(
            "  a checkpoint after a command / git status", checkpoint / git, 2, f"{checkpoint * 1000:.0f} ms"
        )
        yield report("  peak memory, MB", peak, 250)
        shutil.rmtree(project.root)
    yield report("an edit step, ten copies / one", steps[10] / steps[1], 1.5)


def by_length(folder, source):
    short, long = (make_project(folder / f"steps{steps}", source, 1) for steps in (100, 1000))
    run(short, 100)
    yield report("peak memory over 1,000 steps, MB", run(long, 1000)[-1], 250)
    sizes = journal_bytes(short), journal_bytes(long)
    yield report("journal, 1,000 steps / 100", sizes[1] / sizes[0], 10.5, f"{sizes[1] / 1e6:.1f} MB")
    rounds = [
        [seconds(lambda each=each: each.boundline("status")) for each in (short, long)] for _ in range(ROUNDS)
    ]
    few, many = map(statistics.median, zip(*rounds, strict=True))
    yield report("status, 1,000 steps / 100", many / few, 1.15)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        source = download(*DJANGO, folder)
        return not all([*by_size(folder, source), *by_length(folder, source)])


if __name__ == "__main__":
    sys.exit(main())
