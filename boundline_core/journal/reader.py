"""The one reader of stored events. It gives each its class, and supplies what older journals lack."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from boundline_core.journal.events import checkouts, combinations, effects, files, sessions, spending, work
from boundline_core.journal.events.base import (
    CORE,
    STORED_FIELDS,
    CoreEvent,
    Event,
    PluginEvent,
    ProgressReported,
)
from boundline_core.journal.events.effects import (
    EffectEnded,
    ProcessStarted,
    ReadFinished,
    RequestStarted,
)
from boundline_core.journal.events.files import TrialFinished, TrialStarted
from boundline_core.journal.events.sessions import StateChanged
from boundline_core.journal.events.work import ApprovalRequested, NestedEvent

#: The class of each event that the core records, by its kind and variant.
CLASSES = {
    (cls._signature.kind, cls._signature.variant): cls
    for module in (sessions, work, files, checkouts, combinations, spending, effects)
    for cls in vars(module).values()
    if isinstance(cls, type) and issubclass(cls, CoreEvent) and cls._signature.kind
}


def read_event(stored: Mapping[str, Any], previous: Event | None) -> Event:
    """Return a stored event as its class. Its `data` stays as it was written, since a hash covers it."""
    fields = {name: stored[name] for name in STORED_FIELDS}
    kind, data = fields["kind"], fields["data"]
    in_trial = bool(previous and previous.in_trial)
    if not fields["seq"]:
        return _make(ProgressReported, fields, in_trial)
    if fields["source"] != CORE:
        return _make(PluginEvent, fields, in_trial)

    variant = data.get("variant") or _old_variant(kind, data)
    cls = CLASSES.get((kind, variant)) or CLASSES.get((kind, None), CoreEvent)
    if cls in (TrialStarted, TrialFinished):
        in_trial = bool(data.get("edits") or data.get("place"))  # 0.1.0 recorded no end for a trial with none
    event = _make(cls, fields, in_trial)
    vars(event).update(_missing_fields(event))
    return event


def unnested(event: NestedEvent) -> Event:
    """Return the event that a `NestedEvent` holds, as its class."""
    return read_event(event.event, None)


def _make(cls: Callable[..., Event], fields: Mapping[str, Any], in_trial: bool) -> Event:
    return cls(**fields, in_trial=in_trial)


# What 0.1.0 did not record. It shows in which keys an event has, or in how its summary is worded.


def _old_variant(kind: str, data: Mapping[str, Any]) -> str | None:
    match kind, data:
        case "effect.started", {"task": _}:
            return "handoff"
        case "effect.started", {"agent": _}:
            return "agent"
        case ("effect.started", {"turn": _}) | (
            "effect.finished",
            {"effect": "run", "result": {"stdout": _}},
        ):
            return "call"
        case "effect.finished", {"error": _}:
            return "refusal"
        case "effect.finished", {"drawn": _}:
            return "agent_reply"
        case "effect.started" | "effect.finished", {"effect": str(effect)}:
            return {"ask": "request", "run": "command", "remember": "value"}.get(effect, effect)
    return None


def _missing_fields(event: Event) -> dict[str, Any]:
    data, summary = event.data, event.summary
    match event:
        case ProcessStarted() | EffectEnded(effect="run") if "titled" not in data:
            return {"titled": not summary.startswith("$ ")}
        case RequestStarted() if "label" not in data:
            return {"label": summary.removeprefix("ask ")}
        case ReadFinished() if "path" not in data:
            return {"path": next(iter(event.seen), summary.removeprefix("read "))}
        case StateChanged() if "paused_by" not in data:
            pause = re.match(r"(\S+) paused the run\.", summary)
            return {"paused_by": pause and pause[1]}
        case ApprovalRequested() if "by" not in data:
            referral = re.match(r"[\w ]+ is left to you by (\S+)\. ", event.question)
            return {"by": referral and referral[1]}
    return {}
