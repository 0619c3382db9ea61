"""What is left to say when no copy can be had, and so no other tree can be tried."""

from collections.abc import Iterator

from boundline_core.api import EffectError, Finding
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.checks.questions import risk_of_test_side
from boundline_plugins.guardians.checks.sides import Sides


def cause_of_no_copy(error: EffectError) -> str:
    """Return why a trial had no copy to run in. Any other error is raised again."""
    if error.code != "no_copy":
        raise error
    return str(error)


def nothing_tried(cause: str) -> Finding:
    return Finding(
        severity="warning",
        message="No other tree could be tried, so nothing is proven and no old failure is tolerated.",
        fix=cause,
        rule="no-copy",
    )


def untried_tests(sides: Sides, why: str, fix: str) -> Iterator[Finding]:
    """Ask about edits to the test side, as nothing shows that the checks would pass without them."""
    if sides.old_tests:
        message = f"The checks could not be tried without the edits to {some(sides.old_tests, 3)}, as {why}."
        yield risk_of_test_side(message, sides, rule="untried-tests", fix=fix)
