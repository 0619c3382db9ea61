"""The judge's report, for a person and as JSON."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import Exit, Line, Output, dump, finding_lines
from boundline_plugins._shared.git.comparison import Comparison
from boundline_plugins._shared.prompts.excerpts import Material
from boundline_plugins._shared.text.wording import gist, one_line, some
from boundline_plugins.review.judge.pairwise import Pairing
from boundline_plugins.review.judge.rubrics import BEST, Rubric
from boundline_plugins.review.judge.scores import Score, Scorecard

_ENDINGS = {
    "passed": (Exit.DONE, "green"),
    "compared": (Exit.DONE, "green"),
    "failed": (Exit.REJECTED, "red"),
    "undecided": (Exit.WAITING, "magenta"),
}


@attrs.frozen(kw_only=True)
class Subject:
    kind: str
    files: tuple[Path, ...]
    rubric: str
    model: str
    comparison: Comparison | None


def of_card(card: Scorecard, rubric: Rubric, subject: Subject, material: Material) -> Output:
    if not card.passed:
        verdict = "failed"
    elif card.unread:
        verdict = "undecided"
    else:
        verdict = "passed"
    low = [each.criterion for each in card.scores if each.score < rubric.floor]
    summary = f"{card.score:g} of {BEST}, and the pass mark is {rubric.pass_mark:g}."
    if low:
        summary += f" Below the floor of {rubric.floor}: {some(low)}."
    if card.unread:
        summary += f" Unread: {some(card.unread)}."
    lines: list[str | Line] = []
    for score in card.scores:
        lines += _score_lines(score, rubric)
    if material.left_out:
        lines.append(f"Left out {some(material.left_out)}")
    if not card.reflected:
        lines.append("Note     The second look was of no use, so the first scores stand.")
    weakest_first = sorted(card.scores, key=lambda each: each.score)
    data = dump(card)
    del data["passed"]  # the verdict says more
    data["left_out"] = list(material.left_out)
    data["suggestions"] = [each.suggestion for each in weakest_first if each.suggestion]
    return _output(verdict, summary, lines, data, rubric, subject)


def _score_lines(score: Score, rubric: Rubric) -> Iterator[str | Line]:
    moved = f" (at first {score.first_score})" if score.first_score != score.score else ""
    if score.score >= rubric.pass_mark:
        color = "green"
    elif score.score < rubric.floor:
        color = "red"
    else:
        color = "yellow"
    yield Line(one_line(f"{score.criterion}: {score.score} of {BEST}{moved}"), color, bold=True)
    yield f"  {score.reason}"
    for citation in score.evidence:
        yield f"  | {one_line(citation.path)}:{citation.line}: {gist(citation.quote, 100)}"
    for quote in score.not_found:
        yield f"  Quoted, but not there: {gist(quote, 100)}"
    if score.suggestion:
        yield f"  Suggestion: {score.suggestion}"
    yield ""


def of_pairing(pairing: Pairing, rubric: Rubric, subject: Subject) -> Output:
    names = {"a": one_line(str(subject.files[0])), "b": one_line(str(subject.files[1])), "tie": "a tie"}
    lines: list[str | Line] = []
    for order in pairing.orders:
        lines.append(Line(f"With {names[order.first]} first: {names[order.winner]}", bold=True))
        lines.append(f"  {order.reason}")
        if order.suggestion:
            lines.append(f"  Suggestion: {order.suggestion}")
        lines.append("")
    lines += [*(one_line(f"{name}: {names[winner]}") for name, winner in pairing.criteria.items()), ""]
    if pairing.winner != "tie":
        summary = f"{names[pairing.winner]} is better, in both orders."
    elif not pairing.orders:
        summary = "A tie: the two are the same."
    elif pairing.consistent:
        summary = "A tie, in both orders."
    else:
        summary = "A tie: the answer changed with the order."
    suggestions = list(dict.fromkeys(order.suggestion for order in pairing.orders if order.suggestion))
    return _output("compared", summary, lines, {**dump(pairing), "suggestions": suggestions}, rubric, subject)


def undecided(cause: str, subject: Subject) -> Output:
    return _output(
        "undecided", one_line(f"The judge gave no answer: {cause}."), [], {"suggestions": []}, None, subject
    )


def _output(
    verdict: str,
    summary: str,
    lines: list[str | Line],
    data: dict[str, Any],
    rubric: Rubric | None,
    subject: Subject,
) -> Output:
    exit_code, color = _ENDINGS[verdict]
    ending = summary if verdict == "compared" else f"{verdict.capitalize()}. {summary}"
    head = {
        "verdict": verdict,
        "summary": summary,
        "subject": subject.kind,
        "files": list(map(str, subject.files)),
        "base": subject.comparison and subject.comparison.commit,
        "model": subject.model,
        "rubric": {"name": subject.rubric, **(dump(rubric) if rubric else {})},
    }
    if subject.comparison:
        lines = [
            *finding_lines(subject.comparison.notices),
            *lines,
            f"Against  {subject.comparison.title}",
        ]
    closing: list[str | Line] = [
        f"Judge    {subject.model}, by the rubric {subject.rubric}",
        Line(ending, color, bold=True),
    ]
    return Output(head | data, lines + closing, exit_code)
