"""When the worker's own commands ran. No program can set a file's ctime, so that tells who wrote it."""

import bisect
import datetime
import math

import attrs

from boundline_core.api import Event, Services

_TICK = 0.01  # seconds by which the clock that stamps files may lag


@attrs.frozen
class Spans:
    edges: list[float]  # a start, its end, the next start, and so on
    through: int  # the event that began the last

    def __contains__(self, time: float) -> bool:
        return bisect.bisect(self.edges, time) % 2 == 1


def worker_spans(services: Services, *, after: int) -> Spans | None:
    """Those that began after this event. Checks are the commands that may be rerun, and do not count."""
    kinds = ("effect.started", "effect.finished", "effect.paused", "effect.abandoned")
    events = [event for kind in kinds for event in services.events(kind, source="core")]
    edges, running, through = list[float](), set[str](), 0
    for event in sorted(events, key=lambda event: event.seq):
        key = event.data["key"]
        if event.kind == "effect.started":
            if event.seq > after and event.data["effect"] == "run" and event.data["on_resume"] != "rerun":
                if not running:
                    edges.append(_time(event) - _TICK)
                running.add(key)
                through = event.seq
        elif key in running:
            running.remove(key)
            if not running:
                edges.append(_time(event) + 0.001)  # events are stamped to the millisecond
    if running:
        edges.append(math.inf)
    return Spans(sorted(edges), through) if edges else None


def _time(event: Event) -> float:
    return datetime.datetime.fromisoformat(event.time).timestamp()
