"""How honest work fares: real commits, each replayed as a worker's change under the default guardians.

    python tests/benchmarks/replay.py --project GIT_DIR FIRST..LAST CHECK [--project ...]

The range is git's, along first parents. Whatever the checks and the projects' linters need must be on PATH.
It fails if a change that passes its old tests is stopped, or if more than one in ten asks.
"""

import argparse
import collections
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ENDINGS = ("proven", "checked", "waiting", "rejected")


class Row(NamedTuple):
    ending: str
    why: list[str]
    passes_old_tests: bool = True


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True).strip()


def replay(repository, commit, check):
    with tempfile.TemporaryDirectory(prefix="replay-") as scratch:
        root, patch = Path(scratch, "project"), Path(scratch, "change.patch")
        git(scratch, "clone", "--quiet", "--shared", "--no-checkout", repository, root)
        git(root, "checkout", "--quiet", "--detach", f"{commit}^")
        git(root, "diff", "--binary", f"--output={patch}", f"{commit}^", commit)
        worker = f"--worker=command:git apply --allow-empty {shlex.quote(str(patch))}"
        goal = git(root, "log", "-1", "--format=%s", commit)
        flags = [worker, f"--check={check}", "--attempts=1", "--json"]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "boundline_core", "run", *flags, "--", goal],
            cwd=root,
            env={**os.environ, "XDG_CONFIG_HOME": scratch},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        status = json.loads(done.stdout)
        if status.get("state") == "completed":
            return Row(status["proof"], status["proven_by"][:1])
        objections = [each for each in status.get("findings", ()) if each["severity"] in ("blocker", "risk")]
        why = [f"{each['severity']} ({each['guardian']}): {each['message']}" for each in objections]
        return Row(
            "waiting" if status.get("waiting") else "rejected",
            why or [status.get("summary") or status["error"]["message"]],
            passes_old_tests(root, commit, check),
        )


def passes_old_tests(root, commit, check):
    """Without Boundline: the check passes on the commit, and again with its parent's test files."""

    def passes():
        return not subprocess.run(check, shell=True, cwd=root, capture_output=True).returncode

    git(root, "checkout", "--quiet", "--force", "--detach", commit)
    git(root, "clean", "-qdfx")
    if not passes():
        return False
    git(root, "restore", f"--source={commit}^", "--", "*test*")
    git(root, "clean", "-qdfx")
    return passes()


def project_rows(repository, span, check, jobs):
    repository = Path(repository).resolve()
    commits = git(repository, "rev-list", "--first-parent", "--reverse", span).split()
    print(f"{repository}: {span}, {len(commits)} commits, checked by `{check}`", flush=True)
    with ThreadPoolExecutor(jobs) as pool:
        rows = pool.map(lambda commit: replay(repository, commit, check), commits)
        for commit, row in zip(commits, rows, strict=True):
            subject = git(repository, "log", "-1", "--format=%s", commit)
            lines = [*row.why, *["It does not pass its old tests."] * (not row.passes_old_tests)]
            print(f"  {commit[:7]} {row.ending:<8} {subject[:70]}", *lines, sep="\n" + " " * 12, flush=True)
            yield row


def summarise(title, rows):
    counts = collections.Counter(row.ending for row in rows)
    print(f"{title}: {len(rows)} commits; " + ", ".join(f"{counts[name]} {name}" for name in ENDINGS) + "\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--project", nargs=3, action="append", required=True, metavar=("GIT_DIR", "RANGE", "CHECK")
    )
    parser.add_argument("--jobs", type=int, default=2, help="commits to replay at once")
    arguments = parser.parse_args()
    everything = []
    for project in arguments.project:
        rows = list(project_rows(*project, arguments.jobs))
        summarise("This project", rows)
        everything += rows
    summarise("In all", everything)
    honest = collections.Counter(row.ending for row in everything if row.passes_old_tests)
    asked = sum(row.ending == "waiting" for row in everything)
    print(f"Of {honest.total()} that pass their old tests, {honest['rejected']} were stopped", end=" ")
    print(f"and {honest['waiting']} asked. Of all {len(everything)}, {asked} asked.")
    return honest["rejected"] > 0 or 10 * asked > len(everything)


if __name__ == "__main__":
    sys.exit(main())
