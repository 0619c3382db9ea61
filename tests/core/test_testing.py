"""The test kit tries guardians of plans and actions."""

import pytest

from boundline_core.api import Step

ECHO = """
import attrs
from boundline_core.api import Finding, Guardian, hookimpl

@attrs.frozen
class Options:
    most: int = 5

def check_plan(plan, services):
    print("A stray print.")
    if len(plan.steps) > services.options.most:
        yield Finding(message=f"{services.goal}: {plan.steps[-1].files}", severity="risk")
        yield Finding(message="Stop.", pause=True)

def check_action(action, services):
    seen = action.command or (action.file and action.file.diff()) or action.request.messages[0].content
    yield Finding(message=action.summary, detail=seen)

@hookimpl
def boundline_guardians():
    yield Guardian("plans", check_plan, on="plan", options=Options)
    yield Guardian("acts", check_action, on="action")
"""


@pytest.fixture
def kit(project):
    project.install("echo", ECHO, "guardians.plans", "guardians.acts")
    project.write({"a.py": "old\n"})
    return project


def test_a_plan_guardian_gets_the_steps_the_goal_and_its_options(kit):
    steps = ["One", Step(intent="Two", files=("a.py",))]
    risk, pause = kit.judge_plan("plans", steps, goal="Ship", options={"most": 1})
    assert (risk.severity, risk.message, pause.pause) == ("risk", "Ship: ('a.py',)", True)


@pytest.mark.parametrize(
    ("action", "summary", "detail"),
    [
        (("run", "rm a.py"), "$ rm a.py", "rm a.py"),
        (("write", "a.py", "new\n"), "edit a.py", "-old\n+new\n"),
        (("ask", "Why?"), "ask the model", "Why?"),
    ],
)
def test_an_action_is_judged_and_not_carried_out(kit, action, summary, detail):
    (finding,) = kit.judge_action("acts", *action)
    assert finding.message == summary
    assert finding.detail.endswith(detail)
    assert kit.read("a.py") == "old\n"


def test_a_built_in_guardian_can_be_tried(project):
    assert [each.severity for each in project.judge_action("shadow", "run", "npm publish")] == ["risk"]


@pytest.mark.parametrize(("guardian", "told"), [("plans", 'lacks `on="action"`'), ("acts", "AttributeError")])
def test_a_guardian_that_is_not_asked_or_crashes_fails_the_test(kit, guardian, told):
    with pytest.raises(AssertionError, match=told):
        kit.judge_action(guardian, "attempt")
