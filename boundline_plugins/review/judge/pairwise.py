"""Pairwise comparison. Models favour a position, so each pair is shown in both orders."""

import functools
from typing import Any, Literal

import attrs

from boundline_core.api import BoundlineError, Message, Request, Services, ToolSpec
from boundline_plugins._shared import schemas
from boundline_plugins._shared.prompts.long_input import IS_DATA, room_beside
from boundline_plugins._shared.prompts.purpose import purpose
from boundline_plugins._shared.prompts.submissions import submitted
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.secrets.patterns import masked_in_place
from boundline_plugins._shared.text.wording import one_line
from boundline_plugins.review.judge.rubrics import Rubric

Winner = Literal["a", "b", "tie"]
_INSTRUCTIONS = """\
You compare two versions of a {kind} by a rubric. Call submit_preference once: give your reason, then say \
which is better on each criterion, and which is better in all. Their order and their length mean nothing.
If neither is clearly better, say tie.
{is_data}

# Rubric

{questions}"""


@attrs.frozen(kw_only=True)
class Preference:
    first: Winner  # which one was shown first
    winner: Winner
    reason: str
    criteria: dict[str, Winner]
    suggestion: str


@attrs.frozen(kw_only=True)
class Pairing:
    winner: Winner
    consistent: bool  # both orders gave the same answer
    criteria: dict[str, Winner]
    orders: tuple[Preference, ...]


def compare(a: str, b: str, kind: str, rubric: Rubric, model: str, services: Services) -> Pairing:
    """The judge is told no name, as a name such as `old.py` would be a hint."""
    system = _INSTRUCTIONS.format(kind=kind, is_data=IS_DATA, questions=rubric.questions)
    goal, texts = purpose(services), {"a": masked_in_place(a), "b": masked_in_place(b)}
    if a == b:
        return Pairing(
            winner="tie", consistent=True, criteria=dict.fromkeys(rubric.criteria, "tie"), orders=()
        )
    if len(a) + len(b) > (room := room_beside(system + goal, services)):
        raise BoundlineError(
            f"The two have {len(a) + len(b):,} characters, and `context_window` leaves room for {room:,}. "
            "They cannot be compared in parts, so score each on its own.",
            code="input_too_large",
            next_command="boundline judge FILE",
        )

    def ask(first: Winner, second: Winner, _: Services) -> Preference:
        shown = f"{goal}\n\n# The first\n\n{fenced(texts[first])}\n\n# The second\n\n{fenced(texts[second])}"
        messages = Message(role="system", content=system), Message(role="user", content=shown)
        request = Request(messages=messages, model=model, role="review", tools=(_tool(rubric),))
        return submitted(services, request, functools.partial(_preference, rubric, first, second))

    one, other = services.together(
        [functools.partial(ask, "a", "b"), functools.partial(ask, "b", "a")], patient=True
    )
    return Pairing(
        winner=_agreed(one.winner, other.winner),
        consistent=one.winner == other.winner,
        criteria={name: _agreed(one.criteria[name], other.criteria[name]) for name in rubric.criteria},
        orders=(one, other),
    )


def _agreed(one: Winner, other: Winner) -> Winner:
    return one if one == other else "tie"


def _tool(rubric: Rubric) -> ToolSpec:
    better = {"type": "string", "enum": ["first", "second", "tie"]}
    entry = schemas.table({"criterion": {"type": "string", "enum": list(rubric.criteria)}, "better": better})
    parameters = schemas.table(
        {
            "reason": schemas.text("The differences that matter, with the lines that show them."),
            "criteria": {"type": "array", "items": entry},
            "better": better,
        },
        {"suggestion": schemas.text("What would improve the better one.")},
    )
    return ToolSpec(name="submit_preference", description="Submit the comparison.", parameters=parameters)


def _preference(rubric: Rubric, first: Winner, second: Winner, submission: Any) -> Preference:
    sides: dict[str, Winner] = {"first": first, "second": second, "tie": "tie"}
    given = {entry["criterion"]: sides[entry["better"]] for entry in submission["criteria"]}
    return Preference(
        first=first,
        winner=sides[submission["better"]],
        reason=one_line(submission["reason"]),
        criteria={name: given.get(name, "tie") for name in rubric.criteria},
        suggestion=one_line(submission.get("suggestion", "")),
    )
