"""What the judge asks of a piece of work: built in, written by a team, or drawn from the goal."""

from collections.abc import Mapping
from importlib import resources
from typing import Any, ClassVar

import attrs
from attrs.validators import ge, gt, le, max_len, min_len

from boundline_core.api import BoundlineError, Message, Request, Services, ToolSpec, parse
from boundline_plugins._shared import schemas
from boundline_plugins._shared.guardians.rule_files import edit_command, policy_of, tables_in
from boundline_plugins._shared.prompts.purpose import purpose
from boundline_plugins._shared.prompts.submissions import once, submitted
from boundline_plugins._shared.text.wording import one_line

FROM_GOAL = "goal"
WORST, BEST = 1, 5
MOST_CRITERIA = 20
_INSTRUCTIONS = """\
You write the rubric by which a {kind} for this goal will be scored. You do not see the work.
Call submit_rubric with three to six criteria. Each asks one question that can be answered from the \
{kind} alone, and to which yes is good. Cover all that the goal asks, and add no wish of your own."""


def _is_a_question(_: object, field: "attrs.Attribute[str]", value: str) -> None:
    if not value.strip():
        raise ValueError(f"'{field.name}' is blank")


@attrs.frozen(kw_only=True)
class Criterion:
    shorthand: ClassVar[str] = "question"

    question: str = attrs.field(validator=_is_a_question)
    weight: float = attrs.field(default=1, validator=[gt(0), le(1000)])


@attrs.frozen(kw_only=True)
class Rubric:
    criteria: Mapping[str, Criterion] = attrs.field(validator=[min_len(1), max_len(MOST_CRITERIA)])
    pass_mark: float = attrs.field(default=3.5, validator=[ge(WORST), le(BEST)])
    floor: int = attrs.field(default=2, validator=[ge(WORST), le(BEST)])  # that every criterion must reach

    def __str__(self) -> str:
        return f"The rubric's criteria are {', '.join(self.criteria)}."

    @property
    def questions(self) -> str:
        return "\n".join(one_line(f"- {name}: {each.question}") for name, each in self.criteria.items())


def read_rubrics(files: Mapping[str, str]) -> dict[str, Rubric]:
    """The `[rubrics.NAME]` tables of these files, which map a path to its text. A policy's wins."""
    rubrics, homes = dict[str, Rubric](), dict[str, str]()
    for file, text in sorted(files.items(), key=lambda item: (not policy_of(item[0]), item[0])):
        for name, table in tables_in(file, text, "rubrics").items():
            if policy_of(homes.get(name, "")) and not policy_of(file):
                continue
            if name in homes or name == FROM_GOAL:
                owner = f"{homes[name]} has a rubric of that name" if name in homes else "that name is taken"
                message = f"{file}: rubrics.{name}: {owner}."
                raise BoundlineError(message, code="input_invalid", next_command=edit_command(file))
            homes[name], key = file, f"rubrics.{name}"
            rubrics[name] = parse(table, Rubric, origin=file, next_command=edit_command(file), key=key)
    return rubrics


def written(name: str, services: Services) -> Rubric | None:
    """A team's rubric, or else a built-in one. None stands for one that is yet to be drawn from the goal."""
    built_in = resources.files(__package__).joinpath("rubrics.toml").read_text("utf-8")
    known = read_rubrics({"built-in": built_in}) | read_rubrics(services.rule_files)
    if name == FROM_GOAL:
        return None
    if name not in known:
        raise BoundlineError(
            f"There is no rubric named {name!r}. Known: {', '.join([*sorted(known), FROM_GOAL])}.",
            code="rubric_unknown",
            next_command="boundline judge --help",
        )
    return known[name]


def from_goal(kind: str, model: str, services: Services) -> Rubric:
    """It is drawn once for a goal, so that every attempt is held to the same one."""
    criterion = schemas.table(
        {
            "name": {**schemas.words("A word or two."), "maxLength": 40},
            "question": schemas.words("What it asks."),
        },
        {"weight": {"type": "integer", "minimum": 1, "maximum": 3}},
    )
    listed = {"type": "array", "items": criterion, "minItems": 1, "maxItems": MOST_CRITERIA}
    request = Request(
        messages=(
            Message(role="system", content=_INSTRUCTIONS.format(kind=kind)),
            Message(role="user", content=purpose(services)),
        ),
        model=model,
        role="review",
        tools=(
            ToolSpec(
                name="submit_rubric",
                description="Submit the rubric.",
                parameters=schemas.table({"criteria": listed}),
            ),
        ),
    )
    return once(services, request, Rubric, lambda: submitted(services, request, _rubric))


def _rubric(submission: Any) -> Rubric:
    criteria = {
        one_line(each["name"]): Criterion(question=one_line(each["question"]), weight=each.get("weight", 1))
        for each in submission["criteria"]
    }
    if len(criteria) < len(submission["criteria"]):
        raise ValueError("two criteria have the same name")
    return Rubric(criteria=criteria)
