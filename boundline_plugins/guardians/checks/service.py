"""The `Checks` service: running all of a check's tests or some, and recording the result."""

import contextlib
import hashlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import attrs

from boundline_core.api import (
    Check,
    CheckoutSynced,
    CheckRan,
    CheckResult,
    CommandFinished,
    CommandResult,
    FileChange,
    FilesChanged,
    Services,
    Statement,
    TestReport,
    TestResult,
)
from boundline_plugins._shared.runners.queries import named_as_tests
from boundline_plugins._shared.runners.results import counts
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.text.wording import count
from boundline_plugins.guardians.checks.launcher import Launcher, Ran
from boundline_plugins.guardians.checks.load_failures import with_load_failure
from boundline_plugins.guardians.checks.runs import MOST_SUSPECTS
from boundline_plugins.guardians.checks.steady_ids import findable, with_steady_ids
from boundline_plugins.guardians.checks.time_limits import time_for

#: How much of a suite runs again behind the added tests, in their own order.
_SHARE, _LEAST_FOLLOWERS, _LEAST_SECONDS = 0.05, 10, 1.0
_Key = tuple[str, Check, bool, int]  # the tree, the check, whether it ran in a copy, and after how many syncs


def identity(check: Check) -> str:
    """Return a hash of what makes two checks the same one. A longer timeout does not."""
    parts = check.line, check.prepare, check.report, check.junit
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


class CheckRunner:
    """Its results live in the journal."""

    def __init__(self, services: Services) -> None:
        self._services, self._launcher = services, Launcher(services)
        self._this_run: dict[_Key, tuple[CheckResult, int]] = {}  # each pass, and its end
        self._in_order: set[Check] = set()  # whose tests must not be moved

    def run(self, check: Check, only: Sequence[TestResult] = (), *, watched: bool = False) -> CheckResult:
        change = self._services.change()
        tree = change.tree
        in_copy, is_control = self._services.in_copy, self._services.in_control
        key = tree, check, in_copy, len(self._services.events_of(CheckoutSynced))
        if key in self._this_run and not only:
            result, ended = self._this_run[key]
            if self._tree_left_by(ended) in (tree, None):
                return result
        with self._ready_for(check):
            began = time.monotonic()
            if only:
                done, report = self._run_some(
                    check, tuple(only), self._to_watch(change.files) if watched else ()
                )
            else:
                done, report = self._run_watching(check, tree, () if is_control else change.files)
        if self._launcher.is_hooked(check):
            report = with_load_failure(check, done, report, self._services)
        report = report and with_steady_ids(report, tree, self._runs_of(check), only, self._services)
        result = CheckResult(
            command=check.line,
            tree=tree,
            exit_code=done.exit_code,
            output=done.output,
            seconds=round(time.monotonic() - began, 2),
            report=report,
            changed=done.changed,
        )
        title = f"Again, for {count(len(only), 'test')}" if only else check.line
        if is_control and not in_copy:
            title = f"In your folder: {count(len(only), 'test') if only else check.line}"
        ran = CheckRan(
            summary=f"{title}: {counts(result)} ({result.seconds:.1f} s)",
            check=identity(check),
            tree=tree,
            partial=bool(only),
            passed=result.passed,
            result=result,
            in_copy=in_copy,
            is_control=is_control,
        )
        (masked,) = CheckRan.among([self._services.emit(ran)])
        result = masked.result
        if result.passed and not (result.changed or only or is_control):
            ends = [event.seq for event in self._services.events_of(CommandFinished) if event.by_service]
            self._this_run[key] = result, max(ends, default=0)
        return result

    def recorded(self, check: Check, tree_id: str) -> CheckResult | None:
        for ran in reversed(self._runs_of(check)):
            if ran.tree == tree_id and not (ran.partial or ran.is_control):
                return ran.result
        return None

    def settle(
        self, check: Check, pending: Sequence[Statement], only: Sequence[TestResult], seconds: float
    ) -> Sequence[Statement]:
        watched = self._to_watch(self._services.change().files)
        limit = min(check.timeout, seconds + self._time_for(check, only))
        with self._ready_for(check):
            _, report = self._launcher.run(
                attrs.evolve(check, timeout=limit),
                only=findable(tuple(only)),
                watched=watched,
                pending=tuple(pending),
                seconds=seconds,
            )
        return report.statements if report else ()

    @contextlib.contextmanager
    def _ready_for(self, check: Check) -> Iterator[None]:
        effects, is_serial = self._services.effects, check.serial or self._services.settings.serial_checks
        with (
            effects.in_turn("checks") if is_serial else contextlib.nullcontext(),
            effects.without_by_products(self._by_products_of(check)),
        ):
            yield

    def _tree_left_by(self, seq: int) -> str | None:
        """Return the tree after the command that ended at `seq`, once those beside it have ended too.

        If a file has been touched since it began, there is no telling which tree it saw.
        """
        if any(event.touched for event in self._services.events_of(FilesChanged) if event.seq >= seq):
            return ""
        later = [event for event in self._services.events_of(CommandFinished) if event.seq >= seq]
        return next((event.tree for event in later if event.tree), None)

    def _runs_of(self, check: Check) -> list[CheckRan]:
        wanted = identity(check)
        return [ran for ran in self._services.events_of(CheckRan) if ran.check == wanted]

    def _by_products_of(self, check: Check) -> set[str] | None:
        """Return the by-products that are this check's own, as it may need another's. None stands for all."""
        if self._services.settings.checks == (check,):
            return None
        return {path for ran in self._runs_of(check) for path in ran.changed}

    def _time_for(self, check: Check, only: Sequence[TestResult]) -> float:
        whole = [ran for ran in self._runs_of(check) if not ran.partial]
        return time_for(only, whole[-2:], in_copy=self._services.in_copy)

    def _run_some(
        self, check: Check, only: tuple[TestResult, ...], watched: tuple[FileChange, ...] = ()
    ) -> Ran:
        limit = min(check.timeout, self._time_for(check, only))
        return self._launcher.run(attrs.evolve(check, timeout=limit), only=findable(only), watched=watched)

    def _run_watching(self, check: Check, tree: str, edits: tuple[FileChange, ...]) -> Ran:
        """Run every test, and the first time on a tree, see which changed statements they execute.

        No failure may come of being watched. So one that no rerun of single tests will confirm is repeated.
        """
        earlier = self.recorded(check, tree)
        watched = () if earlier else self._to_watch(edits)
        done, report = self._run_all(check, edits, watched)
        if earlier and earlier.report and report:
            return done, attrs.evolve(report, statements=_carried_over(earlier.report, report))
        if not (watched and _may_fail_of_watching(done, report)):
            return done, report
        again, report = self._run_all(check, edits, ())
        return attrs.evolve(again, changed=done.changed + again.changed), report

    def _to_watch(self, edits: tuple[FileChange, ...]) -> tuple[FileChange, ...]:
        if "strength" not in self._services.settings.enabled("guardians"):
            return ()
        code = {file.path: file for file in edits if is_code(file.path)}
        tests = named_as_tests(self._services, code)
        return tuple(file for path, file in code.items() if path not in tests)

    def _run_all(self, check: Check, edits: tuple[FileChange, ...], watched: tuple[FileChange, ...]) -> Ran:
        """Run every test. A runner may put the added ones last, unless their place turns out to matter."""
        movable = () if check in self._in_order else edits
        done, report = self._launcher.run(check, edits=movable, watched=watched)
        if not (report and self._order_matters(check, report)):
            return done, report
        self._in_order.add(check)
        again, in_order = self._launcher.run(check, watched=watched)
        return attrs.evolve(again, changed=done.changed + again.changed), in_order

    def _order_matters(self, check: Check, report: TestReport) -> bool:
        """Return whether moved tests leave something behind, or end otherwise in their own places."""
        if report.order != "moved" or not report.additions:
            return report.order != "kept"
        if not (tests := _around_added(report)):
            return False
        _, in_order = self._run_some(check, tests)
        outcomes = {test.id: test.outcome for test in in_order.tests} if in_order else {}
        return any(outcomes.get(test.id, test.outcome) != test.outcome for test in tests) or not outcomes


