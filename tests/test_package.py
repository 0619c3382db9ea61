"""Each way to install Boundline works outside the checkout, with no extra."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import EDIT, FINISH, UNITTEST

from boundline_core.testing import Result

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.real_install


def built(kind, folder):
    subprocess.run([sys.executable, "-m", "build", f"--{kind}", f"--outdir={folder}", ROOT], check=True)
    (file,) = folder.iterdir()
    return file


@pytest.fixture(params=["wheel", "sdist", "git"])
def venv(request, tmp_path):
    kind, folder = request.param, tmp_path / "venv"
    source = f"git+{ROOT.as_uri()}" if kind == "git" else built(kind, tmp_path / "dist")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", f"-c{ROOT / 'constraints.txt'}", source], check=True)
    return folder


def test_it_does_the_main_job(venv, calc, model):
    def boundline(*arguments):
        env = calc.env | {"PATH": os.pathsep.join([str(venv / "bin"), os.defpath])}
        command = ["boundline", *arguments, "--json"]
        done = subprocess.run(command, cwd=calc.root, env=env, capture_output=True, text=True, input="")
        return Result(done.returncode, done.stdout, done.stderr)

    model.replies = [EDIT, FINISH]
    flags = ["--model=openai:scripted", "--planner=direct", f"--check={UNITTEST}"]
    assert boundline("run", "Make double() right", *flags).json["proof"] == "proven"
    for command in ("evidence verify", "report", "stats", "adapter new acme", "guardian new acme-rules"):
        assert boundline(*command.split()).exit_code == 0, command
    assert len(list(venv.glob("lib/*/site-packages/boundline_*/py.typed"))) == 2

    needs = {
        "mcp": "mcp",
        "acp": "run Again --worker=acp:true",
        "anthropic": "run Again --model=anthropic:any",
        "gemini": "run Again --model=gemini:any",
        "local": "run Again --model=local:any/any",
    }
    for extra, command in needs.items():
        advice = boundline(*command.split()).json["error"]["next_command"]
        assert shlex.split(advice)[1:] == ["-m", "pip", "install", f"boundline[{extra}]"]
        assert Path(shlex.split(advice)[0]).parent == venv / "bin"
