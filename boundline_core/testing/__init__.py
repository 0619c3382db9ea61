"""Fixtures for testing plugins. Load them by name: `pytest -p boundline_core.testing`."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import pytest

from boundline_core.configuration.edit import write_value
from boundline_core.layout import Layout
from boundline_core.records.convert import dump, load
from boundline_core.records.findings import Finding
from boundline_core.records.tasks import Plan, Step
from boundline_core.system import processes


@attrs.frozen
class Result:
    """How a command ended."""

    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


class Project:
    """A temporary git repository with its own HOME, and a `boundline` that runs in it."""

    def __init__(self, folder: Path) -> None:
        self.root: Path = folder / "project"
        self.home: Path = folder / "home"
        self._site = folder / "site"
        for each in (self.root, self.home, self._site):
            each.mkdir()
        self.env: dict[str, str] = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(self._site),
            "BOUNDLINE_TRUST": "1",  # whatever configuration a test writes
        }
        processes.disown()
        self.git("init", "--quiet")

    def write(self, files: Mapping[str, str | bytes | None]) -> None:
        """Write these files, and delete those whose content is None."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name: str) -> str:
        """Return a file's text."""
        return (self.root / name).read_bytes().decode()

    def git(self, *arguments: str) -> str:
        """Run git in the project, and return what it prints."""
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.check_output(command, cwd=self.root, env=self.env, text=True)

    def commit(self) -> None:
        """Commit all files as they are."""
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Commit")

    def install(self, module: str, source: str, *entry_points: str) -> None:
        """Make a one-module package available. An entry point is `KIND.NAME`, such as `guardians.mine`."""
        (self._site / f"{module}.py").write_text(source, encoding="utf-8")
        groups: dict[str, dict[str, str]] = {}
        for kind, _, name in (point.partition(".") for point in entry_points):
            groups.setdefault(f"boundline.{kind}", {})[name] = module
        self._register(module, groups)

    def install_package(self, folder: Path) -> None:
        """Make the plugins of the package in `folder` available as its source stands, without pip."""
        project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))["project"]
        groups = project["entry-points"]
        for top in {re.split("[.:]", target)[0] for group in groups.values() for target in group.values()}:
            places = [home / name for home in (folder / "src", folder) for name in (top, f"{top}.py")]
            source = next((place for place in places if place.exists()), None)
            assert source, f"An entry point names {top}, which is not in {folder} or its src."
            (self._site / source.name).symlink_to(source.resolve())
        self._register(project["name"], groups, project.get("version", "1.0"))

    def _register(self, package: str, groups: Mapping[str, Mapping[str, str]], version: str = "1.0") -> None:
        # Bytecode is matched by size and second, so a quick reinstall would run the old source.
        shutil.rmtree(self._site / "__pycache__", ignore_errors=True)
        metadata = self._site / f"{package.replace('-', '_')}-1.0.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
        sections = (
            f"[{group}]\n{name} = {target}\n" for group in groups for name, target in groups[group].items()
        )
        (metadata / "entry_points.txt").write_text("".join(sections))

    def judge(
        self,
        guardian: str,
        change: Mapping[str, str | bytes | None],
        *,
        options: Mapping[str, Any] | None = None,
    ) -> list[Finding]:
        """Commit the files as they are, `write` the change, and return what one guardian says of it.

        If `boundline check` refuses to run the guardian, or the guardian crashes, the test fails.
        """
        self._configure(guardian, options)
        self.commit()
        self.write(change)
        return _findings_of(
            guardian, self.boundline("check", "--only", f"--guardian={guardian}", "--json").json
        )

    def judge_plan(
        self,
        guardian: str,
        steps: Sequence[Step | str],
        *,
        goal: str = "Make the change",
        options: Mapping[str, Any] | None = None,
    ) -> list[Finding]:
        """Return what one guardian says of a plan with these steps. Text stands for a step's `intent`."""
        plan = Plan(steps=tuple(Step(intent=step) if isinstance(step, str) else step for step in steps))
        return self._probe(guardian, options, goal=goal, plan=dump(plan))

    def judge_action(
        self,
        guardian: str,
        kind: str,
        target: str = "",
        content: str | None = None,
        *,
        planning: bool = False,
        goal: str = "Make the change",
        options: Mapping[str, Any] | None = None,
    ) -> list[Finding]:
        """Return what one guardian says of a worker's action, which is not carried out.

        The `target` of `run` is a command, of `read` and `write` a path, of `ask` a prompt and of `tool` its
        title; `attempt` has none. A `write` gives the file this `content`, or deletes it.
        """
        action = {"kind": kind, "target": target, "content": content, "planning": planning}
        return self._probe(guardian, options, goal=goal, action=action)

    def _probe(self, guardian: str, options: Mapping[str, Any] | None, **question: Any) -> list[Finding]:
        self._configure(guardian, options)
        done = subprocess.run(
            [sys.executable, "-P", "-m", "boundline_core.testing.probe"],
            input=json.dumps({"guardian": guardian, **question}),
            cwd=self.root,
            env=self.env,
            stdout=subprocess.PIPE,
            text=True,
            timeout=120,
            check=True,
        )
        return _findings_of(guardian, json.loads(done.stdout))

    def _configure(self, guardian: str, options: Mapping[str, Any] | None) -> None:
        if options is not None:
            write_value(Layout(self.root).config, f"options.guardians.{guardian}", dict(options))

    def worker(self, python: str) -> str:
        """A `--worker` flag for a program that runs this Python in the project."""
        script = self.home / "worker.py"
        script.write_text(python, encoding="utf-8")
        return f"--worker=command:{shlex.join([sys.executable, str(script)])}"

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        """Start the command line, and leave it running."""
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "boundline_core", *arguments],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def boundline(self, *arguments: str, stdin: str = "", timeout: float = 120) -> Result:
        """Run the command line to its end. A traceback or a bug fails the test."""
        with self.start(*arguments) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            finally:
                process.kill()
        assert process.returncode != 70 and "\nTraceback (most" not in f"\n{stderr}", stdout + stderr
        return Result(process.returncode, stdout, stderr)


def _findings_of(guardian: str, answer: Mapping[str, Any]) -> list[Finding]:
    assert "error" not in answer, answer["error"]["message"]
    return [load(each, Finding) for each in answer["findings"] if each["guardian"] == guardian]


@pytest.fixture
def project(tmp_path: Path) -> Project:
    """An empty project."""
    return Project(tmp_path.resolve())
