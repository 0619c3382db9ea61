"""Runs inside the project's own Python, and appends each test's result to a file beside itself.

It is copied there, so it imports nothing of Boundline and must suit Python 3.8.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from json import dumps
from os import write
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
_runner: str | None = None  # that is running; any other in this process is a test's own business
_report = -1


def _write(**line: Any) -> None:
    """Through names that were bound early, as tests may replace `open` or `json.dumps`."""
    write(_report, (dumps(line) + "\n").encode())


def _begin(runner: str) -> None:
    global _runner, _report
    _runner = runner
    _report = os.open(HERE / f"{runner}.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    _write(event="start", cwd=str(Path.cwd()))
    # The processes that the tests start are not the suite, and must not report as it.
    for name, separator, ours in (("PYTEST_PLUGINS", ",", __name__), ("PYTHONPATH", os.pathsep, str(HERE))):
        rest = [part for part in os.environ.pop(name, "").split(separator) if part and part != ours]
        if rest:
            os.environ[name] = separator.join(rest)


def _end() -> None:
    global _runner
    spaces = (
        (name, module.__dict__) for name, module in sys.modules.copy().items() if type(module) is type(sys)
    )
    _write(
        event="end", modules={name: str(space["__file__"]) for name, space in spaces if space.get("__file__")}
    )
    os.close(_report)
    _runner = None


# pytest


def pytest_configure(config: Any) -> None:
    if _runner is None:
        _begin("pytest")
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(_PytestWatcher(Path(str(config.rootdir))))


class _PytestWatcher:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._in_doctests = False  # whose files are source, and not test files

    def pytest_collectstart(self, collector: Any) -> None:
        self._in_doctests = type(collector).__name__ == "DoctestModule"

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._tell(report, "unloadable")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed or report.skipped or (report.passed and report.when == "call"):
            self._tell(report, report.outcome)

    def pytest_keyboard_interrupt(self) -> None:
        _write(event="stopped")  # pytest.exit() comes here too

    def pytest_unconfigure(self) -> None:
        _end()

    def _tell(self, report: Any, outcome: str) -> None:
        doctest = self._in_doctests if outcome == "unloadable" else "[doctest]" in report.location[2]
        file = None if doctest else str(self._root / report.nodeid.split("::")[0])
        text = report.longreprtext if report.failed else ""
        _write(event="test", id=report.nodeid, outcome=outcome, file=file, text=text[-20_000:])


# unittest


def watch_unittest() -> None:
    """Called in the place of `sitecustomize`, so it runs the environment's own as well."""
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [p for p in sys.path if p != str(HERE)])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))

    import unittest

    original = unittest.TextTestRunner.run

    def run(runner: Any, suite: Any) -> Any:
        if _runner:
            return original(runner, suite)
        _begin("unittest")
        make_result = runner._makeResult
        runner.failfast, runner._makeResult = False, lambda: _watched(make_result())
        result = original(runner, suite)
        if result.shouldStop:
            _write(event="stopped")
        _end()
        return result

    load_by_name = unittest.TestLoader.loadTestsFromName

    def load(loader: Any, name: str, module: Any = None) -> Any:
        """As in discovery, any error in a named module is a failure, and not only an ImportError."""
        try:
            return load_by_name(loader, name, module)
        except Exception:
            if _runner:
                raise
            return sys.modules["unittest.loader"]._make_failed_import_test(name, loader.suiteClass)[0]

    unittest.TestLoader.loadTestsFromName = load  # type: ignore[method-assign,assignment]
    unittest.TextTestRunner.run = run  # type: ignore[method-assign,assignment]


def _watched(result: Any) -> Any:
    def watch(method: str, outcome: str) -> None:
        original = getattr(result, method)

        def add(test: Any, *details: Any) -> None:
            error = details[-1] if details and isinstance(details[-1], tuple) else None
            if error or method != "addSubTest":
                _tell_unittest(test, outcome, result._exc_info_to_string(error, test) if error else "")
            original(test, *details)

        setattr(result, method, add)

    for outcome, methods in {
        "passed": ["addSuccess"],
        "failed": ["addFailure", "addError", "addSubTest", "addUnexpectedSuccess"],
        "skipped": ["addSkip", "addExpectedFailure"],
    }.items():
        for method in methods:
            watch(method, outcome)
    return result


def _tell_unittest(test: Any, outcome: str, text: str) -> None:
    kind, id, file = type(test).__name__, test.id(), None
    if kind == "_FailedTest":
        id, outcome = test._testMethodName, "unloadable"
    elif kind == "_ErrorHolder":  # "setUpClass (module.Class)": none of those tests could run
        id, outcome = id.partition("(")[2].rstrip(")"), "unloadable" if outcome == "failed" else outcome
        file = getattr(sys.modules.get(id) or sys.modules.get(id.rpartition(".")[0]), "__file__", None)
    elif kind != "DocTestCase":
        file = getattr(sys.modules.get(type(test).__module__), "__file__", None)
    if kind != "_SubTest":
        _write(event="test", id=id, outcome=outcome, file=file, text=text[-20_000:])
