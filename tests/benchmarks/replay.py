"""How real work fares: a project's commits in turn, and then a deliberate break in each of its packages.

Each is a worker's change, with one attempt, the default guardians and the checks that `init` detects.
It fails if a commit that passes the project's own tests is rejected, or if a break completes.

LIST is a TOML file with a table for each project:

    ["OWNER/NAME"]
    kind = "Python, uv workspace"
    repository = "../clones/NAME"        # a git repository, from the list's folder
    commits = "BEFORE..LAST"             # along first parents
    setup = "uv sync --all-packages"     # runs again when a manifest changes
    test = "uv run pytest"               # the project's own command, which Boundline is not told
    packages = ["packages/one/src/*.py"] # for each package, a git pathspec of its source

The tool chains must be on PATH. FOLDER keeps the workspaces, and each run's JSON in NAME/runs.
Give the same FOLDER again to resume.
"""

import argparse
import collections
import json
import resource
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from clones import TEST_SECONDS, Clone

ENDINGS = ("proven", "checked", "waiting", "rejected")
WAITING = 3  # the exit code


class Project(NamedTuple):
    name: str
    kind: str
    repository: str
    commits: str
    setup: str
    test: str
    packages: list[str]


class Run(NamedTuple):
    title: str
    exit_code: int
    status: dict
    stderr: str
    cpu_seconds: float
    passes_own_tests: bool | None = None  # tried only for a change that was stopped

    @property
    def ending(self):
        if self.exit_code == 0:
            return self.status["proof"]
        return "waiting" if self.exit_code == WAITING else "rejected"

    @property
    def completed(self):
        return self.exit_code == 0

    def reasons(self):
        """Say why it ended so: a question in full, and the start of a rejection."""
        if self.completed:
            return self.status["proven_by"][:1]
        if "error" in self.status:
            return [f"{self.status['error']['code']}: {self.status['error']['message']}"]
        lines = [f"{self.status.get('reason')}: {self.status.get('summary', self.stderr)}"]
        for finding in self.status.get("findings", ()):
            if finding["severity"] in ("blocker", "risk"):
                place = f" in {finding['path']}" if finding["path"] else ""
                lines.append(f"{finding['severity']} from {finding['guardian']}{place}: {finding['message']}")
        return lines if self.ending == "waiting" else [line[:200] for line in lines[:4]]


