"""Runs in the place of `ctest`: it narrows the run, lets every test have its turn, and keeps the logs."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

LOGS = "Testing/Temporary"
_RUNS_NO_TEST = re.compile(
    r"-[NhHS]|-SP|--(show-only|help|version|script|build-and-test|list-presets|print-labels).*"
)
_MOST_PATTERN = 8000  # ctest's expressions must compile to under 32 kB


def main(folder: Path, arguments: list[str]) -> int:
    settings = json.loads((folder / "settings.json").read_bytes())
    os.environ["PATH"] = os.pathsep.join(part for part in os.get_exec_path() if part != str(folder))
    if any(map(_RUNS_NO_TEST.fullmatch, arguments)):
        os.execv(settings["program"], [settings["program"], *arguments])
    arguments = [argument for argument in arguments if argument != "--stop-on-failure"]
    pattern = "|".join(f"^{re.escape(name)}$" for name in settings["only"]["tests"])
    if 0 < len(pattern) < _MOST_PATTERN and "--" not in arguments:
        arguments += ["-R", pattern, "--no-tests=ignore"]

    kept = folder / f"run-{time.time_ns()}-{os.getpid()}"
    kept.mkdir()
    started = kept.stat().st_ctime_ns
    status, build = _run([settings["program"], *arguments])
    if files := logs_since(build / LOGS, started):
        (kept / "build").symlink_to(build)
        for file in files:
            shutil.copyfile(file, kept / file.name)
    else:
        kept.rmdir()
    return status if status >= 0 else 128 - status


def logs_since(folder: Path, started_ns: int) -> list[Path]:
    """Return the logs of a run. The list of failures outlives the later runs that have none."""
    return [file for file in folder.glob("LastTest*.log") if file.stat().st_ctime_ns >= started_ns]


def _run(command: list[str]) -> tuple[int, Path]:
    """Return ctest's exit status, and the build folder that it names, which a preset may have chosen."""
    build = None
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        for line in process.stdout:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
            if not build and line.startswith(b"Test project "):
                build = Path(os.fsdecode(line.removeprefix(b"Test project ").rstrip(b"\n")))
    return process.returncode, build or Path.cwd()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
