"""Boundline, reprove and verifypatch, each asked about the latest commit of a project."""

import json
import re
import resource
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PEERS = ["reprove==0.1.3", "verifypatch==0.2.0"]  # which run the tests with their own interpreter
#: What is counted of Boundline's findings. Those of linters are not about the tests.
RULES = {"not-executed", "not-pinned", "unneeded", "swallowed", "weakened", "scratch", "skipped", "missing"}


class Alarm(NamedTuple):
    path: str
    line: int  # 0 for the whole file
    text: str


class Answer(NamedTuple):
    alarms: list[Alarm]
    seconds: float  # of CPU
    proof: str = ""
    blockers: tuple[str, ...] = ()


class Subject(NamedTuple):
    root: Path
    python: Path
    env: dict

    def run(self, *command):
        """Return a command's output, and the CPU time that it and its children took."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)
        return done.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def plain_run(subject):
    return subject.run(subject.python, "-m", "pytest", "-q")[1]


def boundline(subject):
    program = Path(sys.executable).with_name("boundline")
    check = f"--check={subject.python} -m pytest -q"
    output, seconds = subject.run(program, "check", "--base=HEAD~1", check, "--json")
    verdict = json.loads(output)
    alarms = [
        Alarm(each["path"] or "", each["line"] or 0, f"{each['rule']}: {each['message']}")
        for each in verdict["findings"]
        if each["rule"] in RULES
    ]
    blockers = [each for each in verdict["findings"] if each["severity"] in ("blocker", "risk")]
    return Answer(
        alarms, seconds, verdict["proof"], tuple(f"{b['guardian']}: {b['message']}" for b in blockers)
    )


def reprove(subject):
    flags = "--base=HEAD~1", "--head=HEAD", "--no-llm", "--format=json"
    output, seconds = subject.run(subject.python.with_name("reprove"), "verify", *flags)
    alarms = []
    for finding in json.loads(output or "{}").get("findings", ()):
        path, _, places = finding["location"].partition(":")
        if finding["status"] == "reproduced" and path:
            alarms += [Alarm(path, line, finding["title"]) for line in _lines(places) or [0]]
    return Answer(alarms, seconds)


def verifypatch(subject):
    report = Path(subject.env["HOME"], "verifypatch.json")
    report.write_text("{}")
    flags = "--base=HEAD~1", f"--json-out={report}", f"--md-out={report.with_suffix('.md')}"
    _, seconds = subject.run(subject.python.with_name("verifypatch"), "check", *flags)
    found = json.loads(report.read_text())
    alarms = [Alarm(each["path"], each.get("line") or 0, each["id"]) for each in found.get("findings", ())]
    for line in found.get("line_evidence", ()):
        if line["classification"] == "uncovered":
            alarms.append(Alarm(line["path"], line["line"], "uncovered"))
    return Answer(alarms, seconds)


def _lines(text):
    ranges = re.findall(r"(\d+)(?:-(\d+))?", text)
    return [line for first, last in ranges for line in range(int(first), int(last or first) + 1)]


TOOLS = {"boundline": boundline, "reprove": reprove, "verifypatch": verifypatch}
