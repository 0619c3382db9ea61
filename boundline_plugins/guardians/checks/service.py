"""Running the operator's command in the project's environment, with a per-test report."""

import contextlib
import hashlib
import posixpath
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import (
    Check,
    CheckoutSynced,
    CheckRan,
    CheckResult,
    CommandFinished,
    CommandResult,
    FilesChanged,
    Invocation,
    Runner,
    Services,
    TestReport,
    TestResult,
)
from boundline_plugins._shared.runners.environment import CANNOT_START, project_variables
from boundline_plugins._shared.runners.queries import ask_runners, pass_through_runners
from boundline_plugins._shared.runners.results import counts
from boundline_plugins._shared.wording import count
from boundline_plugins.guardians.checks.load_failures import with_load_failure
from boundline_plugins.guardians.checks.steady_ids import findable, with_steady_ids

_Key = tuple[str, Check, bool, int]  # the tree, the check, whether it ran in a copy, and after how many syncs


def identity(check: Check) -> str:
    """Return a hash of what makes two checks the same one. A longer timeout does not."""
    parts = check.line, check.prepare, check.report, check.junit
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


class CheckRunner:
    """The `Checks` service. Its results live in the journal."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._this_run: dict[_Key, tuple[CheckResult, int]] = {}  # each pass, and its end
        self._unhookable: set[str] = set()

    def run(self, check: Check, only: Sequence[TestResult] = ()) -> CheckResult:
        tree = self._services.change().tree
        in_copy, is_control = self._services.in_copy, self._services.in_control
        key = tree, check, in_copy, len(self._services.events_of(CheckoutSynced))
        if key in self._this_run and not only:
            result, ended = self._this_run[key]
            if self._tree_left_by(ended) in (tree, None):
                return result
        began = time.monotonic()
        with self._services.effects.without_by_products(self._by_products_of(check)):
            done, report = self._prepare_and_run(check, findable(only))
        if check.report and check.line not in self._unhookable:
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

    def _prepare_and_run(
        self, check: Check, only: tuple[TestResult, ...]
    ) -> tuple[CommandResult, TestReport | None]:
        if not (self._services.root / check.cwd).is_dir():
            return CommandResult(exit_code=CANNOT_START[-1], output=f"There is no folder {check.cwd}."), None
        built: tuple[str, ...] = ()
        if check.prepare:
            done, _ = self._invoke(check, check.prepare, (), hooked=False)
            if done.exit_code != 0:
                output = f"{done.output}\nIts prepare command failed: {check.prepare}"
                return attrs.evolve(done, output=output), None
            built = done.changed
        hooked = check.report and check.line not in self._unhookable
        done, report = self._invoke(check, check.command, only, hooked=hooked)
        if hooked and not report and self._hook_failed(done.output):
            self._unhookable.add(check.line)
            built += done.changed
            done, report = self._invoke(check, check.command, only, hooked=False)
        return attrs.evolve(done, changed=built + done.changed), report

    def _hook_failed(self, output: str) -> bool:
        return any(ask_runners(self._services, lambda runner: runner.hook_failed(output)))

    def _invoke(
        self, check: Check, command: str, only: tuple[TestResult, ...], *, hooked: bool
    ) -> tuple[CommandResult, TestReport | None]:
        services, root = self._services, self._services.root
        files = frozenset(services.files())
        with (
            tempfile.TemporaryDirectory(prefix="boundline-") as scratch,
            _fresh_caches(services, files) as stale,
        ):
            call = Invocation(
                check=check,
                only=only,
                command=command,
                env=project_variables(root, command, check.cwd),
                root=root,
                files=files,
                scratch=Path(scratch),
                stale_caches=stale,
                copy_of=None if root == services.workspace else services.workspace,
            )
            if hooked:
                call = pass_through_runners(services, call, lambda runner, each: runner.instrument(each))
            done = services.effects.run(
                check.from_root(call.command),
                env={**call.env, "CDPATH": None} if check.cwd else call.env,
                timeout=check.timeout,
                on_resume="rerun",
                pass_env=check.pass_env,
                scratch=call.scratch,
            )
            reports = ask_runners(services, lambda runner: runner.read(call)) if hooked else []
        return done, _merge([report for report in reports if report])


@contextlib.contextmanager
def _fresh_caches(services: Services, files: Iterable[str]) -> Iterator[bool]:
    """Delete the compiled source beside these files. Yield whether any is tracked, and so was spared.

    It is matched by size and second, so after a quick edit it would run in the place of the source.
    A control spares the user's caches of unchanged folders, and leaves no new ones.
    """
    folders = set(map(posixpath.dirname, files))
    caches = _caches_in(folders, services)
    is_visit = services.in_control and not services.in_copy
    edited = {posixpath.dirname(file.path) for file in services.change().files} if is_visit else folders
    stale = _caches_in(edited, services)
    _delete(services.root, stale - folders)
    absent = [cache for cache in caches if is_visit and not (services.root / cache).exists()]
    try:
        yield not stale.isdisjoint(folders)
    finally:
        _delete(services.root, absent)


def _caches_in(folders: Iterable[str], services: Services) -> set[str]:
    names = {name for runner in services.available(Runner) for name in runner.caches}
    return {posixpath.join(folder, name) for folder in folders for name in names}


def _delete(root: Path, folders: Iterable[str]) -> None:
    for folder in folders:
        shutil.rmtree(root / folder, ignore_errors=True)


def _merge(reports: Sequence[TestReport]) -> TestReport | None:
    if not reports:
        return None
    reports = [report for report in reports if not report.fallback] or reports
    return TestReport(
        tests=tuple(test for report in reports for test in report.tests),
        fault=next((report.fault for report in reports if report.fault), ""),
        environment=tuple(dict.fromkeys(place for report in reports for place in report.environment)),
        support=tuple(dict.fromkeys(path for report in reports for path in report.support)),
        copies={path: copy for report in reports for path, copy in report.copies.items()},
        ran_source=any(report.ran_source for report in reports),
    )
