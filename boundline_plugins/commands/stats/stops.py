"""The times that a guardian stood in the way."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, NamedTuple

from boundline_core.api import (
    ApprovalAnswered,
    ApprovalRequested,
    AttemptStarted,
    Billable,
    Event,
    Finding,
    FindingsNoted,
    OpinionWeighed,
    RaceDecided,
    StateChanged,
    VerdictReached,
)


class Stop(NamedTuple):
    event: Event
    guardian: str
    kind: Literal["rejected", "refused", "asked", "paused"]


def stops(events: Sequence[Event]) -> list[Stop]:
    """Return each stop once, however many findings it had and however often a resumed run met it again."""
    found: dict[Hashable, Stop] = {}
    last_attempt = last_answer = last_work = 0  # each is a `seq`
    for event in events:
        if isinstance(event, AttemptStarted):
            last_attempt = last_work = event.seq
        elif isinstance(event, ApprovalAnswered):
            last_answer = event.seq
        elif isinstance(event, Billable) and event.tokens is not None:
            last_work = event.seq
        for stop in _stops_in(event):
            occasion: Hashable = event.seq  # what a repetition of this stop has in common with it
            if stop.kind == "rejected":
                occasion = last_attempt
            elif stop.kind == "paused":
                occasion = last_work
            elif isinstance(event, ApprovalRequested):
                occasion = last_answer, event.id
            found.setdefault((stop.guardian, stop.kind, occasion), stop)
    return list(found.values())


def _stops_in(event: Event) -> list[Stop]:
    match event:
        case VerdictReached():
            return [Stop(event, name, "rejected") for name in _blocking_guardians(event.verdict.findings)]
        case RaceDecided():  # only the lead's work gets a verdict of its own
            findings = [finding for standing in event.standings[1:] for finding in standing.findings]
            return [Stop(event, name, "rejected") for name in _blocking_guardians(findings)]
        case OpinionWeighed() if event.opinion.admission == "return":
            return [Stop(event, event.by, "rejected")]
        case FindingsNoted():
            return [Stop(event, name, "refused") for name in _blocking_guardians(event.findings)]
        case ApprovalRequested() if event.by:
            return [Stop(event, event.by, "asked")]
        case ApprovalRequested():
            return [Stop(event, _guardian_of(risk), "asked") for risk in event.findings]
        case StateChanged() if event.paused_by:
            return [Stop(event, event.paused_by, "paused")]
    return []


def _blocking_guardians(findings: Iterable[Finding]) -> list[str]:
    return [_guardian_of(each) for each in findings if each.severity == "blocker" and not each.pause]


def _guardian_of(finding: Finding) -> str:
    """Return its guardian. The core's own objections, such as to a plan that is too long, are the gate's."""
    return finding.guardian or "gate"
