"""The steps of GitHub's workflows and GitLab's pipeline."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from boundline_plugins._shared.environments.documents import read_yaml, strings, value_at
from boundline_plugins._shared.environments.folders import enclosing_folders
from boundline_plugins._shared.runners.declared.scripts import UNKNOWN, Script

_TOP = re.compile(r"\$\{\{\s*github\.workspace\s*\}\}|\$\{?(GITHUB_WORKSPACE|CI_PROJECT_DIR)\b\}?")
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}|\$\[\[.*?\]\]", re.DOTALL)
_MAIN_WORKFLOW = re.compile(r"(ci|tests?|main|build)\.")
#: The names of workflows and jobs that are for something other than the ordinary tests.
_OTHER_PURPOSE = re.compile(
    r"release|publish|deploy|bench|codspeed|nightly|fuzz|downstream|upstream|e2e|docs|smoke|mutat",
    re.IGNORECASE,
)


def in_github(folder: Path) -> Iterator[Script]:
    top = enclosing_folders(folder)[-1]
    files = sorted(top.glob(".github/workflows/*.y*ml"))
    for file in sorted(files, key=lambda file: not _MAIN_WORKFLOW.match(file.name)):
        workflow = None if _OTHER_PURPOSE.search(file.name) else read_yaml(file)
        for job in _jobs(value_at(workflow, "jobs")):
            steps = value_at(job, "steps")
            for step in steps if isinstance(steps, list) else ():
                levels = [step, *(value_at(each, "defaults", "run") for each in (job, workflow))]
                starts = (start for each in levels for start in strings(value_at(each, "working-directory")))
                tables = [value_at(each, "env") for each in (workflow, job, step)]
                for text in strings(value_at(step, "run")):
                    yield _script(file.name, text, top, next(starts, "."), tables)


def in_gitlab(folder: Path) -> Iterator[Script]:
    top = enclosing_folders(folder)[-1]
    pipeline = read_yaml(top / ".gitlab-ci.yml")
    for job in _jobs(pipeline):
        levels = [
            job,
            value_at(job, "<<"),
            *(pipeline.get(name) for name in strings(value_at(job, "extends"))),
        ]
        lines = []
        for key in ("before_script", "script"):
            lines += next(filter(None, (strings(value_at(each, key)) for each in levels)), [])
        tables = [value_at(each, "variables") for each in (pipeline, *reversed(levels))]
        yield _script(".gitlab-ci.yml", "\n".join(lines), top, ".", tables)


def _jobs(table: object) -> Iterator[object]:
    for name, job in table.items() if isinstance(table, dict) else ():
        if not (name.startswith(".") or _OTHER_PURPOSE.search(name)):
            yield job


def _script(source: str, text: str, top: Path, start: str, tables: list[object]) -> Script:
    folder = top / _EXPRESSION.sub(UNKNOWN, _TOP.sub(".", start))

    def expanded(value: str) -> str:
        return _EXPRESSION.sub(UNKNOWN, _TOP.sub(lambda _: os.path.relpath(top, folder), value))

    variables = {}
    for table in tables:
        for name, value in table.items() if isinstance(table, dict) else ():
            if isinstance(value, str):
                variables[name] = expanded(value)
    return Script(source, expanded(text), folder, variables)
