"""The events as chapters: one for each attempt, and others for what lies between."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from boundline_core.api import Event

_BOOKKEEPING = (
    *("stage.started", "stage.finished", "baseline.started", "tree.left_out", "flags.set"),
    *("attempt.started", "restore.started"),  # these are the headings
)
_WARNINGS = ("approval.requested", "plugin.skipped", "work.returned", "findings.noted", "request.failed")
_LABELS = {"verdict.reached": "verdict", "state.changed": "state", "findings.noted": "finding"}
_STATES = {"completed": "good", "failed": "bad", "blocked": "warn"}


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
    """An effect's intent is told by its result, unless it has none yet."""
    latest = {event.data["key"]: event.seq for event in events if _is_effect(event)}
    found, elapsed, in_trial = [Chapter("Preparation", 0, 0)], 0.0, False
    for event in events:
        kind, data = event.kind if event.source == "core" else "", event.data
        elapsed = data.get("elapsed", elapsed) if kind else elapsed
        in_trial = kind == "trial.started" or (in_trial and kind != "trial.finished")
        if kind == "attempt.started":
            title = f"Step {data['step']}, attempt {data['attempt']}"
            found.append(Chapter(title, elapsed, elapsed, event.summary.partition(": ")[2], "open"))
        elif kind == "restore.started":
            found.append(Chapter(event.summary, elapsed, elapsed))
        chapter = found[-1]
        chapter.end = elapsed
        is_told_later = _is_effect(event) and (
            latest[data["key"]] != event.seq or data["effect"] == "remember"
        )
        is_echo = kind == "state.changed" and event.summary == events[event.seq - 2].summary
        if event.summary and kind not in _BOOKKEEPING and not (is_told_later or is_echo):
            chapter.entries.append(_entry(event, in_trial))
        if kind == "attempt.finished":
            chapter.outcome = data["outcome"]
            blockers = (each["message"] for each in data["findings"] if each["severity"] == "blocker")
            chapter.about = next(blockers, chapter.about)
            found.append(Chapter(f"After step {data['step']}", elapsed, elapsed))
    for chapter in (each for each in found if each.entries and not each.outcome):
        endings = [entry for entry in chapter.entries if entry.label == "state"]
        chapter.about = (endings or chapter.entries)[-1].text
    return [chapter for chapter in found if chapter.entries or chapter.outcome]


def _is_effect(event: Event) -> bool:
    return event.source == "core" and event.kind.startswith("effect.")


def _entry(event: Event, in_trial: bool) -> Entry:
    """A check that fails on other files, which are only being tried, is no bad news."""
    text, _, rest = event.summary.partition("\n")
    if event.source != "core":
        label = event.source.rpartition(".")[2]
    elif _is_effect(event):
        label = event.data["effect"]
        text = text.removeprefix("$ ")
        if event.kind == "effect.started":
            text += " (no result yet)"
    else:
        label = _LABELS.get(event.kind, event.kind.partition(".")[0])
    detail = "\n".join(filter(None, [rest, *_details(event)]))
    if in_trial:
        return Entry(event.seq, event.time, "trial", text, "", detail)
    return Entry(event.seq, event.time, label, text, _tone(event), detail)


def _tone(event: Event) -> str:
    data = event.data
    if event.source != "core":
        if "passed" not in data:
            return ""
        return "good" if data["passed"] else "bad"
    if event.kind == "attempt.finished":
        return "good" if data["outcome"] == "passed" else "bad"
    if event.kind == "state.changed":
        return _STATES.get(data["state"], "")
    return "warn" if event.kind in (*_WARNINGS, "effect.abandoned") or "error" in data else ""


def _details(event: Event) -> Iterator[str]:
    """What a command printed, or a model or worker said. Prompts and files that were read stay out."""
    if event.source != "core":
        return
    data, result = event.data, event.data.get("result")
    if event.kind == "attempt.finished":
        yield data["said"]
    elif isinstance(result, dict) and data["effect"] == "run":
        yield (result.get("output") or result.get("stderr") or "").rstrip()
    elif isinstance(result, dict) and data["effect"] == "ask":
        yield result["samples"][0]["content"]
