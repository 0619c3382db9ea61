"""The times that a guardian stood in the way."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from boundline_core.api import Event

Kind = Literal["rejected", "refused", "asked", "paused"]
_PAUSE = re.compile(r"(\S+) paused the run\.")
_LEFT = re.compile(r"[\w ]+ is left to you by (\S+)\. ")


class Stop(NamedTuple):
    event: Event
    guardian: str
    kind: Kind


def stops(events: Sequence[Event]) -> list[Stop]:
    """Each once, however many findings it had, and however often a resumed run came to it again."""
    found: dict[Hashable, Stop] = {}
    attempt = answer = work = 0
    for event in (event for event in events if event.source == "core"):
        if event.kind == "attempt.started":
            attempt = event.seq
        elif event.kind == "approval.answered":
            answer = event.seq
        work = event.seq if "tokens" in event.data else max(work, attempt)
        for stop in _stops_in(event):
            occasions = {"rejected": attempt, "asked": (answer, event.data.get("id")), "paused": work}
            found.setdefault((stop.guardian, stop.kind, occasions.get(stop.kind, event.seq)), stop)
    return list(found.values())


def _stops_in(event: Event) -> Iterator[Stop]:
    data = event.data
    match event.kind:
        case "verdict.reached":
            yield from (Stop(event, name, "rejected") for name in _blockers(data["verdict"]["findings"]))
        case "opinion.weighed" if data["opinion"]["admission"] == "return":
            yield Stop(event, data["by"], "rejected")
        case "findings.noted":
            yield from (Stop(event, name, "refused") for name in _blockers(data["findings"]))
        case "approval.requested" if left := _LEFT.match(data["question"]):
            yield Stop(event, left[1], "asked")
        case "approval.requested":
            yield from (Stop(event, each["guardian"] or "gate", "asked") for each in data["findings"])
        case "state.changed" if pause := _PAUSE.match(event.summary):
            yield Stop(event, pause[1], "paused")


def _blockers(findings: Iterable[Mapping[str, Any]]) -> list[str]:
    """The core's own objections, such as to a plan that is too long, are the gate's."""
    return [
        each["guardian"] or "gate" for each in findings if each["severity"] == "blocker" and not each["pause"]
    ]
