"""Calling test runners as the checks service calls them, with no session around them."""

import subprocess
import tempfile
from pathlib import Path

from boundline_core.api import Check, Invocation, list_files


def shell(project, command, env=(), root=None):
    """The finished process, with all that it printed in `stdout`."""
    return subprocess.run(
        ["bash", "-c", command],
        cwd=root or project.root,
        env=project.env | dict(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=200,
    )


def invoke(runners, project, command, *, env=(), only=(), junit=None, copy=None, cwd="", **orders):
    """The finished process, and each report that came back by its runner's name."""
    with tempfile.TemporaryDirectory(prefix="a space ") as scratch:
        call = Invocation(
            check=Check(command=command, junit=junit, cwd=cwd),
            command=command,
            env=dict(env),
            root=copy or project.root,
            copy_of=copy and project.root,
            files=frozenset(list_files(copy or project.root)[0]),
            scratch=Path(scratch),
            only=tuple(only),
            **orders,
        )
        for runner in runners:
            call = runner.instrument(call)
        done = shell(project, call.command, call.env, call.cwd)
        print(done.stdout)  # for pytest to show, should the test fail
        return done, {runner.name: report for runner in runners if (report := runner.read(call))}
