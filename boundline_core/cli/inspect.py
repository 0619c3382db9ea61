from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import click

from boundline_core.cli.output import Output, command, next_line, workspace_folder
from boundline_core.errors import BoundlineError
from boundline_core.journal import CORE, Event, read_events
from boundline_core.layout import Layout


@command("inspect")
@click.argument("seq", metavar="[EVENT]", type=int, required=False)
def inspect_command(seq: int | None) -> Output:
    """Show the timeline, or one event in full. A request shows its whole prompt."""
    layout = Layout.find(workspace_folder())
    layout.require()
    folder = layout.current_session()
    events = read_events(folder) if folder else []
    if seq is None:
        timeline = [attrs.asdict(event, filter=attrs.filters.exclude("data")) for event in events]
        return Output({"session": folder and folder.name, "events": timeline}, _timeline(events))
    if not 1 <= seq <= len(events):
        message = f"There is no event {seq}; this session has {len(events)}."
        raise BoundlineError(message, code="event_unknown", next_command="boundline inspect")
    event = attrs.asdict(events[seq - 1], recurse=False)
    event["data"] = _in_full(events[:seq])
    return Output({"event": event}, _outline(event))


def _is_effect(event: Event) -> bool:
    return event.source == CORE and event.kind.startswith("effect.")


def _timeline(events: Sequence[Event]) -> Iterator[Any]:
    """One line for each thing that happened; an effect's intent is told by its result."""
    latest = {event.data["key"]: event for event in events if _is_effect(event)}
    for event in events:
        if not _is_effect(event) or latest[event.data["key"]] is event:
            kind = event.data["effect"] if _is_effect(event) else event.kind
            summary = event.summary.partition("\n")[0] or event.data.get("state", "")
            yield f"{event.seq:>5}  {event.time[11:19]}  {kind:<18}  {summary}"
    yield next_line("boundline inspect EVENT" if events else 'boundline goal "TEXT"')


def _in_full(events: Sequence[Event]) -> dict[str, Any]:
    """The last event's data. An effect gets its intent too, and a request its whole conversation."""
    event = events[-1]
    if not _is_effect(event):
        return dict(event.data)
    intents = {
        each.data["key"]: each.data for each in events if (each.source, each.kind) == (CORE, "effect.started")
    }
    data = {**intents.get(event.data["key"], {}), **event.data}
    earlier = data.pop("continues", None)
    while earlier:
        data["messages"] = intents[earlier]["messages"] + data["messages"]
        earlier = intents[earlier]["continues"]
    return data


def _outline(value: Any, indent: str = "") -> Iterator[str]:
    """Nested data, with texts shown as they were written and empty values left out."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if item in (None, "", [], {}):
            continue
        if isinstance(item, dict | list):
            yield f"{indent}{key}:"
            yield from _outline(item, indent + "  ")
        elif "\n" in str(item):
            yield f"{indent}{key}:"
            yield from (f"{indent}  | {line}" for line in item.rstrip("\n").split("\n"))
        else:
            yield f"{indent}{key}: {item}"
