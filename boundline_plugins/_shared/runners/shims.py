"""Standing in for a program on PATH, so that its tests are seen wherever a script starts them.

A shim is a Python file that imports only the standard library. Its first argument is a folder
that holds `settings.json`, and there it leaves one `.jsonl` log for each run of the tests.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import Invocation, TestReport, TestResult
from boundline_plugins._shared.runners.reports import CUT_SHORT, MOST_REPORT_BYTES, OVERSIZED, severity

_MOST_NAMES = 500  # more might not fit on a command line, so then their packages run whole

Log = list[dict[str, Any]]  # it begins with {"cwd", "flags"}, and ends with {"status"} if it is whole


def starts(words: str, command: str) -> bool:
    """Whether the shell itself runs this pattern, and not, say, a container."""
    return bool(re.search(rf"(^|[;&|(\n])\s*(\w+=\S*\s+)*{words}($|[\s;&|)])", command))


def has_manifest(invocation: Invocation, name: str) -> bool:
    """Return whether there is a file of this name above the check's folder, in it, or in the tree below."""
    cwd = invocation.cwd
    if any((folder / name).exists() for folder in (cwd, *cwd.parents)):
        return True
    named = (path for path in invocation.files if path.endswith(f"/{name}"))
    return any((invocation.root / path).is_relative_to(cwd) for path in named)


def own_tests(invocation: Invocation, suffix: str) -> Sequence[TestResult]:
    """Return `only`, or none if another runner reported any: that one may need all that ours builds."""
    are_ours = all(test.path is None or test.path.endswith(suffix) for test in invocation.only)
    return invocation.only if are_ours and not invocation.check.junit else ()


def with_shim(
    invocation: Invocation, program: str, shim: Path, only: Mapping[str, Collection[str]], **more: object
) -> Invocation:
    """Put the shim first on the PATH, with `more` among its settings.

    `only` maps each package or program that need run to its tests, among which "" stands for all.
    """
    path = invocation.env.get("PATH") or os.environ.get("PATH", os.defpath)
    if not (real := shutil.which(program, path=path)):
        return invocation
    folder = invocation.scratch / f"{program}-shim"
    folder.mkdir()
    is_short = sum(map(len, only.values())) <= _MOST_NAMES
    wanted = {unit: sorted(names) if is_short and all(names) else [] for unit, names in only.items()}
    settings = {
        "program": str(Path(real).absolute()),
        "only": wanted,
        "most_bytes": MOST_REPORT_BYTES,
        **more,
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    start = shlex.join([sys.executable, "-I", "-S", str(shim), str(folder)])
    (folder / program).write_bytes(os.fsencode(f'#!/bin/sh\nexec {start} "$@"\n'))
    (folder / program).chmod(0o700)
    return attrs.evolve(invocation, env={**invocation.env, "PATH": f"{folder}{os.pathsep}{path}"})


def read_logs(
    invocation: Invocation, program: str, parse: Callable[[Log, Path], Iterable[TestResult]]
) -> TestReport | None:
    """Every run as one report. A test that ran more than once keeps its worst result."""
    files = sorted((invocation.scratch / f"{program}-shim").glob("*.jsonl"))
    if sum(file.stat().st_size for file in files) > MOST_REPORT_BYTES:
        return TestReport(tests=(), fault=OVERSIZED)
    tests: dict[str, TestResult] = {}
    succeeded = False
    for file in files:
        try:
            log = [json.loads(line) for line in file.read_bytes().splitlines()]
            status = log[-1]["status"]
        except (ValueError, LookupError):
            return TestReport(tests=tuple(tests.values()), fault=CUT_SHORT)
        if Path(log[0]["cwd"]).is_relative_to(invocation.root):  # any other is some test's own business
            succeeded |= status == 0
            for test in parse(log, invocation.root):
                tests[test.id] = max(tests.get(test.id, test), test, key=severity)
    return TestReport(tests=tuple(tests.values()), ran_source=True) if tests or succeeded else None


def command_in(log: Log, root: Path, words: Sequence[str]) -> str:
    """A command line for the workspace, which runs `words` in the folder where the logged run was."""
    folder = Path(log[0]["cwd"]).relative_to(root)
    command = shlex.join(words)
    return f"cd {shlex.quote(str(folder))} && {command}" if folder.parts else command
