"""What a repeated `check` costs beside `pre-commit run -a`, and how often a fix runs the suite."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from policies import extend_policy
from support import BROKEN, FIX, PYTEST, TESTS

from boundline_core.testing import Project

FILES, FUNCTIONS, ROUNDS, TARGET = 200, 10, 11, 0.5
COMMANDS = {
    "boundline check": ["boundline", "check", "--only", "--guardian", "ruff", "--guardian", "bandit"],
    "pre-commit run -a": ["pre-commit", "run", "-a"],
}
HOOKS = """\
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff
        entry: ruff check --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: bandit
        name: bandit
        entry: bandit --quiet
        language: system
        types: [python]
"""
FUNCTION = """
def total_{number}(prices: list[float]) -> float:
    kept = [price for price in prices if price > {limit}]
    return round(sum(kept), 2)
"""
#: Notes how many tests each run of the suite ran.
COUNTER = """
import pathlib

def pytest_sessionfinish(session):
    with (pathlib.Path.home() / "runs").open("a") as runs:
        print(sum(item.path.name == "test_calc.py" for item in session.items), file=runs)
"""


def modules(edition):
    return {
        f"shop/part{file // 20}/module{file}.py": "\n".join(
            FUNCTION.format(number=number, limit=file + edition) for number in range(FUNCTIONS)
        )
        for file in range(FILES)
    }


def seconds(project, command):
    began = time.perf_counter()
    subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)
    return time.perf_counter() - began


def ratio(project, label):
    """The two take turns, so that a busy machine slows both. The first turn fills their caches."""
    time.sleep(2)  # neither git nor Boundline trusts the timestamps of a file that is brand new
    first, *rounds = [[seconds(project, each) for each in COMMANDS.values()] for _ in range(ROUNDS + 1)]
    for name, (ours, theirs) in {
        "first": first,
        "repeated": (medians := [statistics.median(times) for times in zip(*rounds, strict=True)]),
    }.items():
        print(
            f"{f'{label}, {name}':<34}{ours * 1000:>13.0f} ms{theirs * 1000:>16.0f} ms{ours / theirs:>7.2f}"
        )
    return medians[0] / medians[1]


def ratios(project):
    project.write({**modules(0), "ruff.toml": 'lint.select = ["E", "F"]\n', ".pre-commit-config.yaml": HOOKS})
    project.commit()
    print(f"{'':<34}{'boundline check':>16}{'pre-commit run -a':>19}{'ratio':>7}")
    clean = ratio(project, "A clean tree")
    project.write(modules(1))
    changed = ratio(project, f"All {FILES} files changed")
    project.git("stash", "--quiet")
    extend_policy(project)
    project.commit()
    project.git("stash", "pop", "--quiet")
    return clean, changed, ratio(project, "The same with a policy")


def whole_runs(project):
    tests = f"{TESTS}\n    def test_other(self):\n        assert double\n"  # so the failing ones are not all
    project.write({"calc.py": BROKEN, "test_calc.py": tests, "conftest.py": COUNTER})
    project.commit()
    result = project.boundline("run", "Fix double()", project.worker(FIX), f"--check={PYTEST}", "--json")
    assert result.json["proof"] == "proven", result.stdout
    sizes = [int(size) for size in (project.home / "runs").read_text().split()]
    whole = sizes.count(tests.count("def test_"))
    print(f"A fix that touches no test: {whole} runs of the whole suite, and {len(sizes) - whole} of a part.")
    return whole


def main():
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        worst, runs = max(ratios(Project(Path(one)))), whole_runs(Project(Path(other)))
    print(f"The targets are a ratio of {TARGET} when repeated, and 2 runs of the whole suite.")
    return worst > TARGET or runs != 2


if __name__ == "__main__":
    sys.exit(main())
