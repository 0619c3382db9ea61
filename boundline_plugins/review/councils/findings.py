"""Reviewers' findings: checked against the diff, merged where they repeat, and followed across rounds."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

import attrs

from boundline_core.api import Finding
from boundline_plugins._shared.commands.sessionless import WORST_FIRST
from boundline_plugins._shared.prompts.excerpts import Material
from boundline_plugins._shared.prompts.submissions import key_of
from boundline_plugins._shared.wording import one_line

Severity = Literal["blocker", "warning", "observation"]
NEAR = 3  # lines
#: Models use the scales that they know, whatever they are asked for.
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("blocker", "block", "blocking", "critical", "high", "error", "major"), "blocker"),
    **dict.fromkeys(("observation", "info", "note", "nit", "suggestion"), "observation"),
}
_CEILINGS: dict[str, Severity] = {"nearby": "warning", "nowhere": "observation"}


@attrs.frozen(kw_only=True)
class Point:
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    fix: str = ""
    #: On a changed line or file, on older lines near one, on the change as a whole, or on none of it.
    place: Literal["diff", "nearby", "whole", "nowhere"] = "whole"
    reviewers: tuple[str, ...] = ()
    state: Literal["new", "open", "resolved"] = "new"
    id: str = ""

    def as_finding(self) -> Finding:
        notes = {"nowhere": " It cites a place that the change does not have.", "nearby": " (on older code)"}
        return Finding(
            message=self.message + notes.get(self.place, ""),
            severity=self.severity,
            path=self.path if self.place != "nowhere" else None,
            line=self.line if self.place != "nowhere" else None,
            fix=self.fix,
            guardian=", ".join(self.reviewers),
        )


def grounded(said: dict[str, Any], reviewer: str, material: Material) -> Point:
    """Only what lies in the change can block it."""
    point = Point(
        severity=_SEVERITIES.get(said["severity"].strip().lower(), "warning"),
        message=one_line(said["message"]),
        path=one_line(said.get("path", "")) or None,
        line=int(said["line"]) if said.get("line", 0) > 0 and said.get("path") else None,
        fix=one_line(said.get("fix", "")),
        reviewers=(reviewer,),
    )
    if point.path is None:
        return point
    excerpt, line = material.find(point.path), point.line
    if excerpt is None:
        point = attrs.evolve(point, place="nowhere")
    elif line is None or any(row.sign != " " and abs(row.number - line) <= NEAR for row in excerpt.rows):
        point = attrs.evolve(point, place="diff", path=excerpt.path)
    else:
        is_shown = any(row.number == line for row in excerpt.rows)
        point = attrs.evolve(point, place="nearby" if is_shown else "nowhere", path=excerpt.path)
    severity = max(point.severity, _CEILINGS.get(point.place, "blocker"), key=WORST_FIRST.index)
    return attrs.evolve(point, severity=severity)


def merged(points: Iterable[Point]) -> list[Point]:
    """The worst first. Of those that say the same about one place, the worst speaks for all."""
    kept: list[Point] = []
    for point in sorted(points, key=_rank):
        twin = next(
            (n for n, each in enumerate(kept) if _is_beside(each, point) and _alike(each, point)), None
        )
        if twin is None:
            kept.append(attrs.evolve(point, id=key_of([point.path, point.line, point.message])[:8]))
        else:
            reviewers = tuple(sorted({*kept[twin].reviewers, *point.reviewers}))
            kept[twin] = attrs.evolve(kept[twin], reviewers=reviewers, fix=kept[twin].fix or point.fix)
    return kept


def followed(points: Sequence[Point], earlier: Sequence[Point], heard: Collection[str]) -> list[Point]:
    """An earlier point is resolved once those who raised it have been `heard` and do not raise it again."""
    standing, now = [each for each in earlier if each.state != "resolved"], []
    for point in points:
        if twin := next((each for each in standing if _alike(each, point)), None):  # its line may have moved
            standing.remove(twin)
        now.append(attrs.evolve(point, state="open", id=twin.id) if twin else point)
    for point in standing:
        now.append(attrs.evolve(point, state="resolved" if set(heard) >= set(point.reviewers) else "open"))
    return now


def _rank(point: Point) -> tuple[object, ...]:
    place = point.path or "", point.line or 0
    return WORST_FIRST.index(point.severity), *place, point.message, point.fix, point.reviewers


def _is_beside(one: Point, other: Point) -> bool:
    return not (one.line and other.line) or abs(one.line - other.line) <= NEAR


def _alike(one: Point, other: Point) -> bool:
    """On one file, with at least half of their words in common."""
    if one.path != other.path:
        return False
    mine, theirs = _words(one.message), _words(other.message)
    return 4 * len(mine & theirs) >= len(mine) + len(theirs)


def _words(message: str) -> set[str]:
    words = re.findall(r"\w+", message.casefold())
    return {word[:6] for word in words if len(word) > 3} or {message}
