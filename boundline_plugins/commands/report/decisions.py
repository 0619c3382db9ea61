"""What guardians found, how councils voted, and what the operator was asked."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from boundline_core.api import Event
from boundline_plugins._shared.commands.sessionless import WORST_FIRST
from boundline_plugins.commands.report.inputs import Story

Data = Mapping[str, Any]
_WITH_FINDINGS = ("findings.noted", "attempt.finished", "work.returned", "approval.requested")


class Hearing(NamedTuple):
    opinion: Data
    round: int | None
    votes: Sequence[Data]
    basis: Sequence[str]  # what the votes do not tell


class Approval(NamedTuple):
    asked: Event
    answer: Event | None
    is_waiting: bool = False


def standing_findings(story: Story) -> list[Data]:
    return _worst_first(story.status.findings)


def earlier_findings(story: Story) -> list[Data]:
    """Those that no longer stand, each once."""
    found: dict[Hashable, Data] = {}
    for event in story.core("verdict.reached", *_WITH_FINDINGS):
        for identity, finding in _identified(event.data.get("verdict", event.data)["findings"]):
            found.setdefault(identity, {**finding, "seq": event.seq})
    standing = dict(_identified(story.status.findings))
    return _worst_first(finding for identity, finding in found.items() if identity not in standing)


def _identified(findings: Iterable[Data]) -> Iterator[tuple[Hashable, Data]]:
    """Lines move between attempts, so findings that are alike are told apart by their order."""
    seen = Counter[Hashable]()
    for finding in findings:
        kind = finding["guardian"], finding["id"] or (finding["message"], finding["path"])
        seen[kind] += 1
        yield (kind, seen[kind]), finding


def _worst_first(findings: Iterable[Data]) -> list[Data]:
    return sorted(findings, key=lambda finding: WORST_FIRST.index(finding["severity"]))


def opinions(story: Story) -> list[Hearing]:
    """The latest first. A council's sitting comes just before the opinion that it leads to."""
    found, sat = [], None
    for event in story.events:
        if event.kind == "council.sat":
            sat = event.data
        elif (event.source, event.kind) == ("core", "opinion.weighed"):
            opinion = event.data["opinion"]
            votes = [*sat["sitting"]["votes"], *filter(None, [sat["sitting"]["adjudication"]])] if sat else []
            told = tuple(f"{vote['reviewer']} (" for vote in votes)
            basis = [line for line in opinion["basis"] if not line.startswith(told)]
            found.append(Hearing(opinion, sat["round"] if sat else None, votes, basis))
            sat = None
    return found[::-1]


def approvals(story: Story) -> list[Approval]:
    """A question that a resumed run asks again is told once."""
    found, unanswered = list[Approval](), dict[str, int]()
    for event in story.core("approval.requested", "approval.answered"):
        id = event.data["id"]
        if event.kind == "approval.answered" and id in unanswered:
            place = unanswered.pop(id)
            found[place] = found[place]._replace(answer=event)
        elif event.kind == "approval.requested" and id not in unanswered:
            unanswered[id] = len(found)
            found.append(Approval(event, None))
    if (waiting := story.status.waiting) and waiting["id"] in unanswered:
        place = unanswered[waiting["id"]]
        found[place] = found[place]._replace(is_waiting=True)
    return found
