from collections.abc import Iterator, Sequence
from typing import Any

import click

from boundline_core.cli.output import Line, Output, command, failure, next_line, workspace_folder
from boundline_core.cli.packs import show_pack
from boundline_core.errors import BoundlineError, Exit
from boundline_core.journal.events.base import Event
from boundline_core.journal.events.effects import EffectEvent, EffectPaused, EffectStarted, HandoffStarted
from boundline_core.journal.events.sessions import StateChanged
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
    handoff = HandoffStarted.view(events[seq - 1])
    return Output({"event": event}, [handoff.task] if handoff else _outline(event))


def _timeline(events: Sequence[Event]) -> Iterator[str]:
    """Yield a line for each event, but for bookkeeping. An effect's result stands for its intent."""
    latest = {event.key: event for event in EffectEvent.among(events)}
    for event in events:
        label, summary = event.kind, event.summary.partition("\n")[0]
        if isinstance(event, EffectEvent):
            is_news = latest[event.key] is event or (isinstance(event, EffectPaused) and event.edits)
            if event.effect == "remember" or not is_news:
                continue
            label = event.effect
        elif isinstance(event, StateChanged):
            summary = summary or event.state
        if summary:
            yield f"{event.seq:>5}  {event.time[11:19]}  {label:<18}  {summary}"


def _in_full(events: Sequence[Event]) -> dict[str, Any]:
    """Return the last event's data. An effect gets its intent too, and a request its whole conversation."""
    event = events[-1]
    if not isinstance(event, EffectEvent):
        return dict(event.data)
    intents = {each.key: each.data for each in EffectStarted.among(events)}
    data = {**intents.get(event.key, {}), **event.data}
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
