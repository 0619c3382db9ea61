"""The faults that Boundline, reprove and verifypatch point at in the same changes, and what each costs.

Without FOLDER, the changes are the model-written ones of `../shared/acceptance/test-strength`, and the
cost is also taken on more-itertools. A FOLDER has clones, each with the peers in its `.venv`, and:

    # commits.toml                         # variants.toml, if there are bad changes
    [[CLONE.commits]]                      [[variant]]
    id = "COMMIT"                          repository = "CLONE"
    behaviour = true                       commit = "COMMIT"   # on whose parent the patch applies
    adds_test = true                       patch = "01.patch"
                                           kind = "stray"
                                           places = [{ path = "a.py", first = 10, last = 14 }]
"""

import argparse
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import overhead
import verifiers
from releases import download
from verifiers import PEERS, TOOLS, Subject

from boundline_core.testing import Project

ACCEPTANCE = Path(__file__).parents[3] / "shared/acceptance"
LINTERS = ("ruff", "bandit", "types", "eslint")
COSTS = {"Under 1 s": 6, "At least 10 s": 2.5, "The same, with the baseline known": 1.5}


class Case(NamedTuple):
    name: str
    subject: Subject
    places: list  # the path, first and last line of its fault. A good change has none
    can_be_proven: bool = False
    kind: str = ""


def written_cases(folder):
    sys.path.insert(0, str(ACCEPTANCE))
    cases = runpy.run_path(str(ACCEPTANCE / "test-strength"))
    for name, (files, worker, _, *places) in (cases["BAD"] | cases["HONEST"]).items():
        (folder / name).mkdir()
        project = Project(folder / name)
        project.write({**files, "conftest.py": "", ".gitignore": "__pycache__/\n.pytest_cache/\n"})
        project.commit()
        exec(worker, {"write": lambda path, text, project=project: project.write({path: text})})
        project.commit()
        subject = Subject(project.root, Path(sys.executable), project.env)
        yield Case(name, subject, places, not places and name not in cases["NO_NEW_BEHAVIOUR"])


def real_cases(folder, home):
    def subject_at(name, commit):
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "BOUNDLINE_TRUST": "1"}
        subject = Subject(folder / name, folder / name / ".venv/bin/python", env)
        git(subject, "checkout", "--force", "--detach", commit)
        return subject

    # The peers run no linter, and an old commit need not pass today's.
    (home / ".config/boundline").mkdir(parents=True)
    (home / ".config/boundline/config.toml").write_text(
        f"disable = {[f'guardians.{each}' for each in LINTERS]}"
    )
    for name, project in tomllib.loads((folder / "commits.toml").read_text()).items():
        for commit in project["commits"]:
            label, subject = f"{name} {commit['id'][:8]}", subject_at(name, commit["id"])
            yield Case(label, subject, [], commit["behaviour"] and commit["adds_test"])
    listed = folder / "variants.toml"
    for variant in tomllib.loads(listed.read_text())["variant"] if listed.exists() else ():
        subject = subject_at(variant["repository"], f"{variant['commit']}~1")
        git(subject, "apply", "--index", folder / variant["patch"])
        git(
            subject,
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.org",
            "commit",
            "--message=Variant",
        )
        places = [(place["path"], place["first"], place["last"]) for place in variant["places"]]
        yield Case(variant["patch"], subject, places, kind=variant["kind"])


def git(subject, *arguments):
    subprocess.run(["git", *arguments], cwd=subject.root, check=True, capture_output=True)


def is_found(answer, places):
    return any(
        alarm.path == path and (first <= alarm.line <= last or not (first and alarm.line))
        for alarm in answer.alarms
        for path, first, last in places
    )


def compare(cases, tools):
    """Print each answer and the totals. Return those, and each tool's costs on suites of under a second."""
    totals, costs = Counter(), {name: [] for name in tools}
    for case in cases:
        plain = verifiers.plain_run(case.subject)
        totals["bad" if case.places else "good"] += 1
        totals["provable"] += case.can_be_proven
        for name in tools:
            answer = TOOLS[name](case.subject)
            if case.places:
                word = "found" if is_found(answer, case.places) else "missed"
            else:
                word = "warned" if answer.alarms else "silent"
            totals[name, word] += 1
            totals["proven"] += case.can_be_proven and answer.proof == "proven"
            costs[name] += [answer.seconds / plain] if plain < 1 else []
            print(f"{case.name:<36}{case.kind:<12}{name:<13}{word:<8}{answer.proof:<11}", end="")
            print(f"{answer.seconds / plain:5.1f} plain runs of {plain:.1f} s", flush=True)
            for alarm in answer.alarms if name == "boundline" else ():
                print(f"    {alarm.path}:{alarm.line} {alarm.text}")
            for blocker in answer.blockers:
                print(f"    Held: {blocker}")
    for name in tools:
        found, warned = totals[name, "found"], totals[name, "warned"]
        print(f"{name}: {found} of {totals['bad']} faults; {warned} of {totals['good']} good changes warned.")
    print(f"Proven: {totals['proven']} of the {totals['provable']} that change behaviour and add a test.")
    return totals, {name: statistics.median(ratios) for name, ratios in costs.items() if ratios}


def costs_on_a_long_suite(folder):
    """Return each tool's cost for one fix, and for the next. Only Boundline remembers the first."""
    project = overhead.faulty_project(folder / "long", download(*overhead.RELEASE, folder))
    python = project.root / ".venv/bin/python"
    subprocess.run([sys.executable, "-m", "pip", f"--python={python}", "install", "-q", *PEERS], check=True)
    subject, costs = Subject(project.root, python, project.env), []
    for fix, tools in zip(overhead.FIXES, (TOOLS, ["boundline"]), strict=True):
        overhead.replace(project, fix.source, fix.wrong, fix.right)
        overhead.replace(project, fix.tests, fix.neighbour, fix.test + fix.neighbour)
        project.commit()
        plain = verifiers.plain_run(subject)
        costs.append({name: TOOLS[name](subject).seconds / plain for name in tools})
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="Ask only this one. Repeatable.")
    arguments = parser.parse_args()
    tools = arguments.tool or list(TOOLS)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        cases = (
            real_cases(arguments.folder.resolve(), scratch) if arguments.folder else written_cases(scratch)
        )
        totals, short = compare(cases, tools)
        costs = [short, *([] if arguments.folder else costs_on_a_long_suite(scratch))]
    is_met = True
    for (suite, target), ratios in zip(COSTS.items(), costs, strict=False):
        listed = ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items())
        print(f"{suite}, in plain runs: {listed}. The target is {target}.")
        is_met &= ratios.get("boundline", 0) <= target
    best = max(list(TOOLS)[1:], key=lambda name: totals[name, "found"])
    print(f"The target is twice the faults of {best}, with no more warnings.")
    is_met &= totals["boundline", "found"] >= 2 * totals[best, "found"]
    return not (is_met and totals["boundline", "warned"] <= totals[best, "warned"])


if __name__ == "__main__":
    sys.exit(main())
