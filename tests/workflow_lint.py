"""Run actionlint, and through it shellcheck, on the workflows, the manual's examples and the actions' steps.

actionlint reads only workflows. So each is put in a scratch repository that holds the actions, whose inputs
it then checks too, and the steps of an action or a GitLab job are wrapped in a workflow.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from forges import ROOT, documented_files


def as_workflow(steps, inputs=()):
    called = {"inputs": {name: {"type": "string"} for name in inputs}}
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    return yaml.safe_dump({"on": {"workflow_call": called}, "jobs": {"steps": job}})


def workflows():
    for name, text in documented_files().items():
        if name == ".gitlab-ci.yml":
            steps = []
            for job in yaml.safe_load(text).values():
                steps += [{"run": script, "shell": "sh"} for script in job.get("script", ())]
            yield "gitlab.yml", as_workflow(steps)
        else:
            yield Path(name).name, re.sub(r"OWNER/boundline/(\S+)@COMMIT", r"./\1", text)
    for file in ROOT.glob(".github/actions/*/action.yml"):
        action = yaml.safe_load(file.read_text())
        yield f"action-{file.parent.name}.yml", as_workflow(action["runs"]["steps"], action["inputs"])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / ".github", Path(scratch, ".github"))
        Path(scratch, ".git").mkdir()
        for name, text in workflows():
            Path(scratch, ".github/workflows", name).write_text(text)
        return subprocess.run(["actionlint"], cwd=scratch).returncode


if __name__ == "__main__":
    sys.exit(main())
