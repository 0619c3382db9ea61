"""Starting the operator's command in the project's environment, with the runners' hooks for a report."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

import attrs

from boundline_core.api import (
    Check,
    CommandResult,
    FileChange,
    Invocation,
    Services,
    Statement,
    TestReport,
    TestResult,
)
from boundline_plugins._shared.runners.environment import CANNOT_START, NO_FOLDER, project_variables
from boundline_plugins._shared.runners.queries import ask_runners, pass_through_runners
from boundline_plugins._shared.runners.results import settle_retries
from boundline_plugins.guardians.checks.caches import sound_caches
from boundline_plugins.guardians.checks.load_failures import PREPARE_FAILED

Ran = tuple[CommandResult, TestReport | None]


class Orders(TypedDict, total=False):
    """The fields of an `Invocation` that say what the run is for."""

    only: tuple[TestResult, ...]
    edits: tuple[FileChange, ...]
    watched: tuple[FileChange, ...]
    pending: tuple[Statement, ...]
    seconds: float


class Launcher:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._unhookable: set[str] = set()

    def is_hooked(self, check: Check) -> bool:
        return check.report and check.line not in self._unhookable

    def run(self, check: Check, **orders: Unpack[Orders]) -> Ran:
        """Run `prepare` and then the command, again without the hook if that keeps it from starting."""
        if not (self._services.root / check.cwd).is_dir():
            return CommandResult(exit_code=CANNOT_START[-1], output=f"{NO_FOLDER}{check.cwd}."), None
        built: tuple[str, ...] = ()
        if check.prepare:
            done, _ = self._invoke(check, check.prepare, {}, hooked=False)
            if done.exit_code != 0:
                output = f"{done.output}\n{PREPARE_FAILED}: {check.prepare}"
                return attrs.evolve(done, output=output), None
            built = done.changed
        hooked = self.is_hooked(check)
        done, report = self._invoke(check, check.command, orders, hooked=hooked)
        if hooked and not report and self._hook_failed(done.output):
            self._unhookable.add(check.line)
            built += done.changed
            done, report = self._invoke(check, check.command, orders, hooked=False)
        return attrs.evolve(done, changed=built + done.changed), report

    def _hook_failed(self, output: str) -> bool:
        return any(ask_runners(self._services, lambda runner: runner.hook_failed(output)))

    def _invoke(self, check: Check, command: str, orders: Orders, *, hooked: bool) -> Ran:
        services, root = self._services, self._services.root
        entries = services.entries()
        with (
            tempfile.TemporaryDirectory(prefix="boundline-") as scratch,
            sound_caches(services, entries) as stale,
        ):
            call = Invocation(
                check=check,
                command=command,
                env=project_variables(root, command, check.cwd),
                root=root,
                files=frozenset(entries),
                scratch=Path(scratch),
                stale_caches=stale,
                copy_of=None if root == services.workspace else services.workspace,
                **orders,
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
        return done, _merge([settle_retries(report, done.exit_code) for report in reports if report])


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
        loaded=tuple(sorted({folder for report in reports for folder in report.loaded})),
        isolated=all(report.isolated for report in reports),
        followers=tuple(id for report in reports for id in report.followers),
        additions={path: tests for report in reports for path, tests in report.additions.items()},
        statements=tuple(statement for report in reports for statement in report.statements),
        order=next((report.order for report in reports if report.order != "kept"), "kept"),
    )
