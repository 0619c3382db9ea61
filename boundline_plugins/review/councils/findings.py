"""Reviewers' findings: checked against the diff, merged where they repeat, and track across rounds."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import attrs

from boundline_plugins._shared.commands.sessionless import WORST_FIRST
from boundline_plugins._shared.prompts.excerpts import Material
from boundline_plugins._shared.prompts.submissions import key_of
from boundline_plugins._shared.sessions.review_events import ReviewFinding, Severity
from boundline_plugins._shared.text.wording import one_line

NEAR = 3  # lines
#: Models use the scales that they know, whatever they are asked for.
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("blocker", "block", "blocking", "critical", "high", "error", "major"), "blocker"),
    **dict.fromkeys(("observation", "info", "note", "nit", "suggestion"), "observation"),
}
_CEILINGS: dict[str, Severity] = {"nearby": "warning", "nowhere": "observation"}


def locate(said: dict[str, Any], reviewer: str, material: Material) -> ReviewFinding:
    """Return what a reviewer said as a finding with its place. Only what lies in the change can block it."""
    finding = ReviewFinding(
        severity=_SEVERITIES.get(said["severity"].strip().lower(), "warning"),
        message=one_line(said["message"]),
        path=one_line(said.get("path", "")) or None,
        line=int(said["line"]) if said.get("line", 0) > 0 and said.get("path") else None,
        fix=one_line(said.get("fix", "")),
        reviewers=(reviewer,),
    )
    if finding.path is None:
        return finding
    excerpt, line = material.find(finding.path), finding.line
    if excerpt is None:
        finding = attrs.evolve(finding, place="nowhere")
    elif line is None or any(row.sign != " " and abs(row.number - line) <= NEAR for row in excerpt.rows):
        finding = attrs.evolve(finding, place="diff", path=excerpt.path)
    else:
        is_shown = any(row.number == line for row in excerpt.rows)
        finding = attrs.evolve(finding, place="nearby" if is_shown else "nowhere", path=excerpt.path)
    severity = max(finding.severity, _CEILINGS.get(finding.place, "blocker"), key=WORST_FIRST.index)
    return attrs.evolve(finding, severity=severity)


def merge(findings: Iterable[ReviewFinding]) -> list[ReviewFinding]:
    """Return the findings, the worst first. Of those that say the same about one place, the worst is kept."""
    kept: list[ReviewFinding] = []
    for finding in sorted(findings, key=_rank):
        for index, other in enumerate(kept):
            if _is_beside(other, finding) and _alike(other, finding):
                reviewers = tuple(sorted({*other.reviewers, *finding.reviewers}))
                kept[index] = attrs.evolve(other, reviewers=reviewers, fix=other.fix or finding.fix)
                break
        else:
            kept.append(attrs.evolve(finding, id=key_of([finding.path, finding.line, finding.message])[:8]))
    return kept


def track(
    findings: Sequence[ReviewFinding], earlier: Sequence[ReviewFinding], answered: Collection[str]
) -> list[ReviewFinding]:
    """Return this round's findings and the earlier ones, each marked as new, open or resolved.

    An earlier one is resolved once all who raised it have `answered` and do not raise it again.
    """
    unmatched = [finding for finding in earlier if finding.state != "resolved"]
    tracked = []
    for finding in findings:
        same = next((each for each in unmatched if _alike(each, finding)), None)  # its line may have moved
        if same:
            unmatched.remove(same)
            tracked.append(attrs.evolve(finding, state="open", id=same.id))
        else:
            tracked.append(finding)
    for finding in unmatched:
        is_resolved = set(answered) >= set(finding.reviewers)
        tracked.append(attrs.evolve(finding, state="resolved" if is_resolved else "open"))
    return tracked


def _rank(finding: ReviewFinding) -> tuple[object, ...]:
    place = finding.path or "", finding.line or 0
    return WORST_FIRST.index(finding.severity), *place, finding.message, finding.fix, finding.reviewers


def _is_beside(one: ReviewFinding, other: ReviewFinding) -> bool:
    return not (one.line and other.line) or abs(one.line - other.line) <= NEAR


def _alike(one: ReviewFinding, other: ReviewFinding) -> bool:
    """Return whether they are on one file, with at least half of their words in common."""
    if one.path != other.path:
        return False
    mine, theirs = _words(one.message), _words(other.message)
    return 4 * len(mine & theirs) >= len(mine) + len(theirs)


def _words(message: str) -> set[str]:
    words = re.findall(r"\w+", message.casefold())
    return {word[:6] for word in words if len(word) > 3} or {message}
