"""Which effects are under way or done, and what they have cost."""

from boundline_core.journal.events.base import CoreEvent
from boundline_core.journal.events.effects import (
    CallFinished,
    CommandFinished,
    EffectAbandoned,
    EffectFinished,
    EffectPaused,
    EffectStarted,
    ProcessStarted,
    ReadFinished,
    RequestStarted,
    WriteFinished,
)
from boundline_core.journal.events.spending import Billable, CallsPriced, RequestFailed
from boundline_core.journal.events.work import AttemptStarted, ExtraRoundStarted, NestedEvent
from boundline_core.journal.reader import unnested
from boundline_core.journal.session import Session


def fold_effects(session: Session, event: CoreEvent) -> None:
    match event:
        case EffectStarted():
            session.unfinished[event.key] = event
        case RequestFailed():
            session.unfinished.pop(event.key, None)
        case EffectPaused():
            del session.unfinished[event.key]
            session.leased.add(event.key)
        case EffectAbandoned():
            session.unfinished.pop(event.key, None)
            session.cut_short[event.key] = event
        case EffectFinished():
            session.results[event.key] = event
            _take_result(session, session.unfinished.pop(event.key, None), event)


def _take_result(session: Session, started: EffectStarted | None, event: EffectFinished) -> None:
    match event:
        case CommandFinished() | CallFinished() if isinstance(started, ProcessStarted) and not session.trial:
            session.exit_codes[started.summary if started.titled else started.command] = (
                event.result.exit_code
            )
        case ReadFinished():
            session.seen.update(event.seen)
        case WriteFinished():
            for path in session.seen.keys() & event.edits.keys():
                after = event.edits[path].after
                session.seen[path] = after.digest if after else ""


def fold_spending(session: Session, event: CoreEvent) -> None:
    spending = session.spending
    if event.elapsed is not None:
        spending.seconds = event.elapsed
    match event:
        case NestedEvent() if isinstance(inner := unnested(event), CoreEvent):
            fold_spending(session, inner)
        case AttemptStarted() | ExtraRoundStarted():
            spending.attempts += 1
        case RequestStarted():
            spending.calls += 1
        case Billable() if event.tokens is not None:
            spending.tokens += event.tokens
            spending.cached_tokens += event.cached_tokens
            spending.cost += event.cost or 0
            for model, counts in event.unpriced.items():
                earlier = spending.unpriced.get(model, [0, 0, 0])
                spending.unpriced[model] = [old + new for old, new in zip(earlier, counts, strict=True)]
        case CallsPriced():
            spending.cost += event.cost
            del spending.unpriced[event.model]
