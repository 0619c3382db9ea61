"""Trying the new and the edited tests on the old source, where one that proves the change fails."""

import re
import signal
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import attrs

from boundline_core.api import Check, CheckResult, Checks, Services, TestResult
from boundline_plugins._shared.runners.queries import pass_through_runners
from boundline_plugins.guardians.checks.comparison import Comparison, passed_ids
from boundline_plugins.guardians.checks.controls import CONTROL
from boundline_plugins.guardians.checks.runs import for_each, rerun, results_of
from boundline_plugins.guardians.checks.sides import Sides


class Tried(NamedTuple):
    proving: Sequence[str] = ()
    unable: Sequence[str] = ()  # those that cannot run there, for want of a name that has no stand-in
    controlled: Sequence[str] = ()  # the proving ones that are known to pass in the copy where they failed


def try_new_tests(compared: Sequence[Comparison], sides: Sides, services: Services) -> Tried:
    """Find the new or edited tests that fail on the old source: twice, and not just for want of a name.

    The other tests of an edited file may be most of the suite, so they are tried only if no new one does.
    """
    new, edited = {}, {}
    for each in compared:
        new[each.check], edited[each.check] = _candidates(each, sides)
    first = _Trials(new, sides, services).run()
    if first.proving:
        return first
    second = _Trials(edited, sides, services).run()
    return second._replace(unable=[*first.unable, *second.unable])


class _Trials:
    def __init__(
        self, candidates: Mapping[Check, list[TestResult]], sides: Sides, services: Services
    ) -> None:
        self._sides, self._services, self._runner = sides, services, services.get(Checks)
        self._pending = {check: tests for check, tests in candidates.items() if tests}  # none has passed yet
        self._failures = {check: Counter[str]() for check in self._pending}
        self._has_loaded = False

    def run(self) -> Tried:
        if not (self._pending and self._sides.old_source):
            return Tried()
        self._try_on_each_source()
        proving, unable, controlled = [], [], []
        for check, tests in self._pending.items():
            failures = self._failures[check]
            # One that needs the other tests fails without them on any source.
            failed_twice = [test for test in tests if failures[test.id] > 1]
            if self._pass_in_the_copy(check, failed_twice):
                controlled += [test.id for test in failed_twice]
            else:
                proving += passed_ids(rerun(check, failed_twice, self._runner).values())
            unable += [test.id for test in tests if not failures[test.id]]
        return Tried(controlled + proving, unable, controlled)

    def _pass_in_the_copy(self, check: Check, tests: Sequence[TestResult]) -> bool:
        """Where the change is judged in the user's folder, one run in the copy serves as its control too."""
        if self._services.in_copy or not tests:
            return False
        with self._services.effects.in_copy(CONTROL):
            return len(passed_ids(rerun(check, tests, self._runner).values())) == len(tests)

    def _try_on_each_source(self) -> None:
        old, trial = self._sides.old_source, self._services.effects.trial
        stubbed = {path: self._stubbed(path) for path in old}
        with trial(old, "Trying the new tests on the old source."):
            self._try()
            if stubbed == old:
                self._try(only_failed_once=True)
            if stubbed == old or not self._need_stand_ins():
                return
        self._has_loaded = False
        with trial(stubbed, "Trying them again, with stand-ins for the new names."):
            self._try()
            if self._has_loaded:
                self._try(only_failed_once=True)
                return
        if any(self._failures.values()):  # the stand-ins do not compile, and these tests need none
            with trial(old, "Trying them on the old source again."):
                self._try(only_failed_once=True)

    def _need_stand_ins(self) -> bool:
        """Return whether a test may only have missed a name. One that has hung twice has not."""
        failures = (
            self._failures[check][test.id] for check, tests in self._pending.items() for test in tests
        )
        return any(count < 2 for count in failures)

    def _try(self, *, only_failed_once: bool = False) -> None:
        """Count the failures of one more run. A test that passes is out, whatever it did before."""

        def try_check(check: Check) -> None:
            tests, failures = self._pending[check], self._failures[check]
            wanted = [test for test in tests if failures[test.id] == 1 or not only_failed_once]
            results = self._results(check, wanted) if wanted else []
            failures.update(test.id for test in results if test.conclusive)
            self._has_loaded |= any(test.outcome != "unloadable" for test in results)
            out = set(passed_ids(results))
            self._pending[check] = [test for test in tests if test.id not in out]

        for_each(list(self._pending), self._services, try_check)

    def _results(self, check: Check, tests: Sequence[TestResult]) -> list[TestResult]:
        """Run tests. One that never ends has failed, and the others need not wait for it again."""
        result = self._runner.run(check, only=tests)
        if _has_ended(result):
            return list(results_of(tests, result).values())
        reported = {test.id: test for test in result.tests}
        if failed := [test for test in tests if test.id in reported and reported[test.id].conclusive]:
            self._pending[check][:] = failed
            return [reported[test.id] for test in failed]
        suspects = [test for test in tests if test.id not in reported]
        for test in suspects:
            if len(suspects) > 1 and _has_ended(self._runner.run(check, only=[test])):
                continue
            self._pending[check][:] = [test]
            self._failures[check][test.id] += len(suspects) > 1
            return [attrs.evolve(test, outcome="failed", conclusive=True)]
        return []

    def _stubbed(self, path: str) -> bytes | None:
        new = self._sides.files[path].new
        return pass_through_runners(
            self._services, self._sides.old_source[path], lambda runner, old: runner.stub(path, old, new)
        )


def _has_ended(result: CheckResult) -> bool:
    """Return whether a run ended by itself. An endless loop may be killed for its memory before its time."""
    return result.exit_code not in (None, -signal.SIGKILL, 128 + signal.SIGKILL)


def _candidates(compared: Comparison, sides: Sides) -> tuple[list[TestResult], list[TestResult]]:
    """Return the new and the edited tests that pass. Another may only fail over a stand-in."""
    known, flaky = {test.id for test in compared.before.tests}, {*compared.flaky, *compared.baseline.flaky}
    only_added_to = compared.now.report.additions if compared.now.report else {}
    new, edited = [], []
    for test in compared.now.tests if sides.old_tests else ():
        if test.outcome != "passed" or test.id in flaky:
            continue
        if test.id not in known:
            new.append(test)
        elif test.path not in only_added_to and _is_edited(test, sides):
            edited.append(test)
    return new, edited


def _is_edited(test: TestResult, sides: Sides) -> bool:
    """Return whether a test's file has changed. CTest and Maven name no file, so the test's name must."""
    if test.path:
        return test.path in sides.old_tests
    names = re.split(r"::|\.", test.id)
    return any(PurePosixPath(path).stem in names for path in sides.old_tests)
