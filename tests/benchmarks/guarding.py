"""What the action guardians add to an edit step, and how much of each request a cache can serve."""

import os
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from scale import report
from support import CALC, EDIT, FINISH, GREP, KEY, ScriptedModel, call

from boundline_core.testing import Project

STEPS, ROUNDS = 100, 7
UNGUARDED = 'disable = ["guardians.shadow", "guardians.breaker"]'


def run(replies, files):
    """The seconds from each request to the next, and the bytes of each."""
    stamps = []

    def timed(reply):
        return lambda handler: stamps.append(time.perf_counter()) or handler.answer(reply)

    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        project = Project(Path(folder).resolve())
        project.write({**CALC, **files})
        project.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{model.server_port}/v1", OPENAI_API_KEY=KEY)
        model.replies = [*map(timed, replies), EDIT, FINISH]
        result = project.boundline(
            "run", "Mend it", "--model=openai:scripted", "--planner=direct", f"--check={GREP}"
        )
        assert result.exit_code == 0, result.stdout
        model.shutdown()
    return [later - earlier for earlier, later in pairwise(stamps)], model.bodies


def edit_step(config):
    appends = [call("edit_file", path="log.txt", old="END", new=f"line {n}\nEND") for n in range(STEPS)]
    return statistics.median(run(appends, {"log.txt": "END\n", ".boundline/config.toml": config})[0])


def repeated_share(size):
    """Over a run that reads a file of this size, edits it, and goes on to the next."""
    names = [f"file{n}.txt" for n in range(STEPS // 2)]
    files = {name: f"{name}\n" + "some words of text\n" * (size // 19) for name in names}
    steps = [
        each
        for n in names
        for each in (call("read_file", path=n), call("edit_file", path=n, old=n, new="seen"))
    ]
    bodies = run(steps, files)[1]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(bodies))  # noqa: RUF071
    return repeated / sum(map(len, bodies)), max(map(len, bodies))


def main():
    rounds = [(edit_step(""), edit_step(UNGUARDED)) for _ in range(ROUNDS)]
    ratio, guarded = statistics.median(a / b for a, b in rounds), statistics.median(a for a, _ in rounds)
    met = [report("an edit step, with action guardians / without", ratio, 1.1, f"{guarded * 1000:.1f} ms")]
    for size in (2_000, 30_000):
        share, largest = repeated_share(size)
        name = f"request bytes that are new, files of {size:,} bytes"
        met.append(report(name, 1 - share, 0.2, f"the largest request has {largest:,} bytes"))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
