"""Boundline beside mini-swe-agent, both with every default on, and a scripted model that answers at once.

The argument is the `mini` program. Run this in a network namespace that has only loopback, as nox does.
"""

import itertools
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import CALC, EDIT, FINISH, KEY, MENDED, PYTEST, ScriptedModel, call

from boundline_core.testing import Project

TARGET, ROUNDS, STEPS = 0.5, 7, 40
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
    """The CPU seconds of a whole run, its children's too, and the median seconds between two requests."""
    asked = []

    def noting_the_time(reply):
        return lambda handler: (asked.append(time.perf_counter()), handler.answer(reply))

    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        project = Project(Path(folder))
        project.write({**CALC, "log.txt": "END\n"})
        project.commit()
        model.replies = list(map(noting_the_time, replies))
        env = project.env | OFFLINE | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        env |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1", "OPENAI_API_KEY": KEY}
        before = children_cpu()
        done = subprocess.run(command, cwd=project.root, env=env, input="", capture_output=True, text=True)
        cpu = children_cpu() - before
        model.shutdown()
        assert (done.returncode, model.replies) == (0, []), done.stdout + done.stderr
        assert project.read("calc.py") == MENDED
    return cpu, statistics.median(b - a for a, b in itertools.pairwise(asked))


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(title, measure_one):
    rounds = [[measure_one(contender) for contender in (boundline, mini)] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{title:<24}{ours * 1000:>7.1f} ms, against {theirs * 1000:>7.1f} ms: {ours / theirs:.2f}x")
    return ours / theirs


def main():
    fix = compare("A one-line fix, in CPU", lambda contender: measure(*contender(0))[0])
    step = compare("One more step", lambda contender: measure(*contender(STEPS))[1])
    print(f"The target for each is {TARGET}x.")
    return max(fix, step) > TARGET


if __name__ == "__main__":
    sys.exit(main())
