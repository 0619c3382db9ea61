"""The reader gives each event its class, and an event of 0.1.0 the facts that it lacks."""

import pytest

from boundline_core import api
from boundline_core.journal.journal import MemoryJournal
from boundline_core.journal.reader import read_event


def old(kind, summary="", source="core", **data):
    stored = {"seq": 1, "time": "", "source": source, "kind": kind, "summary": summary, "data": data}
    return read_event(stored, None)


@pytest.mark.parametrize(
    ("kind", "data", "cls"),
    [
        ("effect.started", {"effect": "ask"}, api.RequestStarted),
        ("effect.started", {"effect": "write"}, api.WriteStarted),
        ("effect.started", {"effect": "run", "stdin": ""}, api.CommandStarted),
        ("effect.started", {"effect": "run", "turn": 1}, api.CallStarted),
        ("effect.started", {"effect": "run", "agent": True}, api.AgentStarted),
        ("effect.started", {"effect": "run", "task": "Fix it"}, api.HandoffStarted),
        ("effect.finished", {"effect": "ask", "tokens": 3}, api.RequestFinished),
        ("effect.finished", {"effect": "ask", "drawn": 3}, api.AgentReplied),
        ("effect.finished", {"effect": "read"}, api.ReadFinished),
        ("effect.finished", {"effect": "write"}, api.WriteFinished),
        ("effect.finished", {"effect": "run", "result": {"output": ""}}, api.CommandFinished),
        ("effect.finished", {"effect": "run", "result": {"stdout": ""}}, api.CallFinished),
        ("effect.finished", {"effect": "remember", "result": {"stdout": ""}}, api.ValueRemembered),
        ("effect.finished", {"effect": "run", "error": "No."}, api.EffectRefused),
        ("effect.started", {"effect": "run", "variant": "from a later version"}, api.EffectStarted),
        ("from.later", {}, api.CoreEvent),
    ],
)
def test_an_event_gets_its_class(kind, data, cls):
    assert type(old(kind, **data)) is cls


@pytest.mark.parametrize(
    ("event", "field", "value"),
    [
        (old("effect.started", "$ make", effect="run"), "titled", False),
        (old("effect.started", "The checks", effect="run"), "titled", True),
        (old("effect.abandoned", "$ make (cut short)", effect="run"), "titled", False),
        (old("effect.started", "$ as a title", effect="run", titled=True), "titled", True),
        (old("effect.started", "ask replay:1 (recorded)", effect="ask"), "label", "replay:1 (recorded)"),
        (old("effect.finished", "read ./a.py", effect="read", seen={"a.py": "0"}), "path", "a.py"),
        (old("effect.finished", "read b.py", effect="read"), "path", "b.py"),
        (old("state.changed", "breaker paused the run. It is stuck."), "paused_by", "breaker"),
        (old("state.changed", "Interrupted."), "paused_by", None),
        (old("state.changed", "x paused the run.", paused_by=None), "paused_by", None),
        (old("approval.requested", question="Step 1 is left to you by red_five. Split."), "by", "red_five"),
        (old("approval.requested", question="This change needs your approval."), "by", None),
    ],
)
def test_a_fact_is_supplied_only_where_it_is_missing(event, field, value):
    assert getattr(event, field) == value


def test_supplying_a_fact_leaves_the_stored_data_alone():
    assert old("effect.started", "$ make", effect="run").data == {"effect": "run"}


def test_a_plugin_cannot_pass_for_the_core():
    event = old("trial.started", source="guardians.mine", edits={})
    assert type(event) is api.PluginEvent
    assert not event.in_trial
    assert api.TrialStarted.among([event]) == []


def test_the_events_of_a_trial_say_so():
    journal, note = MemoryJournal(), api.SessionSetAside(summary="")
    started = api.TrialStarted(summary="", edits={"a.py": api.Edit(None, None)})
    for event in note, started, note, api.TrialFinished(summary=""), note:
        journal.append(event)
    assert [event.in_trial for event in journal.events] == [False, True, True, False, False]


def test_a_plugin_declares_its_own_event():
    class Counted(api.PluginEvent, kind="counted", source="guardians.mine"):
        findings: tuple[api.Finding, ...]
        limit: int = 3

    new = Counted(summary="One.", findings=(api.Finding(message="No."),))
    ours, theirs = (old(new.kind, source=source, **new.data) for source in ("guardians.mine", "tools.x"))

    (event,) = Counted.among([ours, theirs])
    assert event.findings == (api.Finding(message="No."),)
    assert event.limit == 3


def test_a_trial_with_no_edits_is_none():
    assert not old("trial.started", edits={}).in_trial


@pytest.mark.parametrize(
    ("event", "read", "value"),
    [
        (old("attempt.finished", said=None), lambda event: event.said, None),
        (old("effect.started", effect="run", on_resume="never"), lambda event: event.on_resume, "never"),
        (old("usage.reported", tokens=2.5), lambda event: event.tokens, 2.5),
        (
            old("work.returned", findings=[{"message": "No.", "fix": None}]),
            lambda event: event.findings[0].fix,
            None,
        ),
        (
            old("work.returned", findings=[{"message": "No.", "newer": 1}]),
            lambda event: event.findings[0].message,
            "No.",
        ),
    ],
)
def test_an_ill_typed_value_or_a_newer_key_does_not_close_the_journal(event, read, value):
    assert read(event) == value
