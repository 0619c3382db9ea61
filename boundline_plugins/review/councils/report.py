"""What `boundline review` decides in the end, for a person and as JSON."""

import attrs

from boundline_core.api import Exit, Line, Opinion, Output, Verdict, dump, finding_lines, worst_first
from boundline_plugins._shared.commands import sessionless
from boundline_plugins._shared.git.comparison import Comparison
from boundline_plugins._shared.sessions.review_events import Review, ReviewRound
from boundline_plugins._shared.text.wording import one_line

_DECISIONS = {"none": "accepted", "warn": "accepted", "return": "rejected", "gate": "escalated"}
_ENDINGS = {
    "accepted": (Exit.DONE, "Accepted", "green"),
    "rejected": (Exit.REJECTED, "Rejected", "red"),
    "escalated": (Exit.WAITING, "A person must decide", "magenta"),
}


@attrs.frozen(kw_only=True)
class Report:
    opinion: Opinion
    verdict: Verdict
    last_round: ReviewRound | None  # an outside profile holds none
    council: str | None = None
    why: str = ""
    profile: str | None = None


def output(report: Report, comparison: Comparison) -> Output:
    opinion, verdict = report.opinion, report.verdict
    round = report.last_round or ReviewRound(decision="escalated", reason="")
    guarded = worst_first([*map(sessionless.without_secrets, verdict.findings), *comparison.notices])
    decision, reason = _decision(opinion, verdict)
    exit_code, word, color = _ENDINGS[decision]
    if report.last_round:
        said = [finding.as_finding() for finding in round.findings]
        findings = [dump(finding.as_finding()) | dump(finding) for finding in round.findings]
    else:
        said = [attrs.evolve(each, guardian=str(report.profile)) for each in opinion.findings]
        findings = [{**dump(each), "place": None, "reviewers": [], "state": "new"} for each in said]
    lines: list[str | Line] = [
        *finding_lines([*guarded, *said]),
        f"Against  {comparison.title}",
        f"Proof    {sessionless.proof_of(verdict)}",
        f"Council  {report.council}, as {report.why}" if report.council else f"Profile  {report.profile}",
        *(f"         {one_line(line)}" for line in opinion.basis),
    ]
    if round.votes or not report.last_round:
        lines.append(f"         Independence {opinion.independence}; confidence {opinion.confidence}.")
    lines.append(Line(f"{word}. {one_line(reason)}", color, bold=True))
    data = {
        "decision": decision,
        "summary": reason,
        "council": report.council,
        "profile": report.profile,
        "outcome": opinion.outcome,
        "independence": opinion.independence,
        "confidence": opinion.confidence,
        "votes": [_vote(each) for each in round.votes],
        "adjudication": round.adjudication and _vote(round.adjudication),
        "findings": findings,
        "unread": list(round.unread),
        "left_out": list(round.left_out),
        "proof": verdict.proof,
        "guardian_findings": dump(guarded),
        "base": comparison.commit,
        "tree": verdict.tree,
    }
    return Output(data, lines, exit_code)


def _decision(opinion: Opinion, verdict: Verdict) -> tuple[str, str]:
    """Return the decision and its reason. No reviewer overrides a check or a guardian."""
    decision = _DECISIONS[opinion.admission]
    for severity, stricter in (("blocker", "rejected"), ("risk", "escalated")):
        names = sorted(
            {each.guardian for each in verdict.findings if each.severity == severity or each.pause}
        )
        if names and decision not in ("rejected", stricter):
            reason = f"{opinion.summary} But no review overrides a {severity} from {', '.join(names)}."
            return stricter, reason
    return decision, opinion.summary


def _vote(review: Review) -> dict[str, object]:
    return {key: getattr(review, key) for key in ("reviewer", "role", "weight", "vote", "summary")}
