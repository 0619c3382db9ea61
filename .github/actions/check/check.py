"""The step that runs `boundline check`, and with it the pull request's tests. It has no token."""

import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import checkout
import pull_request
import runner
import summary
from answers import Answers

_FORMATS = {"json": "check.json", "markdown": "check.md", "sarif": "check.sarif"}
_LOG_LINES = 30
# Tokens that a workflow may have set for the whole job, and the files through which a step affects the job.
_WITHHELD = """
    GITHUB_TOKEN GH_TOKEN ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN
    GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY
"""


def main() -> int:
    project = checkout.project_folder()
    base = checkout.base_commit(project, pull_request.from_event())
    checkout.refuse_stored_token(project)
    answers = Answers.read(Path(os.environ["ACTION_ANSWERS"]))
    folder = runner.new_folder()
    files = {form: folder / name for form, name in _FORMATS.items()}

    exit_code, log = _run(_arguments(base, answers, files), project, folder)
    if not all(file.exists() for file in files.values()):
        runner.set_output("exit-code", exit_code or 2)
        runner.write_summary(summary.of_failure(log))
        runner.annotate("error", f"The check could not run.\n{log}")
        return exit_code or 2
    findings = json.loads(files["json"].read_bytes())["findings"]
    risks = [finding["id"] for finding in findings if finding["severity"] == "risk"]
    runner.write_summary(summary.of_result(files["markdown"].read_text(encoding="utf-8"), risks, answers))
    for name, value in {"exit-code": exit_code, **files}.items():
        runner.set_output(name, value)
    return exit_code


def _arguments(base: str, answers: Answers, files: dict[str, Path]) -> list[str]:
    # A file that an earlier step left behind is no part of the change, and would alter the risks' ids.
    arguments = ["check", f"--base={base}", "--tracked", "--trust", "--format=github"]
    arguments += [f"--output={form}={file}" for form, file in files.items()]
    arguments += [f"--accept={id}={login}" for id, login in answers.accepted.items()]
    arguments += [f"--policy={name}" for name in os.environ["ACTION_POLICY"].replace(",", " ").split()]
    if required := os.environ["ACTION_REQUIRE"].strip():
        arguments.append(f"--require={required}")
    return arguments


def _run(arguments: list[str], project: Path, folder: Path) -> tuple[int, str]:
    """Return the exit code and the end of stderr. Only stdout, which is escaped, may hold commands."""
    env = {name: value for name, value in os.environ.items() if name not in _WITHHELD.split()}
    env["XDG_STATE_HOME"] = str(folder / "state")  # so that no `boundline approve` on this machine counts
    command = [sys.executable, "-I", "-m", "boundline_core", *arguments]
    annotations = folder / "annotations.txt"
    tail: collections.deque[str] = collections.deque(maxlen=_LOG_LINES)
    with (
        runner.commands_stopped(),
        annotations.open("wb") as stdout,
        subprocess.Popen(
            command, cwd=project, env=env, stdout=stdout, stderr=subprocess.PIPE, errors="replace"
        ) as process,
    ):
        for line in process.stderr or ():
            print(line, end="", flush=True)
            tail.append(line)
    sys.stdout.buffer.write(annotations.read_bytes())
    return process.returncode, "".join(tail).strip()
