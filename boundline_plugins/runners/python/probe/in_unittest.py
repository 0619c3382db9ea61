"""Watching unittest's text runner, which Django's uses too."""

from __future__ import annotations

import sys
import unittest
from pathlib import Path
from typing import Any, Callable, Iterator  # noqa: UP035

from . import ORDERS, begin, emit, emit_loaded, emit_start, end, hide, is_busy, is_wanted, trials, watch
from .added import Additions
from .failures import skipped_at, wants
from .planted import planted_case

_OUTCOMES = {
    "passed": ["addSuccess"],
    "failed": ["addFailure", "addError", "addSubTest", "addUnexpectedSuccess"],
    "skipped": ["addSkip", "addExpectedFailure"],
}


def report_runs() -> None:
    run_suite, load_by_name = unittest.TextTestRunner.run, unittest.TestLoader.loadTestsFromName

    def run(runner: Any, suite: Any) -> Any:
        if is_busy():
            return run_suite(runner, suite)
        begin("unittest")
        emit_start(_arguments(), str(Path.cwd()))
        hide()
        watch.follow_children()
        _narrow(suite)
        if ORDERS["trials"]:
            trials.take_over({test.id(): test for test in _cases(suite)}, _passes)
            return run_suite(runner, unittest.TestSuite())
        additions = _put_added_last(suite) if ORDERS["added"] else None
        make_result = runner._makeResult
        runner.failfast, runner._makeResult = False, lambda: _watched(make_result())
        result = run_suite(runner, suite)
        if additions:
            additions.report()
        if result.testsRun:
            _plant()
        emit_loaded()
        emit("stopped" if result.shouldStop else "end")
        end()
        return result

    def load(loader: Any, name: str, module: Any = None) -> Any:
        """As in discovery, any error in a named module is a failure, and not only an ImportError."""
        try:
            return load_by_name(loader, name, module)
        except Exception:
            if is_busy():
                raise
            return sys.modules["unittest.loader"]._make_failed_import_test(name, loader.suiteClass)[0]

    unittest.TestLoader.loadTestsFromName = load  # type: ignore[method-assign,assignment]
    unittest.TextTestRunner.run = run  # type: ignore[method-assign,assignment]


def _arguments() -> list[str]:
    if Path(sys.argv[0]).name == "manage.py":
        return [sys.argv[0], "test"]
    return ["-m", "django", "test"] if "django.test.runner" in sys.modules else ["-m", "unittest"]


def _narrow(test: Any) -> bool:
    """Take out of a suite what is not wanted, and say whether to keep `test` itself."""
    if isinstance(test, unittest.BaseTestSuite):
        test._tests[:] = filter(_narrow, test._tests)
    if not isinstance(test, unittest.TestCase) or type(test).__name__ == "_FailedTest":
        return True
    return is_wanted(test.id(), ".")


def _cases(test: Any) -> Iterator[unittest.TestCase]:
    if isinstance(test, unittest.TestCase):
        yield test
    for inner in test if isinstance(test, unittest.BaseTestSuite) else ():
        yield from _cases(inner)


def _passes(tests: list[unittest.TestCase]) -> bool:
    result = unittest.TestResult()
    result.failfast = True
    unittest.TestSuite(tests).run(_attributing(result))
    return result.wasSuccessful()


def _attributing(result: Any) -> Any:
    start, stop = result.startTest, result.stopTest

    def start_test(test: Any) -> None:
        trials.begin_test(test.id())
        start(test)

    def stop_test(test: Any) -> None:
        stop(test)
        watch.attribute_to(None)

    result.startTest, result.stopTest = start_test, stop_test
    return result


def _put_added_last(suite: Any) -> Additions | None:
    """Move the added tests to the end of a plain suite. Any other has ways of its own, and is left."""
    tests = list(_flattened(suite))
    if type(suite) is not unittest.TestSuite or not all(
        isinstance(test, unittest.TestCase) for test in tests
    ):
        return None
    additions = Additions()
    added: list[Any] = []
    for test in tests:
        module, names = sys.modules.get(type(test).__module__), test.id().split(".")[-2:]
        if additions.has(test.id(), names, module, getattr(type(test), names[-1], None)):
            added.append(test)
    if added:
        ordered = additions.last(tests, added, lambda test: (test.id(), type(test).__module__))
        steps: list[Any] = [
            *ordered[: -len(added)],
            _Pause(lambda: additions.before(is_added=True)),
            *added,
            _Pause(additions.after_the_last),
        ]
        suite._tests[:] = steps
    return additions


def _flattened(test: Any) -> Iterator[Any]:
    if type(test) is not unittest.TestSuite:
        yield test
        return
    for inner in test:
        yield from _flattened(inner)


class _Pause(unittest.TestSuite):
    """Calls a function between two tests, and counts as none."""

    def __init__(self, call: Callable[[], None]) -> None:
        super().__init__()
        self._call = call

    def run(self, result: Any, debug: bool = False) -> Any:
        self._call()
        return result


def _plant() -> None:
    result: Any = unittest.TestResult()
    result.addSuccess = lambda test: emit("muffled")
    unittest.TestLoader().loadTestsFromTestCase(planted_case())(result)


def _watched(result: Any) -> Any:
    def watch_method(method: str, outcome: str) -> None:
        original = getattr(result, method)

        def add(test: Any, *details: Any) -> None:
            error = details[-1] if details and isinstance(details[-1], tuple) else None
            if error or method != "addSubTest":
                text = result._exc_info_to_string(error, test) if error else skipped_at(sys.exc_info()[1])
                _emit_test(test, outcome, text, wants(error[1]) if error else None)
            original(test, *details)

        setattr(result, method, add)

    for outcome, methods in _OUTCOMES.items():
        for method in methods:
            watch_method(method, outcome)
    return _attributing(result)


def _emit_test(test: Any, outcome: str, text: str, wanted: list[list[str]] | None) -> None:
    kind, id, file = type(test).__name__, test.id(), None
    if kind == "_FailedTest":
        id, outcome = test._testMethodName, "unloadable"
    elif kind == "_ErrorHolder":  # "setUpClass (module.Class)": none of those tests could run
        id, outcome = id.partition("(")[2].rstrip(")"), "unloadable" if outcome == "failed" else outcome
        file = getattr(sys.modules.get(id) or sys.modules.get(id.rpartition(".")[0]), "__file__", None)
    elif kind != "DocTestCase":
        file = getattr(sys.modules.get(type(test).__module__), "__file__", None)
    if kind != "_SubTest":
        emit("test", id=id, outcome=outcome, file=file, text=text[-20_000:], wants=wanted)
