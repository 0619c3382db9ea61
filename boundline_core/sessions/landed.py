"""What sessions have lately written in the user's folder."""

import datetime
from collections.abc import Iterator, Sequence

from boundline_core.journal.events.base import Event
from boundline_core.journal.events.checkouts import LandingAbandoned, LandingFinished, LandingStarted
from boundline_core.journal.events.sessions import StateChanged


def landings_since(events: Sequence[Event], time: float) -> Iterator[LandingStarted]:
    """Yield the landings of verified work or planning documents that ended since then, or are under way."""
    started: LandingStarted | None = None
    has_finished = False
    for event in events:
        match event:
            case LandingStarted():
                started, has_finished = event, False
            case LandingAbandoned():
                started = None
            case LandingFinished() if started:
                has_finished = True
                is_recent = datetime.datetime.fromisoformat(event.time).timestamp() >= time
                if is_recent and not started.whole:
                    yield started
                if not (is_recent and started.whole):
                    started = None
            case StateChanged() if started and has_finished:
                if event.state == "completed":
                    yield started
                started = None
    if started and not has_finished:
        yield started
