"""Telling what fails: new, old and flaky failures apart, each by its name, place and assertion."""

from collections.abc import Container, Iterator, Sequence

from boundline_core.api import CheckResult, Finding, TestResult
from boundline_plugins._shared.runners.environment import CANNOT_START, NO_FOLDER, bad_cwd
from boundline_plugins._shared.runners.results import counts, ids
from boundline_plugins._shared.text.wording import some, tail
from boundline_plugins.guardians.checks.comparison import Comparison, failing_ids, failing_tests
from boundline_plugins.guardians.checks.load_failures import failed_to_prepare

MOST_NAMED = 20


def fault(before: CheckResult, now: CheckResult) -> Finding | None:
    """Return a finding if the run tells nothing, which is never a pass. Raise if `cwd` is mistyped."""
    if now.exit_code is None:
        problem, fix = "timed out", "Fix whatever keeps it from ending."
    elif now.exit_code in CANNOT_START and now.output.startswith(NO_FOLDER):
        if before.output.startswith(NO_FOLDER):
            raise bad_cwd(now.command, "is no folder")
        problem, fix = "cannot start", "Restore the folder that its `cwd` names."
    elif now.exit_code in CANNOT_START and not now.report:
        problem, fix = "cannot start", "Restore the program that it calls."
    elif now.report and now.report.fault:
        problem = f"is at fault: {now.report.fault}"
        fix = "Let the test runner finish, and report every test."
    elif before.report and not now.report and failed_to_prepare(now):
        problem, fix = "did not run, as its `prepare` command failed", "Fix what that reports."
    elif before.report and not now.report:
        problem, fix = "no longer gives a test report", "Fix whatever stops the test runner."
    else:
        return None
    message = f"`{now.command}` {problem}."
    return Finding(message=message, fix=fix, detail=tail(now.output), command=now.command, rule="fault")


def failures(compared: Comparison, *, tolerant: bool) -> Iterator[Finding]:
    """Yield what fails. The exit status and the report must both pass, unless old failures are tolerated."""
    before, now = compared.before, compared.now
    old = failing_ids(before)
    failing = failing_tests(now)
    tolerated = [test.id for test in failing if tolerant and test.id in old]
    counted = [test for test in failing if not (tolerant and test.id in old)]
    counted.sort(key=lambda test: test.id in old)  # only so many are named
    yield from failed_tests(counted, now, old, compared.flaky)
    if tolerated:
        yield _tolerated(some(tolerated, len(tolerated)))
    if now.passed or counted or (now.report and not now.tests):
        return
    # Only the exit status is left to object, and old failures explain it only if it is the old one.
    if not tolerant or now.exit_code != before.exit_code or (old and not failing):
        yield failed_command(now)
    elif not failing:
        yield _tolerated(f"`{now.command}`")
    elif "&&" in now.command:
        yield Finding(
            severity="warning",
            message=f"Whatever follows the failing tests in `{now.command}` did not run.",
            fix="Make it a check of its own.",
            rule="not-run",
        )


def flakiness(compared: Comparison) -> Finding | None:
    """Return a warning about the tests that have been flaky, and do not fail now."""
    failing = set(ids(compared.now, "failed"))
    flaky = dict.fromkeys([*compared.flaky, *sorted(compared.baseline.flaky)])
    names = [id for id in flaky if id not in failing]
    if not names:
        return None
    return Finding(
        severity="warning",
        message=f"Flaky, having both failed and passed on the same files: {some(names, MOST_NAMED)}.",
        fix="Make them independent of time, chance and each other.",
        command=compared.now.command,
        rule="flaky",
    )


def failed_tests(
    failing: Sequence[TestResult], result: CheckResult, old: Container[str] = (), flaky: Container[str] = ()
) -> Iterator[Finding]:
    for test in failing[:MOST_NAMED]:
        verb = "fails" if test.outcome == "failed" else "does not load"
        if test.id in flaky:
            message, rule = f"{test.id} fails with the other tests and passes alone: it is flaky.", "flaky"
        elif test.id in old:
            message, rule = f"{test.id} still {verb}.", "old-failure"
        else:
            message, rule = f"{test.id} {verb}.", "new-failure"
        place = test.frames[-1] if test.frames else None
        yield Finding(
            message=message,
            path=place.path if place else test.path,
            line=place.line if place else None,
            fix="Change the source so that it passes.",
            detail=test.message,
            command=result.command if test.id in flaky else test.command or result.command,
            rule=rule,
        )
    if rest := failing[MOST_NAMED:]:
        rule = "old-failure" if all(test.id in old for test in rest) else "new-failure"
        yield Finding(message=f"{len(rest):,} more tests fail.", command=result.command, rule=rule)


def failed_command(result: CheckResult) -> Finding:
    return Finding(
        message=f"`{result.command}`: {counts(result)}.",
        fix="Fix what it reports.",
        detail=tail(result.output),
        command=result.command,
        rule="exit-status",
    )


def _tolerated(names: str) -> Finding:
    return Finding(severity="warning", message=f"Tolerated, as failing before: {names}.", rule="old-failure")
