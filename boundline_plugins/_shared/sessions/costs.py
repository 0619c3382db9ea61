"""Who did a session's work and what it cost, from its events."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from boundline_core.api import Event

_AGENTS = ("claude", "codex", "gemini", "opencode")  # their argument is a model of their own
_WITHOUT_MODEL = ("command", "acp", "host")
_METERED = ("model", "rewrite")  # all that they spend passes through the core


class Crew(NamedTuple):
    """A worker, less any command line, and its model. A session that never ran has neither."""

    worker: str | None = None
    model: str | None = None


@attrs.define(kw_only=True)
class Charge:
    """One call, or one turn of an agent. If not `reported`, some work that told nothing of its spending."""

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


def crews(events: Sequence[Event]) -> list[Crew]:
    """The crew at each event. A run in which nobody worked counts for the next crew, or else the last."""
    starts = [n for n, event in enumerate(events) if (event.source, event.kind) == ("core", "run.started")]
    runs = [events[start:end] for start, end in itertools.pairwise([*starts, len(events)])]
    if not runs:
        return [Crew()] * len(events)
    labels, told = caveats(events), _models_told(events)
    at_work = [_crew_at_work(run, labels, told) for run in runs]
    crew = next(filter(None, reversed(at_work)), _crew_of(runs[-1][0], labels, told))
    backwards: list[Crew] = []
    for run, working in zip(reversed(runs), reversed(at_work), strict=True):
        crew = working or crew
        backwards += [crew] * len(run)
    return [crew] * starts[0] + backwards[::-1]


def _crew_at_work(run: Sequence[Event], labels: Mapping[str, str], told: Mapping[str, str]) -> Crew | None:
    core = [event for event in run if event.source == "core"]
    if adapter := next(filter(None, map(_adapter_alone, core)), None):
        return Crew(f"{adapter} (adapter)")
    return _crew_of(run[0], labels, told) if any(map(_is_work, core)) else None


def _is_work(event: Event) -> bool:
    if event.kind == "effect.started":
        return bool(re.search(r"/attempt@\d+#\d+$", event.data["key"]))
    return event.kind == "attempt.started"


def _models_told(events: Sequence[Event]) -> dict[str, str]:
    """The model that each agent said it used, as a worker."""
    core = [event for event in events if event.source == "core"]
    requests = {event.data["key"] for event in core if _is_request(event)}
    reports = (e.data for e in core if e.kind == "usage.reported" and e.data["key"] not in requests)
    return dict(each["model"].split(":", 1) for each in reports if ":" in each["model"])


def caveats(events: Sequence[Event]) -> dict[str, str]:
    """The label of each model that its provider says is no live one."""
    requests = (event for event in events if event.source == "core" and _is_request(event))
    labels = {event.data["model"]: event.summary.removeprefix("ask ") for event in requests}
    return {model: label for model, label in labels.items() if label != model}


def _crew_of(started: Event, labels: Mapping[str, str], told: Mapping[str, str]) -> Crew:
    worker, _, argument = started.data["worker"].partition(":")
    model = started.data["model"]
    if worker in _AGENTS:
        return Crew(worker, argument or told.get(worker))
    if worker in _METERED and not model:  # it is only the default, in a session that was only planned
        return Crew()
    return Crew(worker, None if worker in _WITHOUT_MODEL else labels.get(model, model))


def _adapter_alone(event: Event) -> str | None:
    """The adapter that takes the stage `run` here, if it does so without the workspace's worker."""
    if event.kind != "stage.routed":
        return None
    owner = event.data["owners"][0]
    is_alone = (owner["stage"], owner["claim"], owner["needs_worker"]) == ("run", "claimed", False)
    return owner["adapter"] if is_alone else None


def charges(events: Sequence[Event]) -> list[Charge]:
    """A result that is replayed on resume adds no event, and so no charge."""
    core = [pair for pair in zip(events, crews(events), strict=True) if pair[0].source == "core"]
    found: list[Charge] = []
    requests: dict[str, Event] = {}
    unpriced: defaultdict[str, list[Charge]] = defaultdict(list)
    for event, crew in core:
        data = event.data
        if _is_request(event):
            requests[data["key"]] = event
        elif "tokens" in data:
            found.append(_charge(event, requests.get(data.get("key", "")), crew))
            for model in data["unpriced"]:
                unpriced[model].append(found[-1])
        elif event.kind == "calls.priced":
            _share(data["cost"], unpriced.pop(data["of"], []))
    return [*found, *_unreported(core)]


def _is_request(event: Event) -> bool:
    return event.kind == "effect.started" and event.data["effect"] == "ask"


def _charge(event: Event, request: Event | None, crew: Crew) -> Charge:
    data = event.data
    if request and event.kind != "usage.reported":
        spender = request.summary.removeprefix("ask ")
    else:  # an agent knows its model best
        spender = data.get("model") or _name(crew)
    return Charge(
        event=event,
        spender=spender,
        role=request.data["role"] if request else "work",
        tokens=data["tokens"],
        cached_tokens=data["cached_tokens"],
        cost=data["cost"] or 0,
        priced=data["cost"] is not None and not data["unpriced"],
    )


def _name(crew: Crew) -> str:
    return ":".join(filter(None, crew))


def _share(cost: float, earlier: Sequence[Charge]) -> None:
    """A price that came late is spread over the calls that lacked it."""
    tokens = sum(charge.tokens for charge in earlier) or 1
    for charge in earlier:
        charge.cost += cost * charge.tokens / tokens
        charge.priced = True


def _unreported(core: Sequence[tuple[Event, Crew]]) -> Iterator[Charge]:
    """A program may well have spent money in an attempt, a turn or a review that tells of none."""
    silent: Charge | None = None  # the work under way, until it tells what it has spent
    requests = {event.data["key"] for event, _ in core if _is_request(event)}
    reported = {event.data["key"] for event, _ in core if event.kind == "usage.reported"}
    for event, crew in core:
        is_turn = event.kind == "effect.started" and "agent" in event.data
        is_workers = event.kind == "usage.reported" and event.data["key"] not in requests
        if event.kind == "attempt.started" or is_turn or _adapter_alone(event):
            if silent and not (is_turn and silent.event.kind == "attempt.started"):
                yield silent
            is_metered = crew.worker in _METERED
            silent = None if is_metered else Charge(event=event, spender=_name(crew), reported=False)
        elif is_workers or (_is_request(event) and event.data["role"] == "work"):
            silent = None
        elif "drawn" in event.data and event.data["key"] not in reported:
            yield Charge(event=event, spender=event.data["model"], role="review", reported=False)
    if silent:
        yield silent


def total(among: Collection[Charge]) -> Total:
    return Total(
        calls=sum(each.reported for each in among),
        tokens=sum(each.tokens for each in among),
        cached_tokens=sum(each.cached_tokens for each in among),
        cost=sum(each.cost for each in among),
        priced=all(each.priced for each in among),
        reported=all(each.reported for each in among),
    )


def cost_text(cost: float | None, is_whole: bool) -> str:
    """An unknown cost never reads as nothing, and nor does a small one."""
    if not cost:
        return "$0.00" if is_whole else "unknown"
    amount = f"${max(cost, 0.0001):,.{4 if cost < 0.01 else 2}f}"
    return amount if is_whole else f"at least {amount}"


def tokens_text(tokens: int | None, is_whole: bool) -> str:
    if not tokens:
        return "0" if is_whole else "unknown"
    return f"{tokens:,}" if is_whole else f"at least {tokens:,}"


def time_text(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"
