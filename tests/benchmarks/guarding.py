"""What the action guardians add to an edit step, and how much of each request a cache can serve."""

import os
import queue
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from scale import report
from support import CALC, EDIT, FINISH, GREP, KEY, ScriptedModel, call

from boundline_core.testing import Project

STEPS, ROUNDS = 100, 5
CONFIG = ".boundline/config.toml"
UNGUARDED = 'disable = ["guardians.shadow", "guardians.breaker"]'


def run(replies, files):
    """Return the bytes of each request."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        project = Project(Path(folder).resolve())
        project.write({**CALC, **files})
        project.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{model.server_port}/v1", OPENAI_API_KEY=KEY)
        model.replies = [*replies, EDIT, FINISH]
        flags = "--model=openai:scripted", "--planner=direct", f"--check={GREP}"
        result = project.boundline("run", "Fix it", *flags)
        assert result.exit_code == 0, result.stdout
        model.shutdown()
    return model.bodies


def edit_steps():
    """The median seconds of a step with the guardians and without.

    The two runs take steps in turn, as a machine's speed drifts by more than the difference.
    """
    asked, goes, seconds = queue.Queue(), [threading.Semaphore(0), threading.Semaphore(0)], [[], []]

    def held(side, number):
        def reply(handler):
            asked.put(time.perf_counter())
            goes[side].acquire()
            handler.answer(call("edit_file", path="log.txt", old="END", new=f"line {number}\nEND"))

        return reply

    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(run, [held(side, n) for n in range(STEPS + 1)], {"log.txt": "END\n", CONFIG: config})
            for side, config in enumerate(["", UNGUARDED])
        ]
        for _ in runs:
            asked.get(timeout=100)
        for side in (0, 1, 1, 0) * (STEPS // 2):
            began = time.perf_counter()
            goes[side].release()
            seconds[side].append(asked.get(timeout=100) - began)
        for go, each in zip(goes, runs, strict=True):
            go.release()
            each.result()
    return [statistics.median(each) for each in seconds]


def repeated_share(size):
    """Over a run that reads a file of this size, edits it, and goes on to the next."""
    names = [f"file{n}.txt" for n in range(STEPS // 2)]
    files = {name: f"{name}\n" + "some words of text\n" * (size // 19) for name in names}
    steps = [
        each
        for n in names
        for each in (call("read_file", path=n), call("edit_file", path=n, old=n, new="seen"))
    ]
    bodies = run(steps, files)
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(bodies))  # noqa: RUF071
    return repeated / sum(map(len, bodies)), max(map(len, bodies))


def main():
    rounds = [edit_steps() for _ in range(ROUNDS)]
    ratio, guarded = statistics.median(a / b for a, b in rounds), statistics.median(a for a, _ in rounds)
    detail = f"{guarded * 1000:.1f} ms; rounds: " + " ".join(f"{a / b:.2f}" for a, b in rounds)
    met = [report("an edit step, with action guardians / without", ratio, 1.1, detail)]
    for size in (2_000, 30_000):
        share, largest = repeated_share(size)
        name = f"request bytes that are new, files of {size:,} bytes"
        met.append(report(name, 1 - share, 0.2, f"the largest request has {largest:,} bytes"))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
