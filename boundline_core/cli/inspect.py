from collections.abc import Iterator, Sequence
from typing import Any

import click

from boundline_core.checkout.project_paths import ProjectPaths
from boundline_core.cli.output import (
    Line,
    Output,
    command,
    failure,
    next_line,
    session_option,
    workspace_folder,
)
from boundline_core.cli.packs import show_pack
from boundline_core.errors import BoundlineError, Exit
from boundline_core.journal.events.base import Event
from boundline_core.journal.events.effects import EffectEvent, EffectPaused, EffectStarted, HandoffStarted
from boundline_core.journal.events.sessions import StateChanged
from boundline_core.journal.events.work import NestedEvent
from boundline_core.journal.lookup import find_session, open_journal, require_journal
from boundline_core.journal.reader import unnested
from boundline_core.journal.store import FileJournal
from boundline_core.layout import STATE_GOAL, Layout


@command("inspect", examples=["boundline inspect", "boundline inspect 12", "boundline inspect --context"])
@click.argument("seq", metavar="[EVENT]", type=int, required=False)
@session_option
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
        return _no_session(verify, context)

    journal = open_journal(layout, find_session(layout, session))
    flag = f" --session {session}" if session else ""
    if verify:
        return _verify(journal)
    if seq is None and not context:
        return _show_timeline(journal, flag)
    _require_event(journal, seq)
    if seq is None or context:
        return show_pack(journal.events, seq, journal.folder.name, flag)
    return _show_event(journal.events[:seq], ProjectPaths(layout.home))


def _no_session(verify: bool, context: bool) -> Output:
    data: dict[str, Any] = {"context": None, "packs": []} if context else {"events": []}
    if verify:
        data["verified"] = True
    return Output({"session": None, **data}, ["There is no session yet.", next_line(STATE_GOAL)])


def _verify(journal: FileJournal) -> Output:
    name, good = journal.folder.name, len(journal.events)
    data = {"session": name, "verified": not journal.damage, "good_events": good}
    if not journal.damage:
        return Output(data, [Line(f"All {good:,} events of {name} are whole.", "green")])
    error = failure(journal.damage)
    return Output({**data, "damaged_event": good + 1, **error.data}, error.lines, Exit.REJECTED)


def _require_event(journal: FileJournal, seq: int | None) -> None:
    """Raise unless the journal has this event. None stands for its last."""
    count = len(journal.events)
    if journal.damage and (seq is None or seq > count):
        raise journal.damage
    if seq is not None and not 1 <= seq <= count:
        message = f"There is no event {seq}; this session has {count}."
        raise BoundlineError(message, code="event_unknown", next_command="boundline inspect")


def _show_timeline(journal: FileJournal, flag: str) -> Output:
    rows = [event.as_json() for event in journal.events]
    for row in rows:
        del row["data"]
    end = (
        failure(journal.damage)
        if journal.damage
        else Output({}, [next_line(f"boundline inspect EVENT{flag}")])
    )
    data = {"session": journal.folder.name, "events": rows, **end.data}
    return Output(data, [*_timeline(journal.events), *end.lines], end.exit_code)


def _show_event(events: Sequence[Event], paths: ProjectPaths) -> Output:
    """Show the last of these events. Of a handoff, a person sees only the task."""
    event = events[-1]
    data = event.as_json() | {"data": paths.shown(_in_full(events))}
    return Output({"event": data}, [event.task] if isinstance(event, HandoffStarted) else _outline(data))


def _timeline(events: Sequence[Event]) -> Iterator[str]:
    """Yield a line for each event, but for bookkeeping. An effect's result stands for its intent."""
    opened = [(each.name, unnested(each)) if isinstance(each, NestedEvent) else ("", each) for each in events]
    latest = {(journal, inner.key): inner for journal, inner in opened if isinstance(inner, EffectEvent)}
    for event, (journal, inner) in zip(events, opened, strict=True):
        label, summary = inner.kind, event.summary.partition("\n")[0]
        if isinstance(inner, EffectEvent):
            is_news = latest[journal, inner.key] is inner or (isinstance(inner, EffectPaused) and inner.edits)
            if inner.effect == "remember" or not is_news:
                continue
            label = inner.effect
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
