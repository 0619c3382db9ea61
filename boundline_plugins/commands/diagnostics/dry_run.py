"""Trying the checks for a short while, to see that they find tests."""

import contextlib
import textwrap
from collections.abc import Iterator, Sequence

import attrs

from boundline_core.api import BoundlineError, Check, CheckResult, Runner, Workspace
from boundline_plugins._shared.runners.environment import CANNOT_START, require_inside
from boundline_plugins._shared.runners.results import counts, ids
from boundline_plugins._shared.text.wording import tail

MOST_SECONDS = 30  # a check that finds no test ends soon, and a whole suite need not
NAME_A_CHECK = 'boundline init --check "CMD"'


def try_checks(workspace: Workspace, checks: Sequence[Check], *, sandbox: bool) -> list[CheckResult]:
    require_inside(workspace.root, checks)
    brief = [attrs.evolve(check, timeout=min(check.timeout, MOST_SECONDS)) for check in checks]
    return workspace.run_checks(brief, repeat=False, sandbox=sandbox)


def summary(result: CheckResult) -> str:
    if result.exit_code is None:
        return f"stopped after {result.seconds:.0f} s, so its tests were not counted"
    return counts(result) if result.report else f"{counts(result)}, and names no tests"


def problems(check: Check, result: CheckResult, workspace: Workspace) -> Iterator[BoundlineError]:
    """Yield why a check could judge no work. Failing tests are no reason, as a run is there to mend them."""
    report = result.report
    if result.exit_code is None:
        return
    if result.exit_code in CANNOT_START:
        code, problem = "check_cannot_start", "cannot start."
    elif report and report.fault:
        code, problem = "check_no_report", f"is at fault: {report.fault}."
    elif report and not ids(result, "passed", "failed", "unloadable"):
        found = "skips every test" if report.tests else "finds no test"
        code = "check_no_tests"
        problem = f"{found}, so work could only end unverified. Name one that runs the tests, or add a test."
    elif not report and _owes_report(check, workspace):
        code, problem = "check_no_report", "gave no test report."
    else:
        return
    output = textwrap.indent(tail(result.output, 5), "  ")
    message = f"The check `{check.line}` {problem}\n{output}".strip()
    yield BoundlineError(message, code=code, next_command=NAME_A_CHECK)


def _owes_report(check: Check, workspace: Workspace) -> bool:
    plugins, disabled = workspace.plugins(), workspace.rules().settings.disable
    for name in plugins.names(Runner.kind) if check.report else ():
        with contextlib.suppress(BoundlineError):  # a run goes on without a broken runner, too
            if f"{Runner.kind}.{name}" not in disabled and plugins.get(Runner, name).recognises(
                check.command
            ):
                return True
    return False
