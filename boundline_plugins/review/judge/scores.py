"""Direct scoring: each criterion with its evidence, and then a second look at the scores."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import attrs

from boundline_core.api import Message, Request, Services, ToolSpec
from boundline_plugins._shared import schemas
from boundline_plugins._shared.prompts.excerpts import Material
from boundline_plugins._shared.prompts.long_input import IS_DATA, Part, read_in_parts
from boundline_plugins._shared.prompts.purpose import purpose
from boundline_plugins._shared.prompts.submissions import Unusable, submitted
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.text.wording import gist, one_line, some
from boundline_plugins.review.judge.rubrics import BEST, WORST, Rubric

UNCITED = 3  # the most that a score can be without evidence
_ELSEWHERE = 0  # the score for a criterion that only other parts bear on

_INSTRUCTIONS = """\
You judge a {kind} by a rubric. Call submit_scores once, with an entry for each criterion.
Quote the evidence word for word from the {kind}, give your reason, and only then the score:
1 fails outright; 2 has serious faults; 3 will do, with clear faults; 4 is good, with small faults; 5 has \
no fault that you can find. A score above {uncited} counts only with a quotation.
Length and confidence earn nothing. Below 5, suggest the one change that would help most.
{is_data}

# Rubric

{questions}"""
_REFLECTION = """\
# A first scoring

{scores}

Check each against the {kind}. Does the evidence bear the score out, by the scale's own words? Was a \
fault missed, counted twice, or not there at all? Is it lenient, or harsh? Then submit every score again."""


@attrs.frozen(kw_only=True)
class Citation:
    quote: str
    path: str
    line: int


@attrs.frozen(kw_only=True)
class Score:
    criterion: str
    score: int
    first_score: int  # before reflection
    reason: str
    evidence: tuple[Citation, ...] = ()
    not_found: tuple[str, ...] = ()  # quotations that are not in the work
    suggestion: str = ""


@attrs.frozen(kw_only=True)
class Scorecard:
    score: float  # the weighted mean
    passed: bool
    scores: tuple[Score, ...]
    reflected: bool
    unread: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"The judge gives {self.score:g} of {BEST}: {'a pass' if self.passed else 'no pass'}."


def score(material: Material, kind: str, rubric: Rubric, model: str, services: Services) -> Scorecard:
    """Have the model score the material. A criterion gets the lowest score that any part earns."""
    if not material.excerpts:
        raise Unusable(f"no part of the {kind} can be shown: {some([*material.unread, *material.left_out])}")
    system = _INSTRUCTIONS.format(kind=kind, uncited=UNCITED, is_data=IS_DATA, questions=rubric.questions)
    goal = purpose(services)

    def read(part: Part) -> tuple[list[Score], bool]:
        shown = (
            Message(role="system", content=system),
            Message(role="user", content=f"{goal}\n\n# The {kind}\n\n{part}"),
        )
        request = Request(messages=shown, model=model, role="review", tools=(_tool(rubric, part),))
        checked = functools.partial(_scores, rubric, Material(part.excerpts))
        first = submitted(services, request, checked)
        again = Message(role="user", content=_REFLECTION.format(scores=fenced(_listed(first)), kind=kind))
        try:
            second = submitted(services, attrs.evolve(request, messages=(*shown, again)), checked)
        except Unusable:
            return first, False
        revised = [attrs.evolve(new, first_score=old.score) for old, new in zip(first, second, strict=True)]
        return revised, True

    parts, unread = read_in_parts(material, system + goal, services, read)
    lowest = _lowest_scores([scores for scores, _ in parts], rubric)
    total = sum(each.score * rubric.criteria[each.criterion].weight for each in lowest)
    mean = round(total / sum(criterion.weight for criterion in rubric.criteria.values()), 2)
    return Scorecard(
        score=mean,
        passed=mean >= rubric.pass_mark and all(each.score >= rubric.floor for each in lowest),
        scores=tuple(lowest),
        reflected=all(reflected for _, reflected in parts),
        unread=tuple(unread),
    )


def _lowest_scores(parts: Sequence[Sequence[Score]], rubric: Rubric) -> list[Score]:
    """Return each criterion's lowest score in any part, in the rubric's order."""
    lowest: dict[str, Score] = {}
    for new in itertools.chain.from_iterable(parts):
        old = lowest.get(new.criterion)
        if new.score != _ELSEWHERE and (old is None or new.score < old.score):
            lowest[new.criterion] = new
    if missing := [name for name in rubric.criteria if name not in lowest]:
        raise Unusable(f"no part got a score for {some(missing)}")
    return [lowest[name] for name in rubric.criteria]


def _tool(rubric: Rubric, part: Part) -> ToolSpec:
    scale = f"{WORST} to {BEST}"
    if not part.is_whole:
        scale += f", or {_ELSEWHERE} if only other parts bear on it"
    entry = schemas.table(
        {
            "criterion": {"type": "string", "enum": list(rubric.criteria)},
            "evidence": {"type": "array", "items": schemas.text("A line, word for word.")},
            "reason": schemas.words("What the evidence shows."),
            "score": {
                "type": "integer",
                "minimum": WORST if part.is_whole else _ELSEWHERE,
                "maximum": BEST,
                "description": f"{scale}.",
            },
        },
        {"suggestion": schemas.text("What would raise the score.")},
    )
    parameters = schemas.table({"scores": {"type": "array", "items": entry}})
    return ToolSpec(name="submit_scores", description="Submit the scores.", parameters=parameters)


def _scores(rubric: Rubric, material: Material, submission: Any) -> list[Score]:
    entries = {entry["criterion"]: entry for entry in submission["scores"]}
    if len(submission["scores"]) != len(rubric.criteria) or entries.keys() != rubric.criteria.keys():
        raise ValueError(f"it needs exactly one score for each of {', '.join(rubric.criteria)}")
    return [_score(entries[name], material) for name in rubric.criteria]


def _score(entry: Any, material: Material) -> Score:
    cited, not_found = [], []
    for quote in dict.fromkeys(entry["evidence"]):
        if place := material.locate(quote):
            path, row = place
            cited.append(Citation(quote=one_line(quote), path=path, line=row.number))
        else:
            not_found.append(one_line(quote))
    is_quotable = any(each.rows for each in material.excerpts)  # a mere move has no line
    value = int(entry["score"] if cited or not is_quotable else min(entry["score"], UNCITED))
    reason = one_line(entry["reason"])
    if value < entry["score"]:
        reason += f" (Held to {UNCITED}: no evidence.)"
    return Score(
        criterion=entry["criterion"],
        score=value,
        first_score=value,
        reason=reason,
        evidence=tuple(cited),
        not_found=tuple(not_found),
        suggestion=one_line(entry.get("suggestion", "")),
    )


def _listed(scores: Sequence[Score]) -> str:
    lines = []
    for each in scores:
        lines.append(f"{each.criterion}: {each.score}. {gist(each.reason, 600)}")
        lines += (f"  evidence: {gist(citation.quote, 200)}" for citation in each.evidence)
        lines += (f"  quoted, but not there: {gist(quote, 200)}" for quote in each.not_found)
    return "\n".join(lines)
