"""Controls for a failure in a copy, which may only show that the copy lacks something."""

import re
import textwrap
from collections.abc import Iterable, Sequence

import attrs

from boundline_core.api import (
    BoundlineError,
    Check,
    CheckResult,
    Checks,
    Copies,
    Finding,
    Services,
    TestResult,
    checkout_moved,
)
from boundline_plugins._shared.runners.results import within
from boundline_plugins._shared.text.wording import some, tail
from boundline_plugins.guardians.checks.comparison import Comparison, failing_tests
from boundline_plugins.guardians.checks.load_failures import does_not_build
from boundline_plugins.guardians.checks.runs import rerun

CONTROL = "Trying the change itself, as a control."
MAKE_FAITHFUL = (
    "Give the checkout what it lacks, with a `setup` command or `checkouts.share`, "
    "and keep the folder's own path out of the check."
)


def repeat_in_workspace(results: dict[Check, CheckResult], services: Services) -> dict[Check, CheckResult]:
    """Run what failed once in the user's folder, and build nothing there. It must have the same files.

    So it can say nothing of a build that fails.
    """
    failed = {
        check: result
        for check, result in results.items()
        if not (result.passed or does_not_build(check, result, services))
    }
    if not (failed and services.in_copy) or services.settings.branch:
        return {}
    repeated = {}
    with services.effects.in_workspace() as is_there:
        for check, result in failed.items() if is_there else ():
            unprepared = attrs.evolve(check, prepare=None)
            repeated[check] = services.get(Checks).run(unprepared, only=failing_tests(result))
    return repeated


def failing_in(result: CheckResult, tests: Iterable[TestResult]) -> set[str]:
    """Return the ids of those tests that have the same failing outcome in this result."""
    outcomes = {test.id: test.outcome for test in failing_tests(result)}
    return {test.id for test in tests if outcomes.get(test.id) == test.outcome}


def passing_in(result: CheckResult, tests: Iterable[TestResult]) -> list[TestResult]:
    """Return those failures that this result does not have: the test passes, or the file loads."""
    passed = {test.id for test in result.tests if test.outcome == "passed"}
    loaded = [test for test in result.tests if test.outcome != "unloadable"]
    passing = []
    for test in tests:
        loads = test.outcome == "unloadable" and any(within(each, test.id) for each in loaded)
        if loads or test.id in passed:
            passing.append(test)
    return passing


def try_elsewhere(check: Check, tests: Sequence[TestResult], services: Services) -> None:
    """Start over in a copy at another path, if these tests fail only in this one and that may be why."""
    can_be_made_again = all(file.is_protected for file in services.change().files)
    if can_be_made_again and services.get(Copies).move(f"{check.line} {sorted(test.id for test in tests)}"):
        raise checkout_moved()


def unfaithful_copy(check: Check, problem: str, detail: str, services: Services) -> BoundlineError:
    """Return the stop for a check that works in the user's folder, and not in the checkout."""
    lines = [
        f"The check `{check.line}` {problem} in the private checkout, but not in your own folder.",
        textwrap.indent(tail(detail, 10), "  "),
        f"{MAKE_FAITHFUL} Or work in your own folder.",
    ]
    if any(name.startswith(".") for name in set(services.root.parts) - set(services.workspace.parts)):
        lines.append("If the code refuses a hidden folder in its path, set XDG_CACHE_HOME to one without.")
    if check.prepare:
        lines.append("Its `prepare` command did not run in your folder, so the build there may be old.")
    message = "\n".join(filter(str.strip, lines))
    return BoundlineError(message, code="checkout_unfaithful", next_command="boundline run --in-place")


def behaves_alike(compared: Comparison, tests: Sequence[TestResult], services: Services) -> bool:
    """Return whether these tests of the changed tree end in the copy as they did in the user's folder.

    With no tests, that is asked of the whole check.
    """
    if tests or services.in_copy:
        return not unlike_in_copy(compared, tests, services)
    with services.effects.in_copy(CONTROL):
        whole = services.get(Checks).run(compared.check)
    is_alike = whole.exit_code == compared.now.exit_code and endings(whole.tests) == endings(
        compared.now.tests
    )
    if not is_alike:
        try_elsewhere(compared.check, failing_tests(whole), services)
    return is_alike


def unlike_in_copy(compared: Comparison, tests: Sequence[TestResult], services: Services) -> list[TestResult]:
    """Return those tests of the changed tree that end otherwise in the copy than in the user's folder."""
    if services.in_copy or not tests:  # in a copy, both trees ran in the same place
        return []
    check, runner = compared.check, services.get(Checks)
    with services.effects.in_copy(CONTROL):
        if endings(rerun(check, tests, runner).values()) == endings(tests):
            return []
        whole = runner.run(check)  # a test may depend on the others
    in_copy = endings(whole.tests)
    if unlike := [test for test in tests if not endings([test]) <= in_copy]:
        try_elsewhere(check, failing_tests(whole), services)
    return unlike


def not_credited(compared: Comparison, consequence: str, tests: Sequence[TestResult] = ()) -> Finding:
    which = f" ({some([test.id for test in tests], 3)})" if tests else ""
    return Finding(
        severity="warning",
        message=f"`{compared.now.command}` does not treat a copy like your folder{which}, so {consequence}.",
        fix=MAKE_FAITHFUL,
        command=compared.now.command,
        rule="unfaithful-copy",
    )


def endings(tests: Iterable[TestResult]) -> set[object]:
    """Return how each test ended and where, without the parameters that may differ from run to run."""
    return {(re.sub(r"\[.*", "", test.id), test.outcome, test.frames[-1:]) for test in tests}
