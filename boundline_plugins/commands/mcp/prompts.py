"""What the model is told when it connects, and the prompts that a person can pick."""

from typing import Annotated

from pydantic import Field

INSTRUCTIONS = """\
Boundline proves a code change with checks that it runs itself, and can undo it. To make a change, call \
boundline_goal and then boundline_run, before you edit anything. Do the task that it returns with your own \
tools, and call boundline_verify. Go on as each answer's `next` says. Work is done only when the state is \
`completed`. Approvals and settings are the person's: never run `boundline approve` or edit `.boundline/`.\
"""
_LOOP = """\
Call boundline_run, and do the task that it returns. Then call boundline_verify, and follow each answer's \
`next` until the state is `completed`, or I am needed. End by telling me the proof, in Boundline's own word.\
"""


def feature(goal: Annotated[str, Field(description="What the feature should do.")]) -> str:
    """Build a feature in steps, each of which Boundline verifies."""
    return (
        "Build the feature below through Boundline, and edit no file until it hands you a task. Call "
        "boundline_goal. Find the code with boundline_search, and give boundline_plan a few small steps. "
        f"Each step brings tests that fail without it. {_LOOP}\n\nThe feature:\n\n{goal}"
    )


def quick_fix(problem: Annotated[str, Field(description="What goes wrong, and what should happen.")]) -> str:
    """Make one small fix, with a test that proves it."""
    return (
        "Fix the problem below through Boundline, and edit no file until it hands you a task. Call "
        "boundline_goal; no plan is needed. Make the smallest change that mends the cause, and add a test "
        f"for it unless one fails already. {_LOOP}\n\nThe problem:\n\n{problem}"
    )


def review(
    base: Annotated[str, Field(description="The branch to compare with. By default, HEAD.")] = "",
) -> str:
    """Review the change in the working tree, beginning with what the guardians find."""
    change = f"all that has changed since {base!r}, which is the `base`" if base else "the uncommitted change"
    return (
        f"Review {change}. Edit nothing. Call boundline_check, and read the diff. Tell me first what the "
        "guardians found, and then what they cannot see: wrong behaviour, missing cases and needless code, "
        "each with its file and line. Keep the two apart."
    )


PROMPTS = (feature, quick_fix, review)
