"""The runner for Maven's Surefire and Failsafe."""

import functools
import json
import posixpath
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from boundline_core.api import Check, Invocation, TestReport
from boundline_plugins._shared.runners.freshness import note_earlier, written_since
from boundline_plugins.runners.jvm import launchers, maven_shim
from boundline_plugins.runners.jvm.reports import Selector, Suite, read_reports, selectors

_TASKS = {"surefire-reports": "", "failsafe-reports": "failsafe"}
_EVERY_TEST = ("-Dsurefire.skipAfterFailureCount=0", "-Dmaven.build.cache.enabled=false")


def instrument(invocation: Invocation) -> Invocation:
    if not (modules := _modules(invocation)):
        return invocation
    folder = launchers.folder_of(invocation, "mvn")
    folder.mkdir()
    note_earlier(invocation, "maven", _reports(invocation))
    options = [*_EVERY_TEST, *_narrowing(selectors(invocation))]
    settings = {"root": str(invocation.root), "options": options, "has_modules": len(modules) > 1}
    (folder / "settings.json").write_text(json.dumps(settings))
    if launchers.may_hide_wrapper(invocation, "mvn"):
        invocation = launchers.with_options(invocation, "MAVEN_ARGS", [maven_shim.AT_END, *options])
    launcher = [sys.executable, "-I", "-S", maven_shim.__file__, str(folder)]
    return launchers.with_launcher(invocation, "mvn", launcher)


def read(invocation: Invocation) -> TestReport | None:
    folder, check = launchers.folder_of(invocation, "mvn"), invocation.check
    if check.junit or not folder.exists():
        return None
    has_run = (folder / maven_shim.RAN).exists()
    if not (has_run or (launchers.may_hide_wrapper(invocation, "mvn") and not check.parallel)):
        return None  # any report is another check's
    found = _reports(invocation)
    fresh = {file: found[file] for file in written_since(invocation, "maven", found)}
    if not (fresh or (folder / maven_shim.FOUND_NO_TEST).exists()):
        return None
    return read_reports(fresh, invocation, functools.partial(_command, invocation))


def load_failed(check: Check, output: str) -> bool:
    """Return whether the compiler stopped a build that was to run the tests."""
    runs_tests = re.search(r"\bmvnw?\b.* (test|package|verify|install)(?!\S)", check.command)
    return bool(runs_tests and "skip" not in check.command and "COMPILATION ERROR" in output)


def _modules(invocation: Invocation) -> list[str]:
    poms = (posixpath.split(path) for path in invocation.files if path.endswith("pom.xml"))
    return [folder for folder, name in poms if name == "pom.xml"]


def _reports(invocation: Invocation) -> dict[Path, Suite]:
    reports = {}
    for module in _modules(invocation):
        for name, task in _TASKS.items():
            for file in Path(invocation.root, module, "target", name).glob("TEST-*.xml"):
                reports[file] = Suite(module, task)
    return reports


def _narrowing(wanted: Sequence[Selector]) -> list[str]:
    """`-Dtest` would give an integration test to Surefire, which does not set up what it needs."""
    if not wanted or any(each.task for each in wanted):
        return []
    methods = defaultdict(list)
    for each in wanted:
        methods[each.type.rpartition(".")[2]].append(each.method)
    patterns = []
    for name, own in methods.items():
        patterns += [f"{name}#{'+'.join(own)}"] if all(own) else [name, f"{name}$*"]
    return [
        f"-Dtest={','.join(patterns)}",
        "-Dsurefire.failIfNoSpecifiedTests=false",
        "-DfailIfNoTests=false",
    ]


def _command(invocation: Invocation, suite: Suite, test: Selector) -> str:
    check = invocation.check
    calls = launchers.direct_calls(check.command, "mvn")
    if not (calls and check.command.rstrip().endswith(calls[-1].text)):
        return ""
    return f"{check.line} {shlex.join(_narrowing([test]))}".rstrip()
