"""Boundline beside mini-swe-agent, both with every default on, and a scripted model that answers at once.

The argument is the `mini` program. Run this in a network namespace that has only loopback, as nox does.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import CALC, EDIT, FINISH, FIXED, KEY, PYTEST, ScriptedModel, call

from boundline_core.testing import Project

TARGETS = {"A one-line fix, CPU": 0.66, "One more step, CPU": 0.5, "One more step, elapsed": None}
ROUNDS, STEPS = 5, 40
GOAL, MODEL = "Make double() right", "gpt-4o"
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_CONFIGURED": "true"}


def boundline(steps):
    """Its command, and what the model says: read, edit so many times, fix and finish. It runs the tests."""
    command = ["boundline", "run", GOAL, f"--model=openai:{MODEL}", "--planner=direct", f"--check={PYTEST}"]
    edits = [call("edit_file", path="log.txt", old="END", new=f"line {n}\nEND") for n in range(steps)]
    return command, [call("read_file", path="calc.py"), *edits, EDIT, FINISH]


def mini(steps):
    """The same work in its one tool. Here the model runs the tests, once."""
    command = [sys.argv[1], f"--task={GOAL}", f"--model=openai/{MODEL}", "--yolo", "--exit-immediately"]
    edits = [f"sed -i 's/END/line {n}\\nEND/' log.txt" for n in range(steps)]
    fix = ["sed -i 's/n + 2/n * 2/' calc.py", PYTEST, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]
    return command, [call("bash", command=line) for line in ["cat calc.py", *edits, *fix]]


def measure(command, replies):
    """The CPU seconds of a whole run, and both clocks at each request."""
    asked = []

    def noting_the_time(reply):
        return lambda handler: (asked.append(clocks(process.pid)), handler.answer(reply))

    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        project = Project(Path(folder))
        project.write({**CALC, "log.txt": "END\n"})
        project.commit()
        model.replies = list(map(noting_the_time, replies))
        env = project.env | OFFLINE | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        env |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1", "OPENAI_API_KEY": KEY}
        before = children_cpu()
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(command, cwd=project.root, env=env, text=True, **streams)
        output, _ = process.communicate()
        cpu = children_cpu() - before
        model.shutdown()
        assert (process.returncode, model.replies) == (0, []), output
        assert project.read("calc.py") == FIXED
    return cpu, asked


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def clocks(pid):
    """The CPU seconds of a process with the children that it has waited for, and the time."""
    return sum(psutil.Process(pid).cpu_times()[:4]), time.perf_counter()


def costs(contender):
    fix, _ = measure(*contender(0))
    _, asked = measure(*contender(STEPS))
    first, last = asked[2], asked[STEPS + 1]  # the first edit imports what edits need
    return fix, *((end - start) / (STEPS - 1) for start, end in zip(first, last, strict=True))


def main():
    rounds = [(costs(boundline), costs(mini)) for _ in range(ROUNDS)]
    has_missed = False
    for row, (title, target) in enumerate(TARGETS.items()):
        ours, theirs = (statistics.median(pair[side][row] for pair in rounds) for side in (0, 1))
        line = f"{title:<24}{ours * 1000:>7.1f} ms, against {theirs * 1000:>7.1f} ms: {ours / theirs:.2f}x"
        print(f"{line} (at most {target})" if target else line)
        has_missed |= bool(target and ours / theirs > target)
    return has_missed


if __name__ == "__main__":
    sys.exit(main())
