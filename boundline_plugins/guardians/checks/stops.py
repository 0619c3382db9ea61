"""Stopping at the baseline, where no work could satisfy a check."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from boundline_core.api import (
    BoundlineError,
    Change,
    Check,
    CheckResult,
    Services,
)
from boundline_plugins._shared.runners.environment import CANNOT_START
from boundline_plugins._shared.runners.queries import ask_runners
from boundline_plugins._shared.text.wording import some, tail
from boundline_plugins.guardians.checks import controls
from boundline_plugins.guardians.checks.blindness import SEE_THE_COPY, tests_the_workspace
from boundline_plugins.guardians.checks.load_failures import STOPPED_EARLY
from boundline_plugins.guardians.checks.old_failures import OldFailures


class Problem(NamedTuple):
    code: str
    clause: str


class Unusable(Exception):
    """A check can judge nothing."""

    def __init__(self, check: Check, result: CheckResult, problem: Problem) -> None:
        self.check, self.result, self.problem = check, result, problem


def problem_of(check: Check, result: CheckResult, services: Services) -> Problem | None:
    """Return why a check can judge nothing, if that is so."""
    if result.exit_code is None:
        return Problem("check_timed_out", f"ran for over {check.timeout:g} s; its `timeout` can be raised")
    if result.exit_code in CANNOT_START or result.output.startswith("bash: -c: "):
        return Problem("check_cannot_start", "cannot start")
    if result.report:
        fault = result.report.fault
        return None if fault in ("", STOPPED_EARLY) else Problem("check_no_report", f"is at fault: {fault}")
    if check.report and any(ask_runners(services, lambda runner: runner.recognises(check.command))):
        advice = "; to judge it by its exit status alone, give it `report = false`" if result.passed else ""
        return Problem("check_no_report", f"gave no test report{advice}")
    return None


def refusal(unusable: Unusable, change: Change, services: Services) -> BoundlineError:
    """Return the stop for an unusable check. The checkout is to blame if it works in the user's folder."""
    check, result, problem = unusable.check, unusable.result, unusable.problem
    if result.exit_code is not None and not change.files:
        in_workspace = controls.repeat_in_workspace({check: result}, services).get(check)
        if in_workspace and not problem_of(check, in_workspace, services):
            return controls.unfaithful_copy(check, problem.clause, result.output, services)
    return BoundlineError(
        f"The check `{check.line}` {problem.clause}. Fix it, or name another: "
        f"`init --check` does so for the workspace, and `run --check` for this session.\n"
        f"{textwrap.indent(tail(result.output, 10), '  ')}".strip(),
        code=problem.code,
        next_command='boundline run --check "CMD"',
    )


def require_named_tests(results: Sequence[CheckResult]) -> None:
    """Raise if no work could give the required proof, so that no attempt is spent on it."""
    if all(result.passed and result.report is None for result in results):
        raise BoundlineError(
            f"`proven` is required, but `{results[0].command}` names no tests, so it can show "
            "`checked` at best. Have a check write JUnit XML, or ask for less.",
            code="check_no_report",
            next_command="boundline run --require checked",
        )


def require_faithful(check: Check, failures: OldFailures, services: Services) -> None:
    """Stop before any work if the check cannot judge it in the checkout."""
    result = failures.result
    if failures.fails_only_here:
        controls.try_elsewhere(check, failures.only_here, services)
    if tests := failures.only_here:
        problem = f"fails on {some([test.id for test in tests], 3)}"
        raise controls.unfaithful_copy(check, problem, tests[0].message, services)
    if failures.fails_only_here:
        raise controls.unfaithful_copy(check, "fails", result.output, services)
    if not result.passed and tests_the_workspace(check, result, services):
        raise BoundlineError(
            f"The check `{check.line}` tests your own folder and not the private checkout, "
            f"so no work there could make it pass. {SEE_THE_COPY} Or work in your own folder.",
            code="checkout_unfaithful",
            next_command="boundline run --in-place",
        )
