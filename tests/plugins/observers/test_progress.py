"""Which events get a line, and how it looks."""

import pytest
from recorded import Recorded

from boundline_core import api
from boundline_core.api import Line
from boundline_core.journal.reader import read_event
from boundline_plugins.observers.progress import Transcript

EDITS = {"a.py": api.Edit(None, api.Entry("digest", 0))}

EDITS = {"a.py": api.Edit(None, None)}


class Noted(api.PluginEvent, kind="noted"):
    pass


def finished(summary, key="run", **fields):
    return api.CommandFinished(summary=summary, effect="run", key=key, **fields)


def shown(*events):
    journal, transcript = Recorded("guardians.any"), Transcript()
    return [line for event in events for line in transcript.lines(journal.emit(event))]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (api.AttemptResumed(summary="It"), [Line("It (resumed)", bold=True)]),
        (api.StageStarted(summary="It", stage="review"), [Line("It", bold=True)]),
        (api.StageStarted(summary="It", stage="run"), []),
        (api.RequestFailed(summary="It", wait=0), [Line("  It", "yellow")]),
        (api.RequestFailed(summary="It", wait=None), []),
        (api.CommandStarted(summary="$ ls"), [Line("  $ ls")]),
        (api.CallStarted(summary="It"), []),
        (finished("$ ls", titled=False), [Line("  $ ls")]),
        (finished("$ ls", key="services.checks@1#1", titled=False), []),
        (finished("It", titled=True), []),
        (finished("It", titled=True, edits=EDITS), [Line("  It")]),
        (api.EffectRefused(summary="It", effect="run", key="services.checks@1#1"), [Line("  It", "yellow")]),
        (api.ValueRemembered(summary="It", effect="remember"), []),
        (Noted(summary="It"), [Line("  It")]),
        (Noted(summary="It", passed=False), [Line("  It", "red")]),
        (Noted(summary="It", passed=12), [Line("  It", "green")]),
        (Noted(summary=""), []),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_line_of_an_event(event, expected):
    assert shown(event) == expected


@pytest.mark.parametrize(("source", "expected"), [("services.index", [Line("  It")]), ("core", [])])
def test_without_a_terminal_only_a_plugins_progress_is_shown(source, expected):
    event = read_event(api.ProgressReported(summary="It").as_json() | {"source": source}, None)
    assert Transcript().lines(event) == expected


def test_a_trial_is_shown_only_by_its_start():
    trial = (
        api.TrialStarted(summary="Trying.", edits=EDITS),
        Noted(summary="In it."),
        api.TrialFinished(summary="Back."),
    )
    assert shown(*trial, Noted(summary="After.")) == [Line("  Trying."), Line("  After.")]


def test_a_trial_that_crashed_hides_no_notice_about_the_session():
    lines = shown(api.TrialStarted(summary="", edits=EDITS), api.ProjectionRebuilt(summary="Rebuilt."))
    assert lines == [Line("Rebuilt.", "yellow")]


def test_an_attempts_warning_is_shown_once_and_its_blocker_each_time():
    findings = api.Finding(message="Blocked."), api.Finding(message="Warned.", severity="warning")
    attempt = api.AttemptFinished(summary="No.", outcome="rejected", findings=findings)
    texts = [line.text.strip() for line in shown(attempt, attempt)]
    assert texts == ["No.", "Blocked.", "Warned.", "No.", "Blocked."]


def test_a_warning_about_the_context_is_shown_once_in_each_run():
    packed = api.ContextPacked(summary="Packed.", warnings=("Too long.",))
    assert shown(packed, packed, api.RunStarted(summary=""), packed) == [Line("  Too long.", "yellow")] * 2
