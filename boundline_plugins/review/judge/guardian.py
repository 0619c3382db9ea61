"""The `judge` guardian: a finished change, and if wished the plan, must earn its rubric's pass mark."""

from collections.abc import Iterable, Iterator
from typing import Literal

import attrs

from boundline_core.api import Change, Finding, Guardian, Plan, Services, Step
from boundline_plugins._shared.prompts import excerpts
from boundline_plugins._shared.prompts.excerpts import Material
from boundline_plugins._shared.prompts.purpose import judging_model, purpose
from boundline_plugins._shared.prompts.submissions import Unusable, once, undecided
from boundline_plugins._shared.text.wording import some
from boundline_plugins.review.judge import rubrics, scores
from boundline_plugins.review.judge.rubrics import BEST, Rubric
from boundline_plugins.review.judge.scores import Score, Scorecard


@attrs.frozen(kw_only=True)
class Options:
    model: str | None = None
    rubric: str = "code"
    plan_rubric: str | None = None  # without it, plans are not judged
    severity: Literal["blocker", "risk", "warning"] = "blocker"  # of a score that does not pass


def require_ready(change: Change, services: Services) -> None:
    judging_model(services, services.options.model)
    for name in filter(None, (services.options.rubric, services.options.plan_rubric)):
        rubrics.written(name, services)


def check(subject: Change | Plan, services: Services) -> Iterable[Finding]:
    options = services.options
    if isinstance(subject, Plan):
        if not options.plan_rubric:
            return ()
        material = excerpts.of_text("plan", plan_text(subject.steps), services)
        return _findings(material, "plan", options.plan_rubric, services)
    if not applies(subject, services):
        return ()
    return _findings(excerpts.of_change(subject.files, services), "change", options.rubric, services)


def applies(change: Change, services: Services) -> bool:
    return change.final and bool(change.files)


def plan_text(steps: Iterable[Step]) -> str:
    lines = []
    for number, step in enumerate(steps, 1):
        lines.append(f"Step {number}: {step.intent}")
        if step.files:
            lines.append(f"  Files: {', '.join(step.files)}")
        lines += (f"  Must pass: {name}" for name in filter(None, [step.check, *step.tests]))
    return "\n".join([*lines, "After the last step, all of the project's checks must pass."])


def _findings(material: Material, kind: str, name: str, services: Services) -> Iterator[Finding]:
    model, severity = judging_model(services, services.options.model), services.options.severity
    try:
        if not services.goal and name == rubrics.FROM_GOAL:
            raise Unusable("there is no goal to draw a rubric from")
        rubric = rubrics.written(name, services) or rubrics.from_goal(kind, model, services)
        card = once(
            services,
            [model, rubric, purpose(services), material.content],
            Scorecard,
            lambda: scores.score(material, kind, rubric, model, services),
            is_whole=lambda card: not card.unread,
        )
    except Unusable as cause:
        yield undecided(f"The judge gave no score: {cause}.", severity)
        return
    result = f"By the rubric {name}, it scores {card.score:g} of {BEST}, and needs {rubric.pass_mark:g}."
    yield Finding(severity="observation", rule="score", message=result)
    if material.left_out:
        yield Finding(
            severity="observation", rule="left-out", message=f"Not shown: {some(material.left_out)}."
        )
    if card.unread:
        yield undecided(f"The judge did not read {some(card.unread)}.", severity)
    if not card.passed:
        weak = [each for each in card.scores if each.score < max(rubric.pass_mark, rubric.floor)]
        yield from (_weakness(each, rubric, kind, services) for each in weak)


def _weakness(score: Score, rubric: Rubric, kind: str, services: Services) -> Finding:
    place = score.evidence[0] if score.evidence and kind == "change" else None
    return Finding(
        severity=services.options.severity,
        rule=score.criterion,
        message=f"It scores {score.score} of {BEST} for {score.criterion}. {score.reason}",
        path=place.path if place else None,
        line=place.line if place else None,
        fix=score.suggestion,
        detail=rubric.criteria[score.criterion].question,
    )


GUARDIAN = Guardian(
    "judge",
    check,
    on=("plan", "change"),
    after=("checks",),
    slow=True,
    baseline=require_ready,
    options=Options,
    applies=applies,
)
