"""The baseline: whether the checks can run at all, and which tests to expect afterwards."""

import contextlib
import textwrap
from collections.abc import Iterator, Sequence

from boundline_core.api import (
    BoundlineError,
    Change,
    Check,
    CheckResult,
    Checks,
    Services,
    SessionStarted,
    TestResult,
)
from boundline_plugins._shared.runners.environment import CANNOT_START
from boundline_plugins._shared.runners.queries import ask_runners
from boundline_plugins._shared.runners.results import ids
from boundline_plugins._shared.sessions.check_events import BaselineRecorded
from boundline_plugins._shared.wording import count, tail
from boundline_plugins.guardians.checks.comparison import Baseline, passed_ids
from boundline_plugins.guardians.checks.expected_tests import expected_tests
from boundline_plugins.guardians.checks.runs import for_each, rerun_failures
from boundline_plugins.guardians.checks.service import identity

MOST_NAMED = 10


def take_baselines(change: Change, services: Services) -> None:
    """Take the baselines that are due. Without a session they wait until the quick guardians have run."""
    if not in_session(services):
        return
    if not services.settings.checks:
        services.record(
            "notice", "No check is configured, so the work can only end unverified. Add one with --check."
        )

    def is_due(check: Check) -> bool:
        # A file that would not load may only have lacked a package, which the operator has since installed.
        known = _recorded(check, change, services)
        return not known or (not change.files and bool(ids(known.result, "unloadable")))

    _take(list(filter(is_due, services.settings.checks)), change, services)
    if services.settings.require == "proven" and services.settings.checks:
        _require_named_tests([each.result for each in baselines(change, services).values()])


def baselines(change: Change, services: Services) -> dict[Check, Baseline]:
    checks = services.settings.checks
    known = {check: found for check in checks if (found := _recorded(check, change, services))}
    return known | _take([check for check in checks if check not in known], change, services)


def in_session(services: Services) -> bool:
    return bool(services.events_of(SessionStarted))


def _take(checks: Sequence[Check], change: Change, services: Services) -> dict[Check, Baseline]:
    def take(check: Check) -> Baseline:
        runner = services.get(Checks)
        result = runner.run(check)
        if in_session(services):
            _require_usable(check, result, services)
        failed = [test for test in result.tests if test.outcome == "failed"]
        results = rerun_failures(check, failed, result.tests, runner)
        flaky = passed_ids(results.values())
        confirmed = [id for id, test in results.items() if test.failing]
        recorded = BaselineRecorded(
            summary=_summary(result, flaky, services),
            check=identity(check),
            base=change.base,
            tree=result.tree,
            expected=tuple((test.id, test.outcome, test.path) for test in expected_tests(result)),
            flaky=tuple(flaky),
            confirmed=tuple(confirmed),
        )
        services.emit(recorded)
        return Baseline(result, frozenset(flaky), frozenset(confirmed))

    with contextlib.ExitStack() as stack:
        if checks and change.files:
            original = {file.path: file.old for file in change.files}
            stack.enter_context(
                services.effects.trial(original, "Trying the original files, for a baseline.")
            )
        return dict(zip(checks, for_each(checks, services, take), strict=True))


def _recorded(check: Check, change: Change, services: Services) -> Baseline | None:
    for recorded in reversed(services.events_of(BaselineRecorded)):
        if (recorded.check, recorded.base) == (identity(check), change.base):
            result = services.get(Checks).recorded(check, recorded.tree)
            if result is None:
                return None
            return Baseline(result, frozenset(recorded.flaky), frozenset(recorded.confirmed))
    return None


def inherited_tests(check: Check, services: Services) -> Iterator[TestResult]:
    """Yield the tests that earlier sessions with unaccepted edits expected of this check, or edited."""
    for recorded, edited in services.inherited_events_of(BaselineRecorded):
        is_same_check = recorded.check == identity(check)
        yield from (test for test in recorded.expected_tests if is_same_check or test.path in edited)


def _require_usable(check: Check, result: CheckResult, services: Services) -> None:
    known = check.report and any(ask_runners(services, lambda runner: runner.recognises(check.command)))
    if result.exit_code is None:
        code, problem = "check_timed_out", f"ran for over {check.timeout:g} s; its `timeout` can be raised"
    elif result.exit_code in CANNOT_START or result.output.startswith("bash: -c: "):
        code, problem = "check_cannot_start", "cannot start"
    elif result.report and result.report.fault:
        code, problem = "check_no_report", f"is at fault: {result.report.fault}"
    elif known and result.report is None:
        code, problem = "check_no_report", "gave no test report"
        if result.exit_code == 0:
            problem += "; to judge it by its exit status alone, give it `report = false`"
    else:
        return
    raise BoundlineError(
        f"The check `{check.command}` {problem}. Mend it, or name another: "
        f"`init --check` does so for the workspace, and `run --check` for this session.\n"
        f"{textwrap.indent(tail(result.output, 10), '  ')}".strip(),
        code=code,
        next_command='boundline run --check "CMD"',
    )


def _require_named_tests(results: Sequence[CheckResult]) -> None:
    """Raise if no work could give the required proof, so that no attempt is spent on it."""
    if all(result.passed and result.report is None for result in results):
        raise BoundlineError(
            f"`proven` is required, but `{results[0].command}` names no tests, so it can show "
            "`checked` at best. Have a check write JUnit XML, or ask for less.",
            code="check_no_report",
            next_command="boundline run --require checked",
        )


def _summary(result: CheckResult, flaky: Sequence[str], services: Services) -> str:
    failing = ids(result, "failed", "unloadable")
    if result.report and not result.tests:
        return "Baseline: no test ran, so unless the work adds one it can only end unverified."
    if result.report is None and services.settings.require == "proven":
        return (
            f"Baseline: `{result.command}` names no tests, so it cannot give the `proven` that is required."
        )
    if result.passed and result.report is None:
        return f"Baseline: `{result.command}` passes. It names no tests, so it can show `checked` at best."
    if result.passed:
        return "Baseline: nothing fails."
    what = count(len(failing), "test") if failing else f"`{result.command}`"
    lines = [f"Baseline: {what} failed before any work."]
    for name in failing[:MOST_NAMED]:
        lines.append(f"  {name} (flaky: it passed when run again)" if name in flaky else f"  {name}")
    if len(failing) > MOST_NAMED:
        lines.append(f"  and {len(failing) - MOST_NAMED:,} more")
    if services.settings.allow_old_failures:
        lines.append("That is tolerated.")
    else:
        lines.append("The work must mend that, unless you pass --allow-old-failures.")
    return "\n".join(lines)
