"""Making context packs through the command line, and reading them back."""

import json

#: For a worker: keep each task that it is given in its home.
LISTEN = """
import os, pathlib, sys
ATTEMPT, STEP = int(os.environ["BOUNDLINE_ATTEMPT"]), int(os.environ["BOUNDLINE_STEP"])
pathlib.Path.home().joinpath(f"task-{STEP}-{ATTEMPT}").write_text(sys.stdin.read())
"""


def heard(project, step=1, attempt=1):
    return (project.home / f"task-{step}-{attempt}").read_text()


def plan(project, goal="Make double() right", *briefs, check="true"):
    """Plan a goal. The result's stderr has the warnings about the pack."""
    if not (project.root / ".boundline/config.toml").exists():
        project.boundline("init", f"--check={check}")
    assert project.boundline("goal", goal, *(f"--brief={brief}" for brief in briefs)).exit_code == 0
    result = project.boundline("plan", "--worker=command:true")
    assert result.exit_code == 0, result.stdout + result.stderr
    return result


def follow(project, steps, python, check="true", attempts=1):
    """Run these steps with this Python as the worker."""
    (file := project.home / "plan.json").write_text(json.dumps({"steps": steps}))
    project.boundline("init", f"--check={check}")
    project.boundline("goal", "Do the work")
    assert project.boundline("plan", f"--from={file}", project.worker(LISTEN + python)).exit_code == 0
    return project.boundline("run", f"--attempts={attempts}", "--json")


def pack(project, *arguments):
    return project.boundline("inspect", "--context", *map(str, arguments), "--json").json["context"]


def went_in(context, source):
    """The text of each of a source's items, by origin."""
    return {
        item["origin"]: item["text"] for item in context["items"] if item["source"] == source and item["text"]
    }


def left_out(context, source):
    """The reason for each, by origin."""
    items = (item for item in context["items"] if item["source"] == source)
    return {item["origin"]: item["why_cut"] for item in items if not item["text"]}
