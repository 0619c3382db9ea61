"""The runner for ctest.

It reads the logs in the build folder, which every version writes, however it was started: the `test`
target of a generated Makefile calls ctest by its full path. A shim narrows each run, and keeps its logs.
"""

import re
from pathlib import Path

from boundline_core.api import Check, Invocation, Runner, TestReport, TestResult, hookimpl
from boundline_plugins._shared.runners.reports import MOST_REPORT_BYTES, OVERSIZED, severity
from boundline_plugins._shared.runners.shims import with_shim
from boundline_plugins.runners.ctest import logs, shim

_STARTED = "ctest-started"
_BUILD_FOLDERS = ("", "*/", "*/*/")
_BUILDS = re.compile(r"\bcmake\s+--build\b|\bmake\s+(all|check)\b")


def instrument(invocation: Invocation) -> Invocation:
    is_cmake = any(path.endswith("CMakeLists.txt") for path in invocation.files)
    if invocation.check.junit or not (is_cmake or "ctest" in invocation.command):
        return invocation
    (invocation.scratch / _STARTED).touch()
    only = {name for test in invocation.only for name in (test.id, re.sub(r"\[\d+\]$", "", test.id))}
    return with_shim(invocation, "ctest", Path(shim.__file__), {"tests": only})


def read(invocation: Invocation) -> TestReport | None:
    if not (runs := _runs(invocation)):
        return None
    if sum(file.stat().st_size for run in runs for file in run.files) > MOST_REPORT_BYTES:
        return TestReport(tests=(), fault=OVERSIZED)
    tests: dict[str, TestResult] = {}
    for run in runs:
        for test in logs.results(run, invocation):
            tests[test.id] = max(tests.get(test.id, test), test, key=severity)
    is_built = any(map(_BUILDS.search, invocation.check.lines))  # or else the programs may be anyone's
    is_own = all(run.source and run.source.is_relative_to(invocation.root) for run in runs)
    return TestReport(tests=tuple(tests.values()), ran_source=is_built and is_own)


def load_failed(check: Check, output: str) -> bool:
    """Return whether the programs that ctest was to run did not compile."""
    return "ctest" in check.command and bool(re.search(r":\d+:\d+: (fatal )?error: ", output))


def _runs(invocation: Invocation) -> list[logs.Run]:
    started = invocation.scratch / _STARTED
    if not started.exists():
        return []
    runs = []
    for kept in sorted(invocation.scratch.glob("ctest-shim/run-*")):
        runs.append(logs.Run.of((kept / "build").readlink(), list(kept.glob("*.log"))))
    if runs or invocation.check.parallel:  # what appears in the tree may be another check's
        return [run for run in runs if not run.source or _is_the_projects(run.source, invocation)]
    for pattern in _BUILD_FOLDERS:
        for folder in sorted(invocation.cwd.glob(pattern + shim.LOGS)):
            if files := shim.logs_since(folder, started.stat().st_ctime_ns):
                runs.append(logs.Run.of(folder.parent.parent, files))
    return runs


def _is_the_projects(source: Path, invocation: Invocation) -> bool:
    """Return False for a project that some test has made for itself."""
    roots = filter(None, (invocation.root, invocation.copy_of))
    return any(source.is_relative_to(root) or root.is_relative_to(source) for root in roots)


@hookimpl
def boundline_runners() -> list[Runner]:
    return [Runner(name="ctest", instrument=instrument, read=read, load_failed=load_failed)]
