"""What routing `plan` through the template adapter adds, as a multiple of `python -c pass`."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from boundline_core.testing import Project

BOUNDLINE = str(Path(sys.executable).with_name("boundline"))
TEMPLATE = Path(__file__).parents[2] / "adapter-template"
TARGET, ROUNDS = 12, 31
NO_BRIDGE = """
import sys
from boundline_core.cli import main
main(["run", "Touch it", "--worker=command:touch it", "--json"])
sys.exit(any(name.startswith("boundline_plugins.adapters.bridge") for name in sys.modules))
"""


def seconds(project, *command):
    began = time.perf_counter()
    subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)
    return time.perf_counter() - began


def workspace(folder, *flags):
    folder.mkdir()
    project = Project(folder)
    project.write({"shop.py": "def total(prices):\n    return sum(prices)\n"})
    project.commit()
    site = project.env["PYTHONPATH"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", f"--target={site}", TEMPLATE],
        check=True,
        capture_output=True,
    )
    seconds(project, BOUNDLINE, "init", "--check=true", *flags)
    return project


def planning(project):
    """In a first session each time, as earlier ones would be read too."""
    shutil.rmtree(project.root / ".boundline/traces", ignore_errors=True)
    (project.root / ".boundline/session.json").unlink()
    seconds(project, BOUNDLINE, "goal", "Rename total to subtotal")
    return seconds(project, BOUNDLINE, "plan", "--planner=direct")


def main():
    with tempfile.TemporaryDirectory() as folder:
        plain, routed = (
            workspace(Path(folder, "plain")),
            workspace(Path(folder, "routed"), "--adapter=my-template"),
        )
        rounds = [
            [seconds(plain, sys.executable, "-c", "pass"), planning(plain), planning(routed)]
            for _ in range(ROUNDS)
        ]
        imported = subprocess.run(
            [sys.executable, "-c", NO_BRIDGE], cwd=plain.root, env=plain.env, capture_output=True
        ).returncode
    bare, built_in, adapter = map(statistics.median, zip(*rounds, strict=True))
    added = statistics.median(routed - plain for _, plain, routed in rounds)
    times = {"python -c pass": bare, "plan, built-in": built_in, "plan, routed": adapter, "added": added}
    for name, median in times.items():
        print(f"{name:<16} {median * 1000:>5.0f} ms  {median / bare:>4.1f}x")
    print(f"The target for what is added is {TARGET}x.")
    print(f"A run with no adapter {'imports' if imported else 'does not import'} the bridge.")
    return added > TARGET * bare or imported


if __name__ == "__main__":
    sys.exit(main())
