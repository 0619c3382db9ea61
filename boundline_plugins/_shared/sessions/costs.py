"""What a session cost, from its events, and how to print such amounts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import attrs

from boundline_core.api import (
    AgentReplied,
    AgentStarted,
    AttemptStarted,
    Billable,
    CallsPriced,
    EffectAbandoned,
    Event,
    RequestFailed,
    RequestFinished,
    RequestStarted,
    UsageReported,
)
from boundline_plugins._shared.sessions.workers import (
    METERED_WORKERS,
    WorkerSetup,
    setup_at_each,
    standalone_adapter,
)

_BILLS = (RequestFinished, RequestFailed, EffectAbandoned, UsageReported)  # each is `Billable`, with a `key`


@attrs.define(kw_only=True)
class Charge:
    """One call, or one turn of an agent. If not `reported`, some work whose spending is unknown."""

    event: Event
    spender: str  # a model, with its provider's caveat; or an outside worker
    role: str = "work"
    tokens: int = 0
    cached_tokens: int = 0
    cost: float = 0  # as far as it is known
    priced: bool = False  # whether that is all of it
    reported: bool = True


class Total(NamedTuple):
    calls: int
    tokens: int
    cached_tokens: int
    cost: float
    priced: bool
    reported: bool


def charges(events: Sequence[Event]) -> list[Charge]:
    """Return what was billed, and then the work that reported no usage.

    A result that is replayed on resume adds no event, and so no charge.
    """
    setups = setup_at_each(events)
    return [*_billed(events, setups), *_unreported(events, setups)]


def _billed(events: Sequence[Event], setups: Sequence[WorkerSetup]) -> list[Charge]:
    billed: list[Charge] = []
    requests: dict[str, RequestStarted] = {}
    unpriced: defaultdict[str, list[Charge]] = defaultdict(list)
    for event, setup in zip(events, setups, strict=True):
        if isinstance(event, RequestStarted):
            requests[event.key] = event
        elif isinstance(event, CallsPriced):
            _spread_cost(event.cost, unpriced.pop(event.model, []))
        elif isinstance(event, _BILLS) and event.tokens is not None:
            charge = _charge(event, requests.get(event.key), setup)
            billed.append(charge)
            for model in event.unpriced:
                unpriced[model].append(charge)
    return billed


def _charge(bill: Billable, request: RequestStarted | None, setup: WorkerSetup) -> Charge:
    if isinstance(bill, UsageReported):  # an agent knows its model best
        spender = bill.model or str(setup)
    else:
        spender = request.label if request else str(setup)
    return Charge(
        event=bill,
        spender=spender,
        role=request.role if request else "work",
        tokens=bill.tokens or 0,
        cached_tokens=bill.cached_tokens,
        cost=bill.cost or 0,
        priced=bill.cost is not None and not bill.unpriced,
    )


def _spread_cost(cost: float, unpriced: Sequence[Charge]) -> None:
    """Share a cost that became known late among the charges that lacked it, by their tokens."""
    tokens = sum(charge.tokens for charge in unpriced) or 1
    for charge in unpriced:
        charge.cost += cost * charge.tokens / tokens
        charge.priced = True


def _unreported(events: Sequence[Event], setups: Sequence[WorkerSetup]) -> Iterator[Charge]:
    """Yield a charge for each attempt, turn or review that reported no usage, as it may have cost money."""
    request_keys = {request.key for request in RequestStarted.among(events)}
    reported_keys = {report.key for report in UsageReported.among(events)}
    pending: Charge | None = None  # the work under way, until it reports its usage
    for event, setup in zip(events, setups, strict=True):
        if isinstance(event, AttemptStarted | AgentStarted) or standalone_adapter(event):
            if pending and not _is_first_turn(event, pending.event):
                yield pending
            pending = None
            if setup.worker not in METERED_WORKERS:
                pending = Charge(event=event, spender=str(setup), reported=False)
        elif _accounts_for_work(event, request_keys):
            pending = None
        elif isinstance(event, AgentReplied) and event.key not in reported_keys:
            yield Charge(event=event, spender=event.model, role="review", reported=False)
    if pending:
        yield pending


def _is_first_turn(event: Event, previous_start: Event) -> bool:
    """Return whether `event` starts an attempt's first turn, which is the same work as the attempt."""
    return isinstance(event, AgentStarted) and isinstance(previous_start, AttemptStarted)


def _accounts_for_work(event: Event, request_keys: Collection[str]) -> bool:
    """Return whether the worker reports its usage in `event`, or asks a model through the core."""
    if isinstance(event, UsageReported):
        return event.key not in request_keys  # otherwise it is a reviewer's
    return isinstance(event, RequestStarted) and event.role == "work"


def total(charges: Collection[Charge]) -> Total:
    return Total(
        calls=sum(each.reported for each in charges),
        tokens=sum(each.tokens for each in charges),
        cached_tokens=sum(each.cached_tokens for each in charges),
        cost=sum(each.cost for each in charges),
        priced=all(each.priced for each in charges),
        reported=all(each.reported for each in charges),
    )


def cost_text(cost: float | None, is_complete: bool) -> str:
    """Format a cost in dollars. Neither an unknown cost nor a small one ever reads as zero."""
    if not cost:
        return "$0.00" if is_complete else "unknown"
    amount = f"${max(cost, 0.0001):,.{4 if cost < 0.01 else 2}f}"
    return amount if is_complete else f"at least {amount}"


def tokens_text(tokens: int | None, is_complete: bool) -> str:
    if not tokens:
        return "0" if is_complete else "unknown"
    return f"{tokens:,}" if is_complete else f"at least {tokens:,}"


def time_text(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"