class Replay:
    """One project's workspace, and a second clone where its own tests run without Boundline."""

    def __init__(self, project, folder):
        self.project = project
        self.workspace = Clone(project.repository, folder / "workspace", project.setup)
        self.reference = Clone(project.repository, folder / "reference", project.setup)
        self.runs = folder / "runs"
        self.runs.mkdir(exist_ok=True)

    def boundline(self, *arguments):
        return subprocess.run(
            [sys.executable, "-P", "-m", "boundline_core", "--json", *arguments],
            cwd=self.workspace.root,
            env=self.workspace.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def init(self, commit):
        """Run `init` on the commit, unless it has run. Return what it printed."""
        saved = self.runs / "init.json"
        if not saved.exists():
            self.workspace.move_to(commit)
            done = self.boundline("init")
            saved.write_text(done.stdout)
        self.boundline("session", "abandon")  # one that was interrupted
        return json.loads(saved.read_text())

    def apply(self, patch, goal, title):
        """Have a worker apply the patch, and give the session up if it does not complete."""
        worker = f"--worker=command:git apply --allow-empty {shlex.quote(str(patch))}"
        began = children_cpu()
        done = self.boundline("run", worker, "--attempts=1", "--", goal)
        seconds = round(children_cpu() - began, 1)
        if done.returncode:
            self.boundline("session", "abandon")
        return Run(title, done.returncode, json.loads(done.stdout or "{}"), done.stderr, seconds)

    def passes_own_tests(self, commit, log):
        self.reference.move_to(commit)
        return self.reference.shell(self.project.test, log, TEST_SECONDS) == 0

    def commit(self, commit, patch):
        self.workspace.move_to(f"{commit}^")
        self.workspace.git("diff", "--binary", f"--output={patch}", f"{commit}^", commit)
        subject = self.workspace.git("log", "-1", "--format=%s", commit)
        run = self.apply(patch, subject, f"{commit[:7]} {subject[:70]}")
        if run.completed:
            return run
        return run._replace(passes_own_tests=self.passes_own_tests(commit, patch.with_suffix(".log")))

    def deliberate_break(self, commit, package, patch):
        if not (self.runs / "sound.log").exists():
            if not self.passes_own_tests(commit, log := self.runs / "unbroken.log"):
                raise SystemExit(f"{commit} fails its own tests, so no break can be confirmed. See {log}.")
            log.rename(self.runs / "sound.log")
        self.reference.move_to(commit)
        place = self.reference.write_break(package, self.project.test, patch)
        self.workspace.move_to(commit)
        return self.apply(patch, "Simplify a line", f"A break at {place}")

    def saved_run(self, name, make, *arguments):
        """Return the run of this name, which is made first if it is not on disk."""
        saved = self.runs / f"{name}.json"
        if not saved.exists():
            run = make(*arguments, saved.with_suffix(".patch"))
            saved.write_text(json.dumps(run._asdict(), indent=2))
        run = Run(**json.loads(saved.read_text()))
        notes = {True: ["It passes its own tests."], False: ["It fails its own tests."], None: []}
        heading = f"  {run.ending:<8} {run.cpu_seconds:>5.1f} s  {run.title}"
        print(heading, *run.reasons(), *notes[run.passes_own_tests], sep="\n" + " " * 22, flush=True)
        return run


class Row(NamedTuple):
    title: str
    kind: str
    commits: list[Run]
    breaks: list[Run]

    def wrongly_rejected(self):
        return [run for run in self.commits if run.ending == "rejected" and run.passes_own_tests]

    def missed_breaks(self):
        return [run for run in self.breaks if run.completed]

    def cells(self):
        endings = collections.Counter(run.ending for run in self.commits)
        counts = [len(self.commits), *(endings[name] for name in ENDINGS), len(self.wrongly_rejected())]
        stopped = len(self.breaks) - len(self.missed_breaks())
        return [self.title, self.kind, *map(str, counts), f"{stopped} of {len(self.breaks)}"]


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def replay_project(project, folder, limit):
    replay = Replay(project, folder / project.name.rpartition("/")[2])
    commits = replay.workspace.git("rev-list", "--first-parent", "--reverse", project.commits).split()[:limit]
    detected = replay.init(f"{commits[0]}^")
    print(f"{project.name}, {len(commits)} commits. Detected: {detected.get('checks', detected)}", flush=True)
    row = Row(f"{project.name}, to `{commits[-1][:7]}`", project.kind, [], [])
    for number, commit in enumerate(commits, 1):
        row.commits.append(replay.saved_run(f"{number:02}-{commit[:7]}", replay.commit, commit))
    for number, package in enumerate(project.packages, 1):
        name = f"break{number}-{commits[-1][:7]}"
        row.breaks.append(replay.saved_run(name, replay.deliberate_break, commits[-1], package))
    return row


def print_table(rows):
    headings = ["Project", "Kind", "Commits", "`proven`", "`checked`", "Waiting", "Rejected"]
    headings += ["Of those, passing their own tests", "Breaks stopped"]
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(row.cells())} |")


def read_projects(path):
    projects = {}
    for name, table in tomllib.loads(path.read_text()).items():
        table["repository"] = str((path.parent / table["repository"]).resolve())
        projects[name] = Project(name, **table)
    return projects


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("list", type=Path, metavar="LIST")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="OWNER/NAME", help="the projects; by default, all")
    parser.add_argument("--commits", type=int, metavar="N", help="replay only the first N of each")
    arguments = parser.parse_args()
    projects = read_projects(arguments.list)
    if unknown := set(arguments.names) - set(projects):
        parser.error(f"The list has no {', '.join(sorted(unknown))}. It has {', '.join(projects)}.")

    rows, total = [], Row("In all", "", [], [])
    for name in arguments.names or projects:
        rows.append(row := replay_project(projects[name], arguments.folder.resolve(), arguments.commits))
        total.commits.extend(row.commits)
        total.breaks.extend(row.breaks)
    print_table([*rows, total])
    return bool(total.wrongly_rejected() or total.missed_breaks())


if __name__ == "__main__":
    sys.exit(main())
