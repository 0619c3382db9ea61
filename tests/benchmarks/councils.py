"""How long five reviewers take, as a multiple of one, when each reply takes a second.

The model is scripted, so this measures Boundline alone.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from panel import APPROVE, seated
from support import CALC, FIXED, KEY, ScriptedModel

from boundline_core.testing import Project

BOUNDLINE = str(Path(sys.executable).with_name("boundline"))
TARGET, ROUNDS = 1.3, 11


def slowly(handler):
    time.sleep(1)
    handler.answer(APPROVE)


def seconds(project, model, reviewers):
    command = [BOUNDLINE, "review", "--no-checks", *seated(model, *[[slowly]] * reviewers)]
    asked, began = len(model.requests), time.perf_counter()
    subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)
    assert len(model.requests) == asked + reviewers
    return time.perf_counter() - began


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        project = Project(Path(folder))
        project.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{model.server_port}/v1", OPENAI_API_KEY=KEY)
        project.write(CALC)
        project.commit()
        project.write({"calc.py": FIXED})
        rounds = [[seconds(project, model, reviewers) for reviewers in (1, 5)] for _ in range(ROUNDS)]
        model.shutdown()
    one, five = map(statistics.median, zip(*rounds, strict=True))
    print(f"one reviewer    {one * 1000:>5.0f} ms\nfive reviewers  {five * 1000:>5.0f} ms  {five / one:.2f}x")
    print(f"The target is {TARGET}x. The reviewers are scripted.")
    return five > TARGET * one


if __name__ == "__main__":
    sys.exit(main())
