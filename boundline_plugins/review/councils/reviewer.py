"""Asking one seat for its review."""

from collections.abc import Sequence
from typing import Any

import attrs

from boundline_core.api import EffectError, Message, Request, Services, ToolSpec
from boundline_plugins._shared import schemas
from boundline_plugins._shared.prompts.long_input import IS_DATA, Part, read_in_parts
from boundline_plugins._shared.prompts.submissions import Unusable, key_of, once, submitted
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.sessions.review_events import Review, ReviewFinding, Vote
from boundline_plugins._shared.text.wording import gist, one_line
from boundline_plugins.review.councils.findings import locate
from boundline_plugins.review.councils.panel import Seat
from boundline_plugins.review.councils.review_input import MOST_FINDINGS, ReviewInput
from boundline_plugins.review.councils.roles import focus_of

VOTES: tuple[Vote, ...] = ("approve", "concern", "block")

_REVIEWER = "You review a change to a repository, on your own. Look above all at {focus}."
_ADJUDICATOR = (
    "You have the last word on a change to a repository. Others have reviewed it. Check what they claim "
    "against the code, and do not count heads. If you vote concern, a person decides."
)
_REMINDER = "# Raised on an earlier version\n\nReport again, in the same words, each that still holds.\n\n"
_RULES = f"""\
Call submit_review once. Vote approve if it can be merged as it is, block if it has a defect that must be \
mended first, and concern if you cannot tell or would want smaller changes.
Give a finding for each real problem, with the path and line that show it. Do not report taste, nor what \
the change did not touch. No findings is a fine answer. Passing checks do not show that a change is right.
{IS_DATA}"""

_FINDING = schemas.table(
    {
        "severity": schemas.text("blocker, warning or observation."),
        "message": schemas.words("What is wrong, and when it shows."),
    },
    {
        "path": schemas.text("The file, as its heading names it."),
        "line": {"type": "integer", "description": "The row's number."},
        "fix": schemas.text("What to do about it."),
    },
)
_TOOL = ToolSpec(
    name="submit_review",
    description="Submit your review.",
    parameters=schemas.table(
        {
            "vote": {"type": "string", "enum": list(VOTES)},
            "summary": schemas.words("Your reason, in a sentence or two."),
        },
        {"findings": {"type": "array", "items": _FINDING, "maxItems": 100}},
    ),
)


def review(seat: Seat, inputs: ReviewInput, earlier: Sequence[ReviewFinding], services: Services) -> Review:
    """Ask for a review. The reviewer is reminded of its own earlier findings, and of nobody else's."""
    own = [finding for finding in earlier if seat.label in finding.reviewers and finding.state != "resolved"]
    reminder = _REMINDER + fenced(_listed(own)) if own else ""
    return _ask(seat, _REVIEWER.format(focus=focus_of(seat.role)), reminder, inputs, services)


def adjudicate(seat: Seat, inputs: ReviewInput, votes: Sequence[Review], services: Services) -> Review:
    """Ask for the last word. The reviews are shown with no names, and not in the order of the seats."""
    reviews = sorted(
        f"{each.vote}: {gist(each.summary, 2000)}\n{_listed(each.findings)}" for each in votes if each.vote
    )
    text = "# The reviews\n\n" + "\n\n".join(map(fenced, reviews))
    return _ask(
        seat, _ADJUDICATOR, text, attrs.evolve(inputs, subject=key_of([inputs.subject, text])), services
    )


def _listed(findings: Sequence[ReviewFinding]) -> str:
    return "\n".join(
        f"- {each.severity}: {gist(str(each.as_finding()), 400)}" for each in findings[:MOST_FINDINGS]
    )


def _ask(seat: Seat, task: str, more: str, inputs: ReviewInput, services: Services) -> Review:
    system = Message(role="system", content=f"{task}\n{_RULES}")
    preamble = "\n\n".join(filter(None, [inputs.preamble, more]))

    def read(part: Part) -> Any:
        request = Request(
            messages=(system, Message(role="user", content=f"{preamble}\n\n# The change\n\n{part}")),
            model=seat.model,
            role="adjudication" if seat.role == "adjudicator" else "review",
            tools=(_TOOL,),
        )
        return submitted(services, request, lambda said: said)

    def form() -> Review:
        try:
            return _join_parts(seat, inputs, *read_in_parts(inputs.material, preamble, services, read))
        except Unusable as cause:
            return _no_review(seat, f"{cause}.")

    try:
        subject = [seat.model, inputs.subject]  # not its role, or another order of seats would be a re-roll
        opinion = once(services, subject, Review, form, is_whole=lambda it: bool(it.vote) and not it.unread)
    except EffectError as refusal:  # by a limit or a guardian, which the operator may yet lift
        opinion = _no_review(seat, str(refusal))
    return attrs.evolve(opinion, weight=seat.weight)


def _join_parts(seat: Seat, inputs: ReviewInput, parts: Sequence[Any], unread: Sequence[str]) -> Review:
    """Join the reviews of the parts. The worst vote counts, and nobody approves what they call a blocker."""
    said = [finding for part in parts for finding in part.get("findings", [])]
    findings = tuple(locate(finding, seat.label, inputs.material) for finding in said)
    worst: Vote = max((part["vote"] for part in parts), key=VOTES.index)
    summary = one_line(" ".join(dict.fromkeys(part["summary"] for part in parts if part["vote"] == worst)))
    if worst == "approve" and any(finding.severity == "blocker" for finding in findings):
        worst = "concern"
    return Review(
        reviewer=seat.label,
        role=seat.role,
        vote=worst,
        summary=summary,
        findings=findings,
        unread=tuple(unread),
    )


def _no_review(seat: Seat, cause: str) -> Review:
    return Review(reviewer=seat.label, role=seat.role, vote=None, summary=one_line(cause))
