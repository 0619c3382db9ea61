from collections.abc import Iterator, Sequence
from typing import Any

import click

from boundline_core.cli.output import Line, Output, command, failure, next_line, workspace_folder
from boundline_core.cli.packs import show_pack
from boundline_core.errors import BoundlineError, Exit
from boundline_core.journal.events.base import CORE, Event
from boundline_core.journal.lookup import find_session, open_journal, require_journal
from boundline_core.layout import STATE_GOAL, Layout


@command("inspect", examples=["boundline inspect", "boundline inspect 12", "boundline inspect --context"])
@click.argument("seq", metavar="[EVENT]", type=int, required=False)
@click.option("--session", metavar="N", help="An earlier session, by number or name.")
@click.option("--verify", is_flag=True, help="Check the hash chain, and name the first damaged event.")
@click.option("--context", is_flag=True, help="Show the latest context pack, or the one in force at EVENT.")
def inspect_command(seq: int | None, session: str | None, verify: bool, context: bool) -> Output:
    """Show the timeline, one event in full, or a context pack. A request shows its whole prompt."""
    if verify and context:
        raise click.UsageError("Give --verify or --context, not both.", click.get_current_context())
    layout = Layout.find(workspace_folder())
    layout.require()
    if session is None and not layout.sessions():
        require_journal(layout)
        nothing: dict[str, Any] = {"session": None, "events": []} | ({"verified": True} if verify else {})
        nothing = {"session": None, "context": None, "packs": []} if context else nothing
        return Output(nothing, ["There is no session yet.", next_line(STATE_GOAL)])
    journal = open_journal(layout, folder := find_session(layout, session))
    events, damage = journal.events, journal.damage
    if verify:
        data = {"session": folder.name, "verified": not damage, "good_events": len(events)}
        if not damage:
            return Output(data, [Line(f"All {len(events):,} events of {folder.name} are whole.", "green")])
        told = failure(damage)
        return Output({**data, "damaged_event": len(events) + 1, **told.data}, told.lines, Exit.REJECTED)
    flag = f" --session {session}" if session else ""
    if seq is None and context:
        if damage:
            raise damage
        return show_pack(events, None, folder.name, flag)
    if seq is None:
        timeline = [
            {name: value for name, value in event.as_json().items() if name != "data"} for event in events
        ]
        advice = next_line(f"boundline inspect EVENT{flag}")
        end = failure(damage) if damage else Output({}, [advice])
        data = {"session": folder.name, "events": timeline, **end.data}
        return Output(data, [*_timeline(events), *end.lines], end.exit_code)
    if damage and seq > len(events):
        raise damage
    if not 1 <= seq <= len(events):
        message = f"There is no event {seq}; this session has {len(events)}."
        raise BoundlineError(message, code="event_unknown", next_command="boundline inspect")
    if context:
        return show_pack(events, seq, folder.name, flag)
    event = events[seq - 1].as_json()
    event["data"] = _in_full(events[:seq])
    is_task = _is_effect(events[seq - 1]) and event["kind"] == "effect.started" and "task" in event["data"]
    return Output({"event": event}, [event["data"]["task"]] if is_task else _outline(event))


def _is_effect(event: Event) -> bool:
    return event.source == CORE and event.kind.startswith("effect.")


def _timeline(events: Sequence[Event]) -> Iterator[str]:
    """A line for each thing that happened, but for bookkeeping. An effect's intent is told by its result."""
    latest = {event.data["key"]: event for event in events if _is_effect(event)}
    for event in events:
        if (
            not _is_effect(event)
            or latest[event.data["key"]] is event
            or (event.kind == "effect.paused" and event.data["edits"])
        ):
            kind = event.data["effect"] if _is_effect(event) else event.kind
            summary = event.summary.partition("\n")[0] or event.data.get("state", "")
            if summary and kind != "remember":
                yield f"{event.seq:>5}  {event.time[11:19]}  {kind:<18}  {summary}"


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
