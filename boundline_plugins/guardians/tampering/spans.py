"""When the worker's own commands ran. No program can set a file's ctime, so that tells who wrote it."""

import bisect
import datetime
import math
from collections.abc import Iterable

import attrs

from boundline_core.api import EffectEnded, Event, NestedEvent, ProcessStarted, unnested

_TICK = 0.01  # seconds by which the clock that stamps files may lag


@attrs.frozen
class Spans:
    edges: list[float]  # a start, its end, the next start, and so on
    through: int  # the event that began the last

    def __contains__(self, time: float) -> bool:
        return bisect.bisect(self.edges, time) % 2 == 1


def worker_spans(events: Iterable[Event]) -> Spans | None:
    """Return those of every worker, racers and examiners too. Checks, which may be rerun, do not count."""
    edges, running, through = list[float](), set[str](), 0
    for outer in events:
        match event := unnested(outer) if isinstance(outer, NestedEvent) else outer:
            case ProcessStarted() if event.on_resume != "rerun":
                if not running:
                    edges.append(_time(event) - _TICK)
                running.add(event.key)
                through = outer.seq
            case EffectEnded() if event.key in running:
                running.remove(event.key)
                if not running:
                    edges.append(_time(event) + 0.001)  # events are stamped to the millisecond
    if running:
        edges.append(math.inf)
    return Spans(sorted(edges), through) if edges else None


def _time(event: Event) -> float:
    return datetime.datetime.fromisoformat(event.time).timestamp()
