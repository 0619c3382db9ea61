"""Running the command line in a fork of a process that has done its imports, which take most of its time."""

import functools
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


class Command:
    """A forked command line, with as much of `Popen` as the tests use. Its streams are files."""

    def __init__(self, project, *arguments, stdin="", prepare=None):
        """`prepare` is called first, in the new process."""
        self._arguments = arguments
        self._folder = tempfile.TemporaryDirectory()
        self._streams = [Path(self._folder.name, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(self._streams, (stdin, "", ""), strict=True):
            stream.write_text(text, encoding="utf-8")
        self._process = _CONTEXT.Process(
            target=_child, args=(project.root, project.env, arguments, self._streams, prepare)
        )
        with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parent)):  # for it to find `warming`
            self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.wait()
        self._folder.cleanup()

    @property
    def returncode(self):
        return self._process.exitcode

    @property
    def stderr(self):
        """Yield each line as it is written, until the command ends."""
        with self._streams[2].open(encoding="utf-8") as file:
            while True:
                has_ended = self.returncode is not None
                yield from file
                if has_ended:
                    return
                self._process.join(0.02)

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()

    def wait(self, timeout=120):
        self._process.join(timeout)
        if self._process.is_alive():
            self.kill()
            raise TimeoutError(self._arguments)
        return self.returncode

    def communicate(self, timeout=120):
        self.wait(timeout)
        return tuple(stream.read_text(encoding="utf-8") for stream in self._streams[1:])


def boundline(project, *arguments, stdin="", timeout=120, prepare=None):
    """As `Project.boundline`."""
    with Command(project, *arguments, stdin=stdin, prepare=prepare) as command:
        stdout, stderr = command.communicate(timeout)
    assert command.returncode != 70 and "\nTraceback (most" not in f"\n{stderr}", stdout + stderr
    if "--json" in arguments and command.returncode >= 0 and stdout.startswith("{"):
        schemas.validate_output(arguments, json.loads(stdout))
    return Result(command.returncode, stdout, stderr)


def use_forks(project):
    """Make the project fork its commands. `Project.start(project)` still starts a new interpreter."""
    project.boundline = functools.partial(boundline, project)
    project.start = functools.partial(Command, project)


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
