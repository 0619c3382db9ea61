"""Running the command line in a fork of a process that has done its imports, which take most of its time."""

import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import schemas

from boundline_core.cli import main
from boundline_core.testing import Result

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["warming"])


def boundline(project, *arguments, stdin="", timeout=120, prepare=None):
    """As `Project.boundline`. `prepare` is called first, in the new process."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin, encoding="utf-8")
        process = _CONTEXT.Process(
            target=_child, args=(project.root, project.env, arguments, streams, prepare)
        )
        with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parent)):  # for it to find `warming`
            process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise TimeoutError(arguments)
        stdout, stderr = (stream.read_text(encoding="utf-8") for stream in streams[1:])
    assert process.exitcode != 70 and "\nTraceback (most" not in f"\n{stderr}", stdout + stderr
    if "--json" in arguments and process.exitcode >= 0 and stdout.startswith("{"):
        schemas.validate_output(arguments, json.loads(stdout))
    return Result(process.exitcode, stdout, stderr)


def _child(root, env, arguments, streams, prepare):
    os.chdir(root)
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, env["PYTHONPATH"])
    for number, (name, stream) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        file = stream.open("w" if number else "r", encoding="utf-8", buffering=1)
        os.dup2(file.fileno(), number)
        setattr(sys, name, file)
    os.fsync, os.sync = (lambda descriptor: None), (lambda: None)  # no test cuts the power
    if prepare:
        prepare()
    sys.exit(main(arguments))
