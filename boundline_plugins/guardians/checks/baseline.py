"""The baseline: whether the checks can run at all, and which tests to expect afterwards."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence

import attrs

from boundline_core.api import (
    Change,
    Check,
    CheckRan,
    CheckResult,
    Checks,
    EffectError,
    Service,
    Services,
    TestResult,
)
from boundline_plugins._shared.runners.results import counts, ids, passed_on_retry, test_files
from boundline_plugins._shared.sessions.check_events import BaselineRecorded
from boundline_plugins._shared.text.wording import count
from boundline_plugins.guardians.checks import controls, memory, packages
from boundline_plugins.guardians.checks.comparison import Baseline
from boundline_plugins.guardians.checks.expected_tests import expected_tests
from boundline_plugins.guardians.checks.no_copy import cause_of_no_copy
from boundline_plugins.guardians.checks.old_failures import OldFailures, study_failures
from boundline_plugins.guardians.checks.runs import for_each, in_session
from boundline_plugins.guardians.checks.selection import expected_to_be_called
from boundline_plugins.guardians.checks.service import identity
from boundline_plugins.guardians.checks.stops import (
    Unusable,
    problem_of,
    refusal,
    require_faithful,
    require_named_tests,
)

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
        known = recorded_baseline(check, change, services)
        return not known or (not change.files and bool(ids(known.result, "unloadable")))

    checks = expected_to_be_called(services)
    _take(list(filter(is_due, checks)), change, services)
    if services.settings.needs_proof and checks and len(checks) == len(services.settings.checks):
        require_named_tests([each.result for each in baselines(checks, change, services).values()])


def baselines(checks: Sequence[Check], change: Change, services: Services) -> dict[Check, Baseline]:
    known = _recorded(checks, change, services)
    return known | _take([check for check in checks if check not in known], change, services)


def recorded_baseline(check: Check, change: Change, services: Services) -> Baseline | None:
    for recorded in reversed(services.events_of(BaselineRecorded)):
        if (recorded.check, recorded.base) == (identity(check), change.base):
            result = services.get(Checks).recorded(check, recorded.tree)
            if result is None:
                return None
            # Work in place changes the user's folder, so there only the runs from now on can be compared.
            since = recorded.seq if services.in_copy else len(services.events_after(0))
            flaky, confirmed = frozenset(recorded.flaky), frozenset(recorded.confirmed)
            baseline = Baseline(result, flaky, confirmed, recorded.in_copy, recorded.is_controlled, since)
            return baseline._replace(is_remembered=recorded.is_remembered)
    return None


def _take(checks: Sequence[Check], change: Change, services: Services) -> dict[Check, Baseline]:
    if not checks:
        return {}
    passes = memory.recall(checks, change.files, services)
    for check, result in passes.items():
        _record_remembered(check, result, change, services)
    known = _recorded(passes, change, services)
    return known | take_anew([check for check in checks if check not in known], change, services)


def take_anew(checks: Sequence[Check], change: Change, services: Services) -> dict[Check, Baseline]:
    """Run the checks on the original files, whatever is known of them."""
    if not checks:
        return {}
    original = {file.path: file.old for file in change.files}
    notice = "Trying the original files, for a baseline."
    trial = services.effects.trial(original, notice, is_baseline=in_session(services))
    try:
        with trial if original else contextlib.nullcontext():
            _run_and_record(checks, change, services)
    except EffectError as error:
        nothing = CheckResult(command="", tree=change.base, exit_code=None, output="", seconds=0)
        return dict.fromkeys(checks, Baseline(nothing, is_controlled=False, problem=cause_of_no_copy(error)))
    return _recorded(checks, change, services)


def _recorded(checks: Iterable[Check], change: Change, services: Services) -> dict[Check, Baseline]:
    return {check: found for check in checks if (found := recorded_baseline(check, change, services))}


def _record_remembered(check: Check, result: CheckResult, change: Change, services: Services) -> None:
    result = attrs.evolve(result, tree=change.base)
    ran = CheckRan(
        summary=f"{check.line}: {counts(result)} on these files earlier, so it is not run again.",
        check=identity(check),
        tree=change.base,
        partial=False,
        passed=True,
        result=result,
        is_remembered=True,
    )
    with services.calling(services.plugin(Service, "checks")) as runner:  # whose events are the results
        runner.emit(ran)
    _record(check, OldFailures(result, are_controlled=True), change, services, is_remembered=True)


def _run_and_record(checks: Sequence[Check], change: Change, services: Services) -> None:
    def run(check: Check) -> CheckResult:
        result = services.get(Checks).run(check)
        if in_session(services) and (problem := problem_of(check, result, services)):
            raise Unusable(check, result, problem)
        return result

    began = time.time()
    try:
        results = dict(zip(checks, for_each(checks, services, run), strict=True))
    except Unusable as unusable:  # the other checks have ended by now
        raise refusal(unusable, change, services) from None
    in_workspace = controls.repeat_in_workspace(results, services)

    def study(check: Check) -> OldFailures:
        return study_failures(check, results[check], in_workspace.get(check), services)

    studied = dict(zip(checks, for_each(checks, services, study), strict=True))
    for check, failures in studied.items():
        if services.in_copy and in_session(services) and not (change.files and _has_run(check, services)):
            require_faithful(check, failures, services)
        _record(check, failures, change, services, is_remembered=False)
    if not packages.differ_from_the_users(change, services):
        memory.remember(results, began, services)


def _has_run(check: Check, services: Services) -> bool:
    """Return whether the session has really taken a baseline of this check, on whichever files."""
    wanted = identity(check)
    return any(
        each.check == wanted and not each.is_remembered for each in services.events_of(BaselineRecorded)
    )


def _record(
    check: Check, failures: OldFailures, change: Change, services: Services, *, is_remembered: bool
) -> None:
    result = failures.result
    recorded = BaselineRecorded(
        summary=_summary(result, failures.flaky, services),
        check=identity(check),
        base=change.base,
        tree=result.tree,
        expected=tuple((test.id, test.outcome, test.path) for test in expected_tests(result)),
        test_files=tuple(sorted(test_files(result))),
        flaky=(*failures.flaky, *passed_on_retry(result)),
        confirmed=tuple(failures.confirmed),
        in_copy=services.in_copy and not is_remembered,
        is_controlled=failures.are_controlled or not services.in_copy,
        is_remembered=is_remembered,
    )
    services.emit(recorded)


def inherited_tests(check: Check, services: Services) -> Iterator[TestResult]:
    """Yield the tests that earlier sessions with unaccepted edits expected of this check, or edited."""
    for recorded, edited in services.inherited_events_of(BaselineRecorded):
        is_same_check = bool(edited) and recorded.check == identity(check)
        yield from (test for test in recorded.expected_tests if is_same_check or test.path in edited)


def _summary(result: CheckResult, flaky: Sequence[str], services: Services) -> str:
    failing = ids(result, "failed", "unloadable")
    if result.report and not (result.tests or result.report.fault):
        return "Baseline: no test ran, so unless the work adds one it can only end unverified."
    if result.report is None and services.settings.needs_proof:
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
        lines.append("The work must fix that, unless you pass --allow-old-failures.")
    return "\n".join(lines)