def _carried_over(earlier: TestReport, now: TestReport) -> tuple[Statement, ...]:
    """Return what an earlier run saw. A test that failed only then may have stopped short of some code."""
    failing = {test.id for test in now.tests if test.failing}
    if not earlier.fault and all(test.id in failing for test in earlier.tests if test.failing):
        return earlier.statements
    doubt = "a test failed in the run that was watched"
    return tuple(
        attrs.evolve(each, state="unmeasured", note=doubt) if each.state == "not-executed" else each
        for each in earlier.statements
    )


def _may_fail_of_watching(done: CommandResult, report: TestReport | None) -> bool:
    if not (report and report.statements) or done.exit_code is None:
        return False
    outcomes = Counter(test.outcome for test in report.tests)
    if report.fault or outcomes["unloadable"] or outcomes["failed"] > MOST_SUSPECTS:
        return True
    return bool(done.exit_code) and not outcomes["failed"]


def _around_added(report: TestReport) -> tuple[TestResult, ...]:
    """Return the added tests with their nearest followers, or the whole of a file in which one fails."""
    failed = {test.path for test in report.tests if test.outcome == "failed"}.intersection(report.additions)
    chosen = {test.id for test in report.tests if test.path in failed}
    seconds = {test.id: test.seconds for test in report.tests}
    time_left = max(_LEAST_SECONDS, _SHARE * sum(seconds.values()))
    for id in report.followers[: max(_LEAST_FOLLOWERS, int(_SHARE * len(seconds)))]:
        if seconds.get(id, 0) <= time_left:
            time_left -= seconds.get(id, 0)
            chosen.add(id)
    if chosen:
        chosen.update(*report.additions.values())
    return tuple(test for test in report.tests if test.id in chosen)
