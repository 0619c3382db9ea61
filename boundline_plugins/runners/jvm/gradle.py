"""The runner for Gradle.

An init script makes each test task run, and says where it reports. A wrapper that a script starts cannot be
given one, so it gets what `GRADLE_OPTS` can say, and its reports are looked for in their usual place.
"""

import datetime
import functools
import os
import posixpath
import re
import shlex
import shutil
from pathlib import Path

from boundline_core.api import Check, Invocation, TestReport
from boundline_plugins._shared.environments.documents import read_text
from boundline_plugins._shared.runners.freshness import note_earlier, written_since
from boundline_plugins.runners.jvm import launchers
from boundline_plugins.runners.jvm.reports import Selector, Suite, read_reports, selectors

_BUILD_FILES = (".gradle", ".gradle.kts", "gradlew")
#: A daemon has another folder's state and environment, and a copied configuration cache has its paths.
_PROPERTIES = (
    *("-Dorg.gradle.daemon=false", "-Dorg.gradle.configuration-cache=false", "-Dorg.gradle.continue=true"),
    "-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process",
)
_LAUNCHER = 'script=$1; shift; exec "$@" --init-script "$script" --continue --no-daemon'
_TIMESTAMP = re.compile(rb'<testsuite [^>]*timestamp="(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)')


def instrument(invocation: Invocation) -> Invocation:
    if not any(path.endswith(_BUILD_FILES) for path in invocation.files):
        return invocation
    folder = launchers.folder_of(invocation, "gradle")
    folder.mkdir()
    script = shutil.copyfile(Path(__file__).with_name("init.gradle"), folder / "init.gradle")
    patterns = [pattern for each in selectors(invocation) for pattern in _patterns(each)]
    (folder / "only.txt").write_text("\n".join(patterns), "utf-8")

    earlier = _usual_reports(invocation)
    if launchers.may_hide_wrapper(invocation, "gradle"):
        invocation = launchers.with_options(invocation, "GRADLE_OPTS", ["-Dorg.gradle.caching=false"])
        for file in earlier:  # a task whose output has changed is not up to date
            with file.open("ab") as stream:
                stream.write(b"\n")
    note_earlier(invocation, "gradle", earlier)
    invocation = launchers.with_options(invocation, "GRADLE_OPTS", _PROPERTIES)
    return launchers.with_launcher(invocation, "gradle", ["/bin/sh", "-c", _LAUNCHER, "sh", str(script)])


def read(invocation: Invocation) -> TestReport | None:
    folder, check = launchers.folder_of(invocation, "gradle"), invocation.check
    if check.junit or not folder.exists():
        return None
    tasks = _test_tasks(folder, invocation.root)
    found = {file: suite for place, suite in tasks.items() for file in place.glob("TEST-*.xml")}
    if launchers.may_hide_wrapper(invocation, "gradle") and not check.parallel:
        found = _usual_reports(invocation) | found
    started = (folder / "only.txt").stat().st_mtime
    written = written_since(invocation, "gradle", found)
    fresh = {file: found[file] for file in written if not _ran_before(file, started)}
    if fresh:
        return read_reports(fresh, invocation, functools.partial(_command, invocation))
    return TestReport(tests=(), ran_source=True) if tasks and not _has_tests(tasks, invocation) else None


def load_failed(check: Check, output: str) -> bool:
    """Return whether the compiler stopped a build that was to run the tests."""
    runs_tests = re.search(r"\bgradlew?\b(?!.* -x ).*[ :](test|check|build)(?!\S)", check.command)
    return bool(runs_tests and re.search(r"Compilation (failed|error)", output))


def _test_tasks(folder: Path, root: Path) -> dict[Path, Suite]:
    """Return the report folder of each test task that the init script saw."""
    tasks = {}
    for line in read_text(folder / "tasks.tsv").splitlines():
        project, task, place = line.split("\t")
        if Path(project).is_relative_to(root):
            tasks[Path(place)] = _suite("/".join(Path(project).relative_to(root).parts), task)
    return tasks


def _has_tests(tasks: dict[Path, Suite], invocation: Invocation) -> bool:
    """Return whether the tasks have source. If so, a build that failed before them explains the silence."""
    folders = tuple({posixpath.join(suite.module, "src/") for suite in tasks.values()})
    in_modules = (path for path in invocation.files if path.startswith(folders))
    return any(re.search(r"(^|/)src/(test|\w+Test)/", path) for path in in_modules)


def _usual_reports(invocation: Invocation) -> dict[Path, Suite]:
    modules = set()
    for path in invocation.files:
        if path.endswith(_BUILD_FILES):
            modules.add(posixpath.dirname(path))
        elif "/src/" in path:  # a subproject needs no build file of its own
            modules.add(path.partition("/src/")[0])
    reports = {}
    for module in modules:
        for file in Path(invocation.root, module).glob("build/test-results/*/TEST-*.xml"):
            reports[file] = _suite(module, file.parent.name)
    return reports


def _suite(module: str, task: str) -> Suite:
    return Suite(module, "" if task == "test" else task)


def _ran_before(report: Path, started: float) -> bool:
    """Return whether a report's tests ran before the check, as those from the build cache did."""
    with report.open("rb") as stream:
        stamp = _TIMESTAMP.search(stream.read(4096))
    began = datetime.datetime.fromtimestamp(started, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S")
    return bool(stamp and stamp[1].decode() < began)


def _patterns(test: Selector) -> list[str]:
    return [f"{test.type}.{test.method}"] if test.method else [test.type, f"{test.type}$*"]


def _command(invocation: Invocation, suite: Suite, test: Selector) -> str:
    calls = launchers.direct_calls(invocation.check.command, "gradle")
    if not (calls and invocation.check.command.startswith(calls[0].text)):
        return ""
    module = os.path.relpath(invocation.root / suite.module, invocation.cwd)
    words = [*(["-p", module] if module != "." else []), suite.task or "test", "--tests", _patterns(test)[0]]
    return invocation.check.from_root(f"{launchers.start_of(calls[0])} {shlex.join(words)}")
