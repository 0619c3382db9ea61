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
    CoreEvent,
    EffectAbandoned,
    Event,
    NestedEvent,
    RequestFailed,
    RequestFinished,
    RequestStarted,
    SessionStarted,
    UsageReported,
)
from boundline_plugins._shared.sessions.workers import (
    METERED_WORKERS,
    Side,
    WorkerSetup,
    opened,
    setup_at_each,
    sides_of,
    standalone_adapter,
)

_BILLS = (RequestFinished, RequestFailed, EffectAbandoned, UsageReported)  # each is `Billable`, with a `key`


@attrs.define(kw_only=True)
class Charge:
    """One call, or one turn of an agent. If not `reported`, some work whose spending is unknown."""

    seq: int  # of the session's event that has it
    setup: WorkerSetup  # that it counts for
    racer: Side | None = None  # who spent it in a race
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


class _Entry(NamedTuple):
    """An event of the session's journal, or of one inside it."""

    seq: int  # in the session's
    event: Event
    setup: WorkerSetup  # the session's at that time
    journal: str = ""
    side: Side | None = None

    @property
    def worker(self) -> WorkerSetup:
        return self.side.setup if self.side else self.setup

    def charge(self, spender: str, role: str = "work", *, reported: bool = True) -> Charge:
        """A racer pays for itself. An examiner, like a reviewer, counts for the worker that it examines."""
        charge = Charge(seq=self.seq, setup=self.setup, spender=spender, role=role, reported=reported)
        if self.side and self.side.kind == "racer":
            charge.setup, charge.racer = self.side.setup, self.side
        elif self.side and self.side.kind == "examiner" and role == "work":
            charge.role = "exam"
        return charge


def charges(events: Sequence[Event]) -> list[Charge]:
    """Return what was billed, and then the work that reported no usage. Racers and examiners count too.

    A result that is replayed on resume adds no event, and so no charge.
    """
    sides = sides_of(events)
    entries: list[_Entry] = []
    journals: defaultdict[str, list[_Entry]] = defaultdict(list)
    for event, setup in zip(events, setup_at_each(events), strict=True):
        name = event.name if isinstance(event, NestedEvent) else ""
        entries.append(_Entry(event.seq, opened(event), setup, name, sides.get(name)))
        journals[name].append(entries[-1])
        if name in sides and sides[name].kind != "examiner":  # the attempt is made there, and not here
            journals[""].append(_Entry(event.seq, event, setup))

    found = _billed(entries)
    for journal in journals.values():
        found += _unreported(journal)
    return found


def running_time(events: Sequence[Event]) -> float:
    for event in reversed(events):
        if isinstance(event, CoreEvent) and event.elapsed is not None:
            return event.elapsed
    return 0


def _billed(entries: Sequence[_Entry]) -> list[Charge]:
    billed: list[Charge] = []
    requests: dict[tuple[str, str], RequestStarted] = {}
    unpriced: defaultdict[str, dict[str, list[Charge]]] = defaultdict(dict)  # by model, and then journal
    for entry in entries:
        event, journal = entry.event, entry.journal
        if isinstance(event, RequestStarted):
            requests[journal, event.key] = event
        elif isinstance(event, CallsPriced):  # the session prices the calls of all, and a side only its own
            waiting, priced = unpriced[event.model], list[Charge]()
            for name in [journal] if journal else list(waiting):
                priced += waiting.pop(name, [])
            _spread_cost(event.cost, priced)
        elif isinstance(event, _BILLS) and event.tokens is not None and not _never_started(event):
            billed.append(_charge(event, requests.get((journal, event.key)), entry))
            for model in event.unpriced:
                unpriced[model].setdefault(journal, []).append(billed[-1])
    return billed


def _never_started(bill: Billable) -> bool:
    """Return whether this only says that an agent has spent nothing, which is no call."""
    return isinstance(bill, UsageReported) and not bill.tokens and bill.cost == 0


def _charge(bill: Billable, request: RequestStarted | None, entry: _Entry) -> Charge:
    if isinstance(bill, UsageReported):  # an agent knows its model best
        spender = bill.model or str(entry.worker)
    else:
        spender = request.label if request else str(entry.worker)
    return attrs.evolve(
        entry.charge(spender, request.role if request else "work"),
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


def _unreported(journal: Sequence[_Entry]) -> Iterator[Charge]:
    """Yield a charge for each attempt, turn or review that reported no usage, as it may have cost money."""
    events = [entry.event for entry in journal]
    request_keys = {request.key for request in RequestStarted.among(events)}
    reported_keys = {report.key for report in UsageReported.among(events)}
    pending: _Entry | None = None  # the start of the work under way, until it reports its usage
    for entry in journal:
        event = entry.event
        if _starts_work(entry):
            if pending and not _is_first_turn(event, pending.event):
                yield pending.charge(str(pending.worker), reported=False)
            pending = None if entry.worker.worker in METERED_WORKERS else entry
        elif _accounts_for_work(event, request_keys):
            pending = None
        elif isinstance(event, AgentReplied) and event.key not in reported_keys:
            yield entry.charge(event.model, "review", reported=False)
    if pending:
        yield pending.charge(str(pending.worker), reported=False)


def _starts_work(entry: _Entry) -> bool:
    if isinstance(entry.event, SessionStarted):  # a side has no attempts
        return entry.side is not None
    return isinstance(entry.event, AttemptStarted | AgentStarted) or bool(standalone_adapter(entry.event))


def _is_first_turn(event: Event, previous_start: Event) -> bool:
    """Return whether `event` starts an attempt's first turn, which is the same work as the attempt."""
    return isinstance(event, AgentStarted) and isinstance(previous_start, AttemptStarted | SessionStarted)


def _accounts_for_work(event: Event, request_keys: Collection[str]) -> bool:
    """Return whether the worker reports its usage, asks a model through the core, or works on a side."""
    if isinstance(event, UsageReported):
        return event.key not in request_keys  # otherwise it is a reviewer's
    return isinstance(event, NestedEvent) or (isinstance(event, RequestStarted) and event.role == "work")


def total(charges: Collection[Charge]) -> Total:
    return sum_of(
        [
            Total(each.reported, each.tokens, each.cached_tokens, each.cost, each.priced, each.reported)
            for each in charges
        ]
    )


def sum_of(totals: Collection[Total]) -> Total:
    return Total(
        calls=sum(each.calls for each in totals),
        tokens=sum(each.tokens for each in totals),
        cached_tokens=sum(each.cached_tokens for each in totals),
        cost=sum(each.cost for each in totals),
        priced=all(each.priced for each in totals),
        reported=all(each.reported for each in totals),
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
