"""The `model` planner: a model is asked for the steps."""

import re
from typing import Any

import attrs

from boundline_core.api import (
    BoundlineError,
    Exit,
    Message,
    Plan,
    Planner,
    Request,
    Services,
    Settings,
    Task,
    ToolSpec,
    hookimpl,
    load,
)
from boundline_plugins._shared import schemas
from boundline_plugins._shared.prompts.dialogue import Dialogue
from boundline_plugins._shared.prompts.submissions import complaints
from boundline_plugins._shared.prompts.tasks import PROOF_WANTED

INSTRUCTIONS = """\
You plan a change to a repository. Another worker will carry out your steps one at a time.
Call submit_plan with as few steps as the goal needs, and at most {max_steps}. Often one is enough.
Each step must change files: reading, investigating and running tests are not steps.
After each step the project's checks run, and whatever passed before must still pass.
A step may add tests that fail until a later step. After the last step, every check must pass.
{proof}"""
_RELATIVE_PATH = {
    "type": "string",
    "pattern": r"^(?!/)(?!(.*/)?\.\.(/|$)).+",
    "patternErrorMessage": "It must be a path inside the repository, with no leading / and no `..`.",
}


@attrs.frozen(kw_only=True)
class Options:
    repairs: int = attrs.field(default=2, validator=attrs.validators.ge(0))


def plan(task: Task, services: Services) -> Plan:
    settings = services.settings
    tool = ToolSpec(name="submit_plan", description="Submit the plan.", parameters=_schema(settings))
    proof = PROOF_WANTED if settings.needs_proof else ""
    instructions = INSTRUCTIONS.format(max_steps=settings.max_steps, proof=proof)
    dialogue = Dialogue(services, instructions, task, Request(messages=(), tools=(tool,), role="planning"))
    for _ in range(services.options.repairs + 1):
        reply = dialogue.ask().message
        try:
            return load(schemas.parse_json(_plan_text(reply), tool.parameters), Plan)
        except ValueError as error:
            problem = str(error)
        services.record("refused", f"The model's plan was not usable: {problem}.")
        complaint = f"That is not a usable plan: {problem}. Call submit_plan again."
        dialogue.messages += [reply, *complaints(reply, complaint)]
    raise BoundlineError(
        f"The model gave no usable plan: {problem}.",
        code="plan_invalid",
        next_command="boundline run --planner direct",
        exit_code=Exit.REJECTED,
    )


def _plan_text(reply: Message) -> str:
    """Return the call's arguments; or, from a model that answers in text, the JSON there."""
    if reply.tool_calls:
        return reply.tool_calls[0].arguments
    block = re.search(r"```(?:json)?\s*\n(.*)\n```", reply.content, re.DOTALL)
    return block[1] if block else reply.content


def _schema(settings: Settings) -> dict[str, Any]:
    optional: dict[str, Any] = {
        "files": {
            "type": "array",
            "items": _RELATIVE_PATH,
            "description": "The files likely to change, relative to the repository.",
        },
        "tests": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Test files or ids that must pass after this step; none that should still fail.",
        },
    }
    if settings.checks:  # a model may choose among the operator's commands, but not write one
        optional["check"] = {
            **schemas.text(
                "A check that must pass in full after this step. Leave it out if tests may still fail."
            ),
            "enum": [check.line for check in settings.checks],
        }
    step = schemas.table({"intent": schemas.words("What to do, in a sentence or two.")}, optional)
    return schemas.table(
        {"steps": {"type": "array", "items": step, "minItems": 1, "maxItems": settings.max_steps}}
    )


@hookimpl
def boundline_planners() -> list[Planner]:
    return [Planner(name="model", plan=plan, needs_model=True, options=Options)]
