"""The events as chapters: one for each attempt, and others for what lies between."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from boundline_core.api import (
    ApprovalRequested,
    AttemptFinished,
    AttemptStarted,
    BaselineStarted,
    CallFinished,
    CommandFinished,
    CoreEvent,
    EffectAbandoned,
    EffectEvent,
    EffectRefused,
    EffectStarted,
    Event,
    FeedbackGiven,
    FindingsNoted,
    FlagsSet,
    LandingAbandoned,
    LandingRefused,
    LandingStarted,
    NestedEvent,
    PathsLeftOut,
    PlanAdopted,
    PluginEvent,
    PluginSkipped,
    RequestFailed,
    RequestFinished,
    RestoreStarted,
    StageFinished,
    StageStarted,
    StateChanged,
    Step,
    WorkReturned,
    WritesReset,
)
from boundline_plugins._shared.sessions.workers import opened

_BOOKKEEPING = StageStarted | StageFinished | BaselineStarted | PathsLeftOut | FlagsSet | LandingStarted
_HEADINGS = AttemptStarted | RestoreStarted
_WARNINGS = (
    ApprovalRequested
    | PluginSkipped
    | WorkReturned
    | FeedbackGiven
    | FindingsNoted
    | RequestFailed
    | EffectAbandoned
    | EffectRefused
    | LandingAbandoned
    | LandingRefused
    | WritesReset
)
_STATE_TONES = {"completed": "good", "failed": "bad", "blocked": "warn"}


class Entry(NamedTuple):
    seq: int
    time: str
    label: str
    text: str
    tone: str
    detail: str


@attrs.define
class Chapter:
    title: str
    start: float  # in seconds of running time
    end: float
    about: str = ""
    outcome: str = ""  # of an attempt
    entries: list[Entry] = attrs.Factory(list)


def chapters(events: Sequence[Event]) -> list[Chapter]:
    """Return the chapters that have anything to show."""
    last_of_effect = {effect: event.seq for event in events if (effect := _effect_of(event))}
    found = [Chapter("Preparation", 0, 0)]
    elapsed = 0.0
    steps: Sequence[Step] = ()
    previous = None
    for event in events:
        if isinstance(event, CoreEvent) and event.elapsed is not None:
            elapsed = event.elapsed
        if isinstance(event, PlanAdopted):
            steps = event.plan.steps
        elif isinstance(event, AttemptStarted):
            title = f"Step {event.step}, attempt {event.attempt}"
            found.append(Chapter(title, elapsed, elapsed, about=steps[event.step - 1].intent, outcome="open"))
        elif isinstance(event, RestoreStarted):
            found.append(Chapter(event.summary, elapsed, elapsed))

        chapter = found[-1]
        chapter.end = elapsed
        if _is_shown(event, previous, last_of_effect):
            chapter.entries.append(_entry(event))
        if isinstance(event, AttemptFinished):
            _close_attempt(chapter, event)
            found.append(Chapter(f"After step {event.step}", elapsed, elapsed))
        previous = event

    for chapter in found:
        if chapter.entries and not chapter.outcome:
            state_changes = [entry for entry in chapter.entries if entry.label == "state"]
            chapter.about = (state_changes or chapter.entries)[-1].text
    return [chapter for chapter in found if chapter.entries or chapter.outcome]


def _close_attempt(chapter: Chapter, finished: AttemptFinished) -> None:
    chapter.outcome = finished.outcome
    blockers = [finding for finding in finished.findings if finding.severity == "blocker"]
    if blockers:
        chapter.about = blockers[0].message


def _is_shown(event: Event, previous: Event | None, last_of_effect: Mapping[tuple[str, str], int]) -> bool:
    """Return whether the event gets an entry. An effect gets one: its result, or else its intent."""
    inner = opened(event)
    if not event.summary or isinstance(inner, _BOOKKEEPING | _HEADINGS):
        return False
    if isinstance(inner, EffectEvent) and (effect := _effect_of(event)):
        return inner.effect != "remember" and last_of_effect[effect] == event.seq
    if isinstance(event, StateChanged) and previous:
        return event.summary != previous.summary
    return True


def _effect_of(event: Event) -> tuple[str, str] | None:
    """Return the journal and the key of the effect that this event belongs to, if any."""
    if not isinstance(inner := opened(event), EffectEvent):
        return None
    return event.name if isinstance(event, NestedEvent) else "", inner.key


def _entry(event: Event) -> Entry:
    if isinstance(event, NestedEvent):  # its summary begins with whose it is
        entry = _entry(opened(event))
        return entry._replace(seq=event.seq, text=f"{event.summary.partition(': ')[0]}: {entry.text}")
    text, _, other_lines = event.summary.partition("\n")
    if isinstance(event, EffectEvent):
        text = text.removeprefix("$ ")
    if isinstance(event, EffectStarted):
        text += " (no result yet)"
    detail = "\n".join(filter(None, [other_lines, _detail(event)]))
    if event.in_trial:  # a check that fails on files that are only being tried is no bad news
        return Entry(event.seq, event.time, "trial", text, "", detail)
    return Entry(event.seq, event.time, _label(event), text, _tone(event), detail)


def _label(event: Event) -> str:
    match event:
        case EffectEvent():
            return event.effect
        case FindingsNoted():
            return "finding"
        case CoreEvent():
            return event.kind.partition(".")[0]
    return event.source.rpartition(".")[2]


def _tone(event: Event) -> str:
    match event:
        case PluginEvent():
            return {True: "good", False: "bad", None: ""}[event.passed]
        case AttemptFinished():
            return "good" if event.outcome == "passed" else "bad"
        case StateChanged():
            return _STATE_TONES.get(event.state, "")
    return "warn" if isinstance(event, _WARNINGS) else ""


def _detail(event: Event) -> str:
    """Return what a command printed, or a model or worker said. Prompts and files that were read stay out."""
    match event:
        case AttemptFinished():
            return event.said
        case CommandFinished():
            return event.result.output.rstrip()
        case CallFinished():
            return event.result.stderr.rstrip()
        case RequestFinished():
            return event.result.message.content
    return ""
