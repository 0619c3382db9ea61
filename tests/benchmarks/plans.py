"""The CPU time of a plan of 500 steps against that of one of 50, with a worker and a check that take none."""

import json
import resource
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import CALC

from boundline_core.testing import Project

TARGET, SHORT, LONG = 11, 50, 500
#: It reads no context pack, whose search costs the same at each step, and would hide what grows.
WORKER = "command:echo $BOUNDLINE_STEP >> log.txt"


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(steps):
    """Return the CPU seconds of `boundline run`, with all its child processes."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder).resolve())
        project.write({**CALC, "log.txt": ""})
        project.commit()
        plan = project.home / "plan.json"
        plan.write_text(json.dumps({"steps": [f"Log the number {n}" for n in range(1, steps + 1)]}))
        project.boundline("init", "--check=true")
        project.boundline("goal", "Log the numbers")
        project.boundline("plan", f"--from={plan}", f"--max-steps={steps}", f"--max-attempts={steps}")
        before = children_cpu()
        result = project.boundline("run", f"--worker={WORKER}", timeout=3600)
        seconds = children_cpu() - before
        assert (result.exit_code, len(project.read("log.txt").split())) == (0, steps), result.stderr[-2000:]
    return seconds


def main():
    before, long, after = cost(SHORT), cost(LONG), cost(SHORT)  # the machine's speed drifts
    short = (before + after) / 2
    print(f"{SHORT} steps take {short:.1f} s of CPU, and {LONG} take {long:.1f} s: {long / short:.1f}x")
    print(f"The target is {TARGET}x.")
    return long / short > TARGET


if __name__ == "__main__":
    sys.exit(main())
