"""Queues, races and combinations, as the tests of `report` and `stats` need them."""

import shlex
import shutil

from support import FIXED, GREP

FIXER = f"printf %s {shlex.quote(FIXED)} > calc.py"
#: The operator is asked about this.
CHEAT = FIXER.replace("    return", "    if n == 5:\n        return 10\n    return")


def add(project, goal, shell, *flags):
    """Queue a goal, with this shell command as the worker."""
    (project.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    flags = f"--worker=command:{shell}", f"--check={GREP}", "--attempts=1", *flags
    assert project.boundline("queue", "add", goal, *flags).exit_code == 0


def other_repository(project, name="other"):
    """Copy the project as it is now, and return the flags for a goal in that copy."""
    shutil.copytree(project.root, project.home / name, ignore=shutil.ignore_patterns(".boundline"))
    listed = project.home / f"{name}.txt"
    listed.write_text(f"{project.home / name}\n")
    return f"--repos={listed}", "--trust"


def race(project, *shells):
    first, *others = (f"command:{shell}" for shell in shells)
    flags = f"--worker={first}", *(f"--race={each}" for each in others), f"--check={GREP}", "--attempts=1"
    return project.boundline("run", "Make double() right", *flags)


def combination(project):
    """Land two queued goals that conflict, which is session 3."""
    add(project, "Multiply", FIXER)
    add(project, "Multiply, and say so", FIXER.replace("n * 2", "n * 2  # twice"))
    assert project.boundline("queue", "run").exit_code == 0
    project.boundline("land", "1", "2")
