"""How `report` grows from 100 to 1,000 steps, and `stats` from 100 to 1,000 sessions."""

import contextlib
import io
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parent.parent))
from scale import report, run, seconds
from support import CALC, EDIT, FINISH, FIX, GREP, KEY, ScriptedModel, run_model
from support import run as run_program

from boundline_core.cli import main as boundline
from boundline_core.testing import Project

SIZES, ROUNDS = (100, 1000), 7
LINEAR = 12  # ten times the work, and some noise; what grows with the square would give 100


def make_project(folder):
    folder.mkdir()
    project = Project(folder)
    project.write({**CALC, "log.txt": "END\n"})
    project.commit()
    return project


def long_session(folder, steps):
    """A scripted model makes this many edits."""
    project = make_project(folder)
    run(project, steps)
    return project


def many_sessions(folder, sessions):
    """Copies of three real ones: a program's failure, a model's success and a program's."""
    project = make_project(folder)
    run_program(project, "", check=GREP, attempts=2)
    with ScriptedModel() as model:
        project.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{model.server_port}/v1", OPENAI_API_KEY=KEY)
        model.replies = [FINISH, EDIT, FINISH]
        run_model(project, attempts=2)
        model.shutdown()
    project.write(CALC)
    run_program(project, FIX)
    real = sorted((project.root / ".boundline/traces").glob("0*"))
    for number in range(len(real), sessions):
        source = real[number % len(real)]
        shutil.copytree(source, source.with_name(f"{number + 1:04}-copy"))
    assert project.boundline("stats", "--json").json["sessions"] == sessions
    return project


def cold(project, command):
    assert project.boundline(command).exit_code == 0


def warm(project, command):
    """In this process, as start-up would hide the growth."""
    with mock.patch.dict(os.environ, project.env, clear=True), contextlib.redirect_stdout(io.StringIO()):
        assert boundline([command, f"--workspace={project.root}"]) == 0


def growth(command, unit, projects):
    for label, way in (("", cold), (", less start-up", warm)):
        rounds = [
            [seconds(lambda each=each, way=way: way(each, command)) for each in projects]
            for _ in range(ROUNDS)
        ]
        few, many = map(statistics.median, zip(*rounds, strict=True))
        yield report(
            f"{command}, 1,000 {unit} / 100{label}", many / few, LINEAR, f"{few:.2f} s, {many:.2f} s"
        )


def by_steps(folder):
    projects = [long_session(folder / f"steps{size}", size) for size in SIZES]
    yield from growth("report", "steps", projects)
    few, many = (each.boundline("report", "--json").json["bytes"] for each in projects)
    yield report("the page's size, 1,000 steps / 100", many / few, 10.5, f"{many / 1e3:.0f} kB")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        projects = [many_sessions(folder / f"sessions{size}", size) for size in SIZES]
        return not all([*by_steps(folder), *growth("stats", "sessions", projects)])


if __name__ == "__main__":
    sys.exit(main())
